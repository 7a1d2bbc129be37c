"""/v1/webhook_endpoints. An endpoint is only stored, since the harness delivers the events."""

from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, invalid
from paylab_provider.dialects.stripe import crud, objects, params, signatures, versions
from paylab_provider.dialects.stripe.endpoints import Endpoints
from paylab_provider.dialects.stripe.resources import WebhookEndpoint

ENDPOINT = {
    **params.METADATA,
    "description": params.TEXT,
    "enabled_events": params.array_of(params.ID),
    "url": params.url,
}


def _prepare(ledger: Ledger, endpoint: WebhookEndpoint, values: Json) -> None:
    if not endpoint["enabled_events"]:
        raise invalid("enabled_events cannot be empty", param="enabled_events")
    if "disabled" in values:
        endpoint["status"] = "disabled" if values["disabled"] else "enabled"


routes = Endpoints()

ENDPOINTS = crud.Crud(routes, "/v1/webhook_endpoints", WebhookEndpoint, prepare=_prepare)
ENDPOINTS.updates({**ENDPOINT, "disabled": params.boolean})
ENDPOINTS.deletes()
ENDPOINTS.retrieves()
ENDPOINTS.lists({})


@routes.add(
    "POST /v1/webhook_endpoints",
    {**ENDPOINT, "api_version": versions.well_formed, "connect": params.FALSE_ONLY},
    required=["enabled_events", "url"],
)
def create(call: Call, values: Json) -> Json:
    return objects.render(call.ledger.store, ENDPOINTS.make(call.ledger, values)) | {"secret": signatures.new_secret()}
