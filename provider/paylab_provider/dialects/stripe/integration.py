"""/v1/webhook_endpoints and /v1/ephemeral_keys. Both are only kept: the lab delivers events, and checks no such key."""

from flask import request

from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, invalid
from paylab_provider.dialects.stripe import announcements, crud, objects, params, payers, signatures, versions
from paylab_provider.dialects.stripe.endpoints import Endpoints, fetch
from paylab_provider.dialects.stripe.pricing import HOUR_S
from paylab_provider.dialects.stripe.records import random_text
from paylab_provider.dialects.stripe.resources import EphemeralKey, WebhookEndpoint

ENDPOINT = {
    **params.METADATA,
    "description": params.TEXT,
    "enabled_events": params.array_of(params.ID),
    "url": params.url,
}
KEY = {"customer": params.ID, **params.each("issuing_card nonce verification_session", params.unmodelled)}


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
def create_endpoint(call: Call, values: Json) -> Json:
    return objects.render(call.ledger.store, ENDPOINTS.make(call.ledger, values)) | {"secret": signatures.new_secret()}


@routes.add("POST /v1/ephemeral_keys", KEY, required=["customer"])
def create_key(call: Call, values: Json) -> Json:
    if not request.headers.get("Stripe-Version"):
        raise invalid("You must specify the Stripe-Version header when creating an ephemeral key")
    payers.named_customer(call.ledger, values["customer"])
    key = crud.new(call.ledger, EphemeralKey, {}, expires=call.ledger.store.now_s() + HOUR_S)
    return objects.render(call.ledger.store, key) | {"secret": f"ek_test_{random_text(40)}"}


@routes.add("DELETE /v1/ephemeral_keys/<key_id>")
def delete_key(call: Call, values: Json, key_id: str) -> Json:
    shown = objects.render(call.ledger.store, key := fetch(call.ledger, EphemeralKey, key_id))
    announcements.delete(call.ledger, key)
    return shown
