"""Stores a subscription with its events and its timer, and ends it."""

from paylab_provider.core.ledger import Ledger
from paylab_provider.dialects.stripe import announcements, subscription_items
from paylab_provider.dialects.stripe.pricing import DAY_S, HOUR_S
from paylab_provider.dialects.stripe.resources import Invoice, Subscription

FIRST_PAYMENT_S = 23 * HOUR_S
TRIAL_WARNING_S = 3 * DAY_S


def save(ledger: Ledger, subscription: Subscription, *event_types: str) -> None:
    """Its first event is `created`, with whatever status it has by then."""
    first = "customer.subscription.updated" if subscription["_is_announced"] else "customer.subscription.created"
    subscription["_is_announced"] = True
    if subscription["status"] in ("trialing", "active") and not subscription["_has_started"]:
        subscription["_has_started"] = True
        _record_start(ledger, subscription)
    announcements.save(ledger, subscription, first, *event_types)
    ledger.set_timer(subscription, min(deadlines(subscription).values(), default=None))


def _record_start(ledger: Ledger, subscription: Subscription) -> None:
    """It belongs to the request that made it, however much later the buyer pays."""
    first, request = ledger.find(Invoice, **{"details.subscription": subscription.id})[:1], subscription["_request"]
    ledger.store.record(
        "provider.subscribed",
        id=subscription.id,
        amount=subscription_items.cost_of(ledger, subscription),
        price=subscription["_items"][0]["price"],
        payment=next((invoice["payment_intent"] for invoice in first), None),
        account=subscription.account,
        key=subscription["_key"],
        request=request,
        seeded=request is None,
        caused_by="target" if request else "buyer",
        **{name: subscription[name] for name in ("currency", "customer")},
    )


def deadlines(subscription: Subscription) -> dict[str, int]:
    """What is still to happen to it by the clock, and when. Of two at one time, the first here goes first."""
    status = subscription["status"]
    due = {"end": subscription["cancel_at"]}
    if status == "incomplete":
        due["expire"] = None if subscription["_is_processing"] else subscription.created + FIRST_PAYMENT_S
    elif status != "paused":
        if status == "trialing" and subscription["_warned_of"] != subscription["trial_end"]:
            due["warn"] = subscription["trial_end"] - TRIAL_WARNING_S
        due["unpause"] = (subscription["pause_collection"] or {}).get("resumes_at")
        due["renew"] = subscription["current_period_end"]
    return {} if subscription["ended_at"] else {name: time_s for name, time_s in due.items() if time_s}


def end(ledger: Ledger, subscription: Subscription, reason: str = "cancellation_requested") -> None:
    now_s = ledger.store.now_s()
    if subscription["cancel_at"] != now_s:
        subscription.details |= {"cancel_at": None, "cancel_at_period_end": False, "canceled_at": now_s}
    subscription["ended_at"] = now_s
    subscription["status"] = "incomplete_expired" if subscription["status"] == "incomplete" else "canceled"
    subscription["cancellation_details"] = subscription["cancellation_details"] | {"reason": reason}
    announcements.save(ledger, subscription, "customer.subscription.deleted")
    ledger.set_timer(subscription, None)
    for invoice in invoices_of(ledger, subscription, "draft", "open"):
        invoice.details |= {"auto_advance": False, "next_payment_attempt": None, "automatically_finalizes_at": None}
        announcements.save(ledger, invoice, "invoice.updated")
        ledger.set_timer(invoice, None)


def invoices_of(ledger: Ledger, subscription: Subscription, *statuses: str) -> list[Invoice]:
    own = ledger.find(Invoice, **{"details.subscription": subscription.id})
    return [invoice for invoice in own if invoice["status"] in statuses and not invoice["_deleted"]]
