"""Turns each change in the ledger into the events that Stripe would send."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from paylab_provider.core.ledger import Change, Ledger
from paylab_provider.core.records import ChangeName, Charge, Payment, Record, Refund, WebhookEvent
from paylab_provider.core.refusals import Json
from paylab_provider.dialects.stripe import async_capture, objects, params, versions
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
# The endings of the event types that have `previous_attributes`.
UPDATES = (".updated", "charge.refunded", "charge.captured")
# What a payment's details may say that it is for.
ABOUT = ("customer", "invoice", "session", "subscription")
NO_REQUEST = {"id": None, "idempotency_key": None}

# Rendered objects, by the name that an event's type has for each.
Snapshot = dict[str, Json]


@contextmanager
def announcing(ledger: Ledger, change: Change) -> Iterator[None]:
    event_types = _event_types(change)
    before = _snapshot(ledger, change, [each for each in event_types if each.endswith(UPDATES)])
    yield
    after = _snapshot(ledger, change, event_types)
    request = request_of(ledger)
    if change.name == "pay" and async_capture.applies_to(ledger.store, change.payment):
        confirmed = {name: async_capture.without_transaction(item) for name, item in after.items()}
        # Stripe promises no order. A scenario may fault just the first or the last event of a payment, and those must
        # be ones that apps act on, so this one goes between them.
        _add_events(ledger, change, event_types[:1], before, confirmed, request)
        _add_events(ledger, change, ["charge.updated"], confirmed, after, NO_REQUEST)
        _add_events(ledger, change, event_types[1:], before, confirmed, request)
    else:
        _add_events(ledger, change, event_types, before, after, request)


def render(event: WebhookEvent) -> Json:
    return {
        "id": event.id,
        "object": "event",
        "api_version": event.details.get("api_version", FIRST_API_VERSION),
        "created": event.created,
        "data": params.picked(event.details, ["object", "previous_attributes"]),
        "livemode": False,
        "pending_webhooks": 1,
        "request": event.details["request"],
        "type": event.type,
    }


def request_of(ledger: Ledger) -> Json:
    """How an event names the request that caused it."""
    return {"id": ledger.origin.public_id, "idempotency_key": ledger.origin.key}


def previous_attributes(before: Json, after: Json) -> Json:
    """The old value of what changed. A hash gives only its changed members, a list all, and a new member null."""
    changed = {
        name: (before.get(name), after.get(name)) for name in before | after if before.get(name) != after.get(name)
    }
    return {
        name: previous_attributes(old, new) if isinstance(old, dict) and isinstance(new, dict) else old
        for name, (old, new) in changed.items()
    }


def _event_types(change: Change) -> list[str]:
    if change.name == "pay" and change.payment.manual_capture:
        return AUTHORISED if change.payment.status == "authorised" else CAPTURED
    return EVENT_TYPES[change.name]


def _subject(event_type: str) -> str:
    """An event's type ends in the object that it carries, and what happened to that."""
    return event_type.split(".")[-2]


def _snapshot(ledger: Ledger, change: Change, event_types: Collection[str]) -> Snapshot:
    """What these events carry, as the store now has it."""
    store, payment = ledger.store, change.payment
    subjects: dict[str, tuple[type[Record], str | None]] = {
        "payment_intent": (Payment, payment.id if is_intent(payment) else None),
        "charge": (Charge, payment.charge),
        "refund": (Refund, change.refund.id if change.refund else None),
    }
    return {
        name: in_version(ledger, objects.render(store, record), versions.of_events(store))
        for name in set(map(_subject, event_types))
        if (record := store.get(*subjects[name]))
    }


def _add_events(
    ledger: Ledger, change: Change, event_types: list[str], before: Snapshot, after: Snapshot, request: Json
) -> None:
    about = {name: value for name, value in params.picked(change.payment.details, ABOUT).items() if value}
    for event_type in event_types:
        if (name := _subject(event_type)) in after:
            details = {"object": after[name], "request": request, "api_version": versions.of_events(ledger.store)}
            if event_type.endswith(UPDATES):
                details["previous_attributes"] = previous_attributes(before[name], after[name])
            ledger.add_event(change, event_type, details, **about)
