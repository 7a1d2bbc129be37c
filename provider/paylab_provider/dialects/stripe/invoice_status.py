"""An invoice from its draft to its end, and what each step does to its subscription."""

from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import ChangeName, Charge, Payment
from paylab_provider.core.refusals import WrongState
from paylab_provider.dialects.stripe import (
    announcements,
    billing_objects,
    invoice_lines,
    params,
    payers,
    subscription_status,
)
from paylab_provider.dialects.stripe.pricing import DAY_S, HOUR_S
from paylab_provider.dialects.stripe.records import Customer, PaymentMethod, Resource
from paylab_provider.dialects.stripe.resources import Invoice, Subscription

DRAFT_S = HOUR_S
# At Stripe these are a dashboard setting. After the last one fails, the subscription is cancelled.
RETRY_AFTER_DAYS = (3, 5, 7)
DESCRIPTIONS = {"subscription_create": "Subscription creation", "manual": "Payment for Invoice"}


def save(ledger: Ledger, invoice: Invoice, *event_types: str) -> None:
    is_charged = invoice["collection_method"] == "charge_automatically"
    if invoice["status"] == "draft":
        due_s = (
            (invoice["automatically_finalizes_at"] or ledger.store.now_s() + DRAFT_S)
            if invoice["auto_advance"]
            else None
        )
        invoice.details |= {"automatically_finalizes_at": due_s, "next_payment_attempt": due_s if is_charged else None}
    elif invoice["status"] == "open" and not is_charged:
        due_s = None if invoice["_is_overdue"] else invoice["due_date"]
    else:
        due_s = invoice["next_payment_attempt"] if invoice["status"] == "open" and invoice["auto_advance"] else None
        invoice["next_payment_attempt"] = due_s
    announcements.save(ledger, invoice, *event_types)
    ledger.set_timer(invoice, due_s)


def require(invoice: Invoice, action: str, *allowed: str) -> None:
    if invoice["status"] not in allowed:
        raise WrongState(f"You cannot {action} this invoice because it has a status of {invoice['status']}")


def finalize(ledger: Ledger, invoice: Invoice, payment: Payment | None = None) -> None:
    """It is paid at once if nothing is due. A Checkout Session gives it the `payment` that the buyer has begun."""
    require(invoice, "finalize", "draft")
    invoice_lines.add_up(ledger, invoice)
    owed = invoice["total"] + invoice["starting_balance"]
    # What is too small to charge is carried to the next invoice, as a credit is.
    due = owed if owed >= params.minimum_charge(invoice["currency"]) else 0
    _open(ledger, invoice, due, owed - due)
    if due:
        _open_payment(ledger, invoice, payment)
    save(ledger, invoice, "invoice.finalized")
    if not due:
        if payment:
            ledger.cancel(payment)
        settle(ledger, invoice)


def record_as_paid(ledger: Ledger, invoice: Invoice, payment: Payment) -> None:
    """For a draft that only documents a payment which was made without it, so the customer's balance has no part."""
    _open(ledger, invoice, payment.amount, invoice["starting_balance"])
    payment.details = payment.details | {"invoice": invoice.id}
    ledger.store.put(payment)
    invoice["payment_intent"] = payment.id
    save(ledger, invoice, "invoice.finalized")
    invoice["amount_paid"] = payment.amount
    settle(ledger, invoice)


def default_method(ledger: Ledger, *owners: Resource | None) -> str | None:
    """The first that these have, or else their customer."""
    given = [owner for owner in owners if owner]
    customer = ledger.load(Customer, given[0]["customer"])
    named = [owner[name] for owner in given for name in ("default_payment_method", "default_source")]
    named += [customer["invoice_settings"]["default_payment_method"], customer["default_source"]]
    return next((each for each in named if each and ledger.load(PaymentMethod, each).customer == customer.id), None)


def collect(call: Call, invoice: Invoice, method_id: str | None = None, *, off_session: bool = True) -> Charge | None:
    """Tries to pay an open invoice. The payment's change then reaches it through `payment_changed`."""
    ledger = call.ledger
    payment, subscription = ledger.load(Payment, invoice["payment_intent"]), subscription_of(ledger, invoice)
    ledger.require_status(payment, "confirm", "unpaid")
    payment.method = method_id or default_method(ledger, invoice, subscription)
    if not payment.method:
        _fail(ledger, invoice)
        return None
    payers.require_usable(ledger.load(PaymentMethod, payment.method), invoice["customer"])
    if ledger.origin.caused_by == "timer" and subscription and subscription["_declines"]:
        return ledger.attempt(payment, "declined")
    charge = payers.attempt(call, payment, off_session=off_session)
    if not charge:
        _fail(ledger, invoice, "invoice.payment_action_required")
    return charge


