"""Sessions, subscriptions, paid invoices and disputes as the ledger lists them, in words that are no provider's."""

from paylab_provider.core.records import Payment
from paylab_provider.core.refusals import Json
from paylab_provider.core.store import Store
from paylab_provider.dialects.stripe import pricing
from paylab_provider.dialects.stripe.billing_objects import related
from paylab_provider.dialects.stripe.records import Resource
from paylab_provider.dialects.stripe.resources import Dispute, Invoice, Price, Session, Subscription

SUBSCRIPTION_STATUSES = {"incomplete": "unpaid", "incomplete_expired": "expired"}
# With these a session completes before it is known whether the payment succeeds.
DELAYED_METHODS = frozenset(
    {"acss_debit", "au_becs_debit", "bacs_debit", "nz_bank_account", "sepa_debit", "us_bank_account"}
    | {"boleto", "customer_balance", "konbini", "multibanco", "oxxo", "pay_by_bank", "sofort"}
)


def _common(record: Resource, *names: str) -> Json:
    own = {"id": record.id, "account": record.account, "created": record.created, "metadata": record.metadata}
    return own | {name: record[f"_{name}"] or record[name] for name in names}


def of_session(store: Store, session: Session) -> Json:
    payment, status = store.get(Payment, session["_payment"]), session["status"]
    if status == "complete" and payment and session["payment_status"] == "unpaid":
        status = {"processing": "processing", "unpaid": "failed"}.get(payment.status, status)
    shown = _common(session, "mode", "customer", "payment", "subscription", "currency", "url")
    # Unless its maker named the methods, the dashboard's settings decide, and may offer a delayed one.
    named = session.details.get("payment_method_types")
    can_delay = not named or not DELAYED_METHODS.isdisjoint(named)
    return_url = session["success_url"] or session["return_url"]
    return shown | {
        "status": status,
        "amount": session["amount_total"],
        "can_delay": can_delay,
        "return_url": return_url and return_url.replace("{CHECKOUT_SESSION_ID}", session.id),
        "request": session["_request"],
    }


def of_subscription(store: Store, subscription: Subscription) -> Json:
    item, *_ = items = subscription["_items"]
    return _common(subscription, "customer", "session", "currency", "request") | {
        "status": SUBSCRIPTION_STATUSES.get(subscription["status"], subscription["status"]),
        "price": item["price"],
        "quantity": item["quantity"],
        "amount": sum(
            pricing.cost(related(store, subscription, Price, each["price"]), each["quantity"]) for each in items
        ),
        "period_start": subscription["current_period_start"],
        "period_end": subscription["current_period_end"],
        "ends_at": subscription["ended_at"] or subscription["cancel_at"],
    }


def of_invoice(store: Store, invoice: Invoice) -> Json | None:
    reason = {"subscription_create": "first", "subscription_cycle": "renewal", "subscription_update": "change"}
    shown = _common(invoice, "customer", "subscription", "currency")
    shown |= {
        "payment": invoice["payment_intent"],
        "paid": invoice["amount_paid"],
        "reason": reason.get(invoice["billing_reason"], "other"),
    }
    return shown if invoice["status"] == "paid" else None


def of_dispute(store: Store, dispute: Dispute) -> Json:
    status = {"won": "won", "warning_closed": "won", "lost": "lost"}.get(dispute["status"], "open")
    return _common(dispute, "payment", "amount", "currency") | {"status": status}
