"""Stores a record and makes its events, for every change but those of the core's ledger."""

from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import ChangeName, Payment, Record
from paylab_provider.core.refusals import Json
from paylab_provider.dialects.stripe import billing_objects, objects, versions, webhooks
from paylab_provider.dialects.stripe.expansion import in_version
from paylab_provider.dialects.stripe.records import Customer, PaymentMethod, Resource
from paylab_provider.dialects.stripe.resources import Dispute, Invoice, Price, Session, Subscription

# By how an event's type ends. Any other is an `update`.
ENDINGS: dict[ChangeName, tuple[str, ...]] = {
    "dispute": ("dispute.created", "dispute.funds_withdrawn"),
    "close_dispute": ("dispute.closed", "dispute.funds_reinstated"),
    "open": ("created", "attached"),
    "pay": ("paid", "succeeded", "completed"),
    "decline": ("failed",),
    "challenge": ("requires_action", "action_required"),
    "cancel": ("deleted", "detached", "expired", "voided", "canceled"),
}
# The control API's names for what an event can be about.
ROLES: dict[type[Record], str] = {
    Customer: "customer",
    Dispute: "dispute",
    Invoice: "invoice",
    Payment: "payment",
    Session: "session",
    Subscription: "subscription",
}


def save(
    ledger: Ledger, record: Record, *event_types: str, change: ChangeName | None = None, previous: Json | None = None
) -> None:
    """An `.updated` event is made only if something changed, and it says what. Any other may be given `previous`."""
    store, version = ledger.store, versions.of_events(ledger.store)
    before = {
        event_type: _event_object(ledger, store.find(type(record), id=record.id, account=record.account)[0], event_type)
        for event_type in event_types
        if event_type.endswith(".updated")
    }
    store.put(record)
    request = webhooks.request_of(ledger)
    for event_type in event_types:
        details: Json = {
            "object": _event_object(ledger, record, event_type),
            "request": request,
            "api_version": version,
        }
        if previous:
            details["previous_attributes"] = previous
        elif event_type in before:
            details["previous_attributes"] = webhooks.previous_attributes(before[event_type], details["object"])
            if not details["previous_attributes"]:
                continue
        usual: ChangeName = next((name for name, endings in ENDINGS.items() if event_type.endswith(endings)), "update")
        ledger.add_event_about(change or usual, event_type, details, **_about(record))


def delete(ledger: Ledger, record: Resource, *event_types: str) -> None:
    """The row stays, since other records may name it. Its last events show it whole."""
    save(ledger, record, *event_types)
    record["_deleted"] = True
    ledger.store.put(record)
    ledger.set_timer(record, None)


def _event_object(ledger: Ledger, record: Record, event_type: str) -> Json:
    if isinstance(record, Price) and event_type.startswith("plan."):
        item = billing_objects.plan(ledger.store, record)
    else:
        item = objects.render(ledger.store, record, as_source=event_type.startswith("customer.source."))
    return in_version(ledger, item, versions.of_events(ledger.store))


def _about(record: Record) -> dict[str, str]:
    """A resource keeps an id that Stripe does not show, or not yet, under the same name after an underscore."""
    details = record.details
    about = {role: details.get(f"_{role}") or details.get(role) for role in ROLES.values()}
    about["payment"] = about["payment"] or details.get("payment_intent")
    if isinstance(record, PaymentMethod):
        about["customer"] = record.customer
    if role := ROLES.get(type(record)):
        about[role] = record.id
    return {role: record_id for role, record_id in about.items() if record_id}