def payment_changed(ledger: Ledger, invoice: Invoice, change: ChangeName, payment: Payment) -> None:
    if invoice["status"] not in ("open", "uncollectible") or change not in ("pay", "decline", "processing"):
        return
    subscription = subscription_of(ledger, invoice)
    if subscription:
        subscription["_is_processing"] = change == "processing"
    if change == "decline":
        _fail(ledger, invoice)
        return
    if subscription and _keeps_method(subscription, invoice):
        method = ledger.load(PaymentMethod, payment.method)
        method.customer, subscription["default_payment_method"] = invoice["customer"], method.id
        ledger.store.put(method)
    if change == "pay":
        invoice["attempt_count"] = invoice["attempt_count"] or 1
        invoice["amount_paid"] = payment.amount
        settle(ledger, invoice)
        return
    invoice.details |= {"attempted": True, "next_payment_attempt": None}
    save(ledger, invoice, "invoice.updated")
    if subscription and not subscription["ended_at"]:
        subscription_status.save(ledger, subscription)


def settle(ledger: Ledger, invoice: Invoice) -> None:
    invoice["attempted"] = True
    _close(ledger, invoice, "paid", "paid_at")
    _mark_delinquent(ledger, invoice, False)
    save(ledger, invoice, "invoice.paid", *([] if invoice["paid_out_of_band"] else ["invoice.payment_succeeded"]))


def void(ledger: Ledger, invoice: Invoice) -> None:
    require(invoice, "void", "open", "uncollectible")
    customer = ledger.load(Customer, invoice["customer"])
    customer["balance"] -= invoice["ending_balance"] - invoice["starting_balance"]
    announcements.save(ledger, customer, "customer.updated")
    _close(ledger, invoice, "void", "voided_at")
    save(ledger, invoice, "invoice.voided")


def mark_uncollectible(ledger: Ledger, invoice: Invoice) -> None:
    require(invoice, "mark as uncollectible", "open")
    _close(ledger, invoice, "uncollectible", "marked_uncollectible_at")
    save(ledger, invoice, "invoice.marked_uncollectible")


def on_timer(ledger: Ledger, invoice: Invoice) -> None:
    subscription = subscription_of(ledger, invoice)
    if invoice["status"] == "draft":
        finalize(ledger, invoice)
        pause = subscription and subscription["pause_collection"]
        if invoice["status"] == "open" and pause and pause["behavior"] != "keep_as_draft":
            (void if pause["behavior"] == "void" else mark_uncollectible)(ledger, invoice)
    elif invoice["collection_method"] == "send_invoice":
        invoice["_is_overdue"] = True
        save(ledger, invoice, "invoice.overdue")
        _set_status(ledger, invoice, {"active": "past_due"})
    if invoice["status"] == "open" and invoice["collection_method"] == "charge_automatically":
        method_id = default_method(ledger, invoice, subscription)
        if method_id and not payers.can_pay(ledger.load(PaymentMethod, method_id)):
            _fail(ledger, invoice)
        elif ledger.load(Payment, invoice["payment_intent"]).status == "unpaid":
            collect(Call(ledger), invoice)


def subscription_of(ledger: Ledger, invoice: Invoice) -> Subscription | None:
    return ledger.load(Subscription, invoice["subscription"]) if invoice["subscription"] else None


def _open(ledger: Ledger, invoice: Invoice, due: int, ending_balance: int) -> None:
    customer, now_s = ledger.load(Customer, invoice["customer"]), ledger.store.now_s()
    prefix = billing_objects.invoice_prefix(customer)
    number = invoice["number"] or f"{prefix}-{customer['next_invoice_sequence']:04}"
    invoice.details |= {
        "amount_due": due,
        "ending_balance": ending_balance,
        "number": number,
        "automatically_finalizes_at": None,
    }
    invoice["effective_at"] = invoice["effective_at"] or now_s
    customer["balance"] += invoice["ending_balance"] - invoice["starting_balance"]
    customer["currency"] = customer["currency"] or invoice["currency"]
    customer["next_invoice_sequence"] += 1
    subscription = subscription_of(ledger, invoice)
    for owner in filter(None, (subscription, customer)) if invoice["subtotal"] > 0 else ():
        invoice_lines.use_up_discounts(ledger, owner, invoice)
    if subscription and subscription["_is_announced"] and not subscription["ended_at"]:
        subscription_status.save(ledger, subscription)
    announcements.save(ledger, customer, "customer.updated")
    _enter(ledger, invoice, "open", "finalized_at")


