"""/v1/events."""

from fnmatch import fnmatchcase

from paylab_provider.core.dialect import Call
from paylab_provider.core.records import WebhookEvent
from paylab_provider.core.refusals import Json, invalid
from paylab_provider.dialects.stripe import listing, params, webhooks
from paylab_provider.dialects.stripe.endpoints import Endpoints, missing

EVENT_FILTERS = {"type": params.ID, "types": params.array_of(params.ID), "delivery_success": params.unmodelled}

routes = Endpoints()


@routes.add("GET /v1/events", listing.LIST | EVENT_FILTERS)
def list_events(call: Call, values: Json) -> Json:
    if "type" in values and values.get("types"):
        raise invalid("You may only specify one of these parameters: type, types")
    patterns = values.get("types") or [values.get("type", "*")]
    events = [webhooks.render(event) for event in reversed(call.ledger.find(WebhookEvent))]
    return listing.page(events, values, keep=lambda event: any(fnmatchcase(event["type"], glob) for glob in patterns))


@routes.add("GET /v1/events/<event_id>")
def retrieve_event(call: Call, values: Json, event_id: str) -> Json:
    for event in call.ledger.find(WebhookEvent, id=event_id):
        return webhooks.render(event)
    raise missing("event", event_id)
