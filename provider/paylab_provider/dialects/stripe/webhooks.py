"""Turns each change in the ledger into the events that Stripe would send."""

from paylab_provider.core.ledger import Change, Ledger
from paylab_provider.core.records import ChangeName, Charge, WebhookEvent
from paylab_provider.core.refusals import Json
from paylab_provider.dialects.stripe import objects, versions
from paylab_provider.dialects.stripe.expansion import in_version
from paylab_provider.dialects.stripe.records import is_intent

# Of the events that were stored before each had a version of its own.
FIRST_API_VERSION = "2026-12-16.endive"
EVENT_TYPES: dict[ChangeName, list[str]] = {
    "open": ["payment_intent.created"],
    "processing": ["charge.pending", "payment_intent.processing"],
    "decline": ["charge.failed", "payment_intent.payment_failed"],
    "pay": ["charge.succeeded", "payment_intent.succeeded"],
    "cancel": ["payment_intent.canceled"],
    "refund": ["refund.created", "charge.refunded"],
    "settle_refund": ["refund.updated", "charge.refund.updated"],
    "fail_refund": ["refund.updated", "charge.refund.updated", "refund.failed"],
}
AUTHORISED = ["charge.succeeded", "payment_intent.amount_capturable_updated"]
CAPTURED = ["charge.captured", "payment_intent.succeeded"]


def announce(ledger: Ledger, change: Change) -> None:
    payment = change.payment
    event_types = EVENT_TYPES[change.name]
    if change.name == "pay" and payment.manual_capture:
        event_types = AUTHORISED if payment.status == "authorised" else CAPTURED
    subjects = {
        "payment_intent": payment if is_intent(payment) else None,
        "charge": ledger.store.get(Charge, payment.charge),
        "refund": change.refund,
    }
    request = {"id": ledger.origin.public_id, "idempotency_key": ledger.origin.key}
    version = versions.of_events(ledger.store)
    for event_type in event_types:
        # An event's type ends in the object that it carries, and what happened to that.
        if subject := subjects[event_type.split(".")[-2]]:
            carried = in_version(ledger, objects.render(ledger.store, subject), version)
            ledger.add_event(change, event_type, {"object": carried, "request": request, "api_version": version})


def render(event: WebhookEvent) -> Json:
    return {
        "id": event.id,
        "object": "event",
        "api_version": event.details.get("api_version", FIRST_API_VERSION),
        "created": event.created,
        "data": {"object": event.details["object"]},
        "livemode": False,
        "pending_webhooks": 1,
        "request": event.details["request"],
        "type": event.type,
    }