def _keeps_method(subscription: Subscription, invoice: Invoice) -> bool:
    is_checkout = subscription["_session"] and invoice["billing_reason"] == "subscription_create"
    return bool(is_checkout or subscription["payment_settings"]["save_default_payment_method"] == "on_subscription")


def _open_payment(ledger: Ledger, invoice: Invoice, begun: Payment | None) -> None:
    is_first = invoice["billing_reason"] == "subscription_create"
    payment = begun or ledger.create(Payment, amount=invoice["amount_due"], currency=invoice["currency"])
    payment.amount, invoice["payment_intent"] = invoice["amount_due"], payment.id
    payment.details = payment.details | {
        **{name: invoice[name] for name in ("customer", "subscription")},
        "capture_method": "automatic",
        "description": DESCRIPTIONS.get(invoice["billing_reason"], "Subscription update"),
        "invoice": invoice.id,
        "session": invoice["_session"],
        "setup_future_usage": "off_session" if is_first else None,
    }
    if begun:
        ledger.store.put(payment)
    else:
        ledger.open(payment)


def _enter(ledger: Ledger, invoice: Invoice, status: str, transition: str) -> None:
    invoice["status"] = status
    invoice["status_transitions"] = invoice["status_transitions"] | {transition: ledger.store.now_s()}


def _close(ledger: Ledger, invoice: Invoice, status: str, transition: str) -> None:
    _enter(ledger, invoice, status, transition)
    invoice["auto_advance"] = False
    payment = ledger.store.get(Payment, invoice["payment_intent"])
    if payment and payment.status != "paid" and status != "uncollectible":
        payers.cancel(ledger, payment, "void_invoice" if status == "void" else "duplicate")
    save(ledger, invoice, "invoice.updated")
    first = {"paid": "active", "uncollectible": "active", "void": "incomplete_expired"}[status]
    _set_status(ledger, invoice, {"incomplete": first, "past_due": "active"})


def _fail(ledger: Ledger, invoice: Invoice, *event_types: str) -> None:
    """Only the first attempt and the clock's retries count towards the end."""
    subscription = subscription_of(ledger, invoice)
    is_counted = not invoice["attempt_count"] or ledger.origin.caused_by == "timer"
    invoice.details |= {"attempted": True, "attempt_count": invoice["attempt_count"] + is_counted}
    is_retried = invoice["auto_advance"] and invoice["collection_method"] == "charge_automatically"
    waits = RETRY_AFTER_DAYS[invoice["attempt_count"] - 1 :]
    if is_retried and (is_counted or not invoice["next_payment_attempt"]):
        invoice["next_payment_attempt"] = ledger.store.now_s() + waits[0] * DAY_S if waits else None
    _mark_delinquent(ledger, invoice, invoice["billing_reason"] != "subscription_create")
    save(ledger, invoice, "invoice.updated", "invoice.payment_failed", *event_types)
    if is_retried and not waits and subscription and not subscription["ended_at"]:
        subscription_status.end(ledger, subscription, "payment_failed")
    else:
        _set_status(ledger, invoice, {"active": "past_due"})


def _mark_delinquent(ledger: Ledger, invoice: Invoice, is_delinquent: bool) -> None:
    customer = ledger.load(Customer, invoice["customer"])
    if customer["delinquent"] != is_delinquent:
        customer["delinquent"] = is_delinquent
        announcements.save(ledger, customer, "customer.updated")


def _set_status(ledger: Ledger, invoice: Invoice, after: dict[str, str]) -> None:
    """A subscription's status follows its latest invoice alone."""
    subscription = subscription_of(ledger, invoice)
    if subscription and not subscription["ended_at"]:
        if subscription["latest_invoice"] == invoice.id:
            subscription["status"] = after.get(subscription["status"], subscription["status"])
        if subscription["status"] == "incomplete_expired":
            subscription["ended_at"] = ledger.store.now_s()
        subscription_status.save(ledger, subscription)
