"""/v1/ephemeral_keys. A key is only stored, and cannot be used as an API key."""

from flask import request

from paylab_provider.core.dialect import Call
from paylab_provider.core.refusals import Json, invalid
from paylab_provider.dialects.stripe import announcements, crud, objects, params, payers
from paylab_provider.dialects.stripe.endpoints import Endpoints, fetch
from paylab_provider.dialects.stripe.pricing import HOUR_S
from paylab_provider.dialects.stripe.records import random_text
from paylab_provider.dialects.stripe.resources import EphemeralKey

CREATE = {"customer": params.ID, **params.each("issuing_card nonce verification_session", params.unmodelled)}

routes = Endpoints()


@routes.add("POST /v1/ephemeral_keys", CREATE, required=["customer"])
def create(call: Call, values: Json) -> Json:
    if not request.headers.get("Stripe-Version"):
        raise invalid("You must specify the Stripe-Version header when creating an ephemeral key")
    payers.named_customer(call.ledger, values["customer"])
    key = crud.new(call.ledger, EphemeralKey, {}, expires=call.ledger.store.now_s() + HOUR_S)
    return objects.render(call.ledger.store, key) | {"secret": f"ek_test_{random_text(40)}"}


@routes.add("DELETE /v1/ephemeral_keys/<key_id>")
def delete(call: Call, values: Json, key_id: str) -> Json:
    shown = objects.render(call.ledger.store, key := fetch(call.ledger, EphemeralKey, key_id))
    announcements.delete(call.ledger, key)
    return shown
