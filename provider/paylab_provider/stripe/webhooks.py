"""Turns each change in the ledger into the event that Stripe would send."""

from dataclasses import replace

from paylab_provider.ledger import Ledger
from paylab_provider.records import Payment, Transfer, WebhookEvent, new_id
from paylab_provider.refusals import Json
from paylab_provider.store import Store
from paylab_provider.stripe import objects

# The version that stripe-python 17.2 and stripe-node 23.4 pin.
API_VERSION = "2026-12-16.endive"


def announce(ledger: Ledger, change: str, event_type: str, changed: Payment | Transfer) -> None:
    if isinstance(changed, Payment) and not changed.is_intent:
        return
    ledger.create(
        WebhookEvent,
        seq=ledger.store.count("webhook_events"),
        type=event_type,
        change=change,
        payment=changed.id if isinstance(changed, Payment) else changed.payment,
        snapshot=objects.render(ledger.store, changed),
        request={"id": ledger.origin.public_id, "idempotency_key": ledger.origin.key},
    )


def twin(store: Store, event: WebhookEvent, twin_id: str | None = None) -> WebhookEvent:
    copy = replace(event, id=twin_id or new_id(event.prefix), seq=store.count("webhook_events"))
    store.put(copy)
    return copy


def render(event: WebhookEvent) -> Json:
    return {
        "id": event.id,
        "object": "event",
        "api_version": API_VERSION,
        "created": event.created,
        "data": {"object": event.snapshot},
        "livemode": False,
        "pending_webhooks": 1,
        "request": event.request,
        "type": event.type,
    }
