"""/v1/payment_methods, and the older ways to hand over a card: /v1/tokens and a customer's sources."""

from paylab_provider.core import fields
from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, Unmodelled, WrongState
from paylab_provider.dialects.stripe import announcements, crud, listing, method_types, objects, params, payers
from paylab_provider.dialects.stripe.endpoints import Endpoints, amend, fetch, missing
from paylab_provider.dialects.stripe.method_objects import SOURCE_MEMBERS, source_card, sources_of
from paylab_provider.dialects.stripe.method_types import named_method
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.records import Customer, PaymentMethod
from paylab_provider.dialects.stripe.resources import Subscription, Token

LIST = {**listing.PAGING, "type": params.ID, "allow_redisplay": unmodelled}
OWNER = {"customer": params.ID, "customer_account": unmodelled}
UPDATE = {
    **method_types.LABELS,
    "card": params.hash_of({**method_types.EXPIRY, "networks": ignored}),
    **each("link us_bank_account", unmodelled),
}
TOKEN = {"card": method_types.source, **each("account bank_account customer cvc_update person pii", unmodelled)}
NEW_SOURCE = {
    **each("card source", method_types.source),
    **params.METADATA,
    "validate": ignored,
    **each("alipay_account bank_account", unmodelled),
}
UPDATE_SOURCE = {
    **method_types.EXPIRY,
    **each(SOURCE_MEMBERS, params.TEXT),
    **params.METADATA,
    **each("account_holder_name account_holder_type owner", unmodelled),
}

routes = Endpoints()


@routes.add("POST /v1/payment_methods", method_types.NEW_METHOD, required=["type"], read=fields.read)
def create(call: Call, values: Json) -> PaymentMethod:
    return method_types.new_method(call.ledger, values)


@routes.add("GET /v1/payment_methods/<method_id>")
def retrieve(call: Call, values: Json, method_id: str) -> PaymentMethod:
    return named_method(call.ledger, method_id, None)


@routes.add("GET /v1/customers/<customer_id>/payment_methods/<method_id>")
def retrieve_saved(call: Call, values: Json, customer_id: str, method_id: str) -> PaymentMethod:
    return _saved(call.ledger, customer_id, method_id)


@routes.add("POST /v1/payment_methods/<method_id>", UPDATE)
def update(call: Call, values: Json, method_id: str) -> PaymentMethod:
    method = fetch(call.ledger, PaymentMethod, method_id)
    if not method.customer:
        raise WrongState("You must save this PaymentMethod to a customer before you can update it.")
    billing = (method.details.get("billing_details") or {}) | (values.get("billing_details") or {})
    amend(method, values, ["allow_redisplay"])
    method.details |= method_types.expiry_of(values.get("card") or {}) | {"billing_details": billing}
    announcements.save(call.ledger, method, "payment_method.updated")
    return method


@routes.add("POST /v1/payment_methods/<method_id>/attach", OWNER, required=["customer"])
def attach(call: Call, values: Json, method_id: str) -> PaymentMethod:
    customer = payers.named_customer(call.ledger, values["customer"])
    return payers.attach(call.ledger, named_method(call.ledger, method_id, None), customer.id)


@routes.add("POST /v1/payment_methods/<method_id>/detach")
def detach(call: Call, values: Json, method_id: str) -> PaymentMethod:
    return _detach(call.ledger, fetch(call.ledger, PaymentMethod, method_id))


@routes.add("GET /v1/payment_methods", LIST | OWNER)
@routes.add("GET /v1/customers/<customer>/payment_methods", LIST)
def list_all(call: Call, values: Json, **path: str) -> Json:
    values |= path
    # Without a customer, Stripe lists only what belongs to products that the lab lacks.
    owner = "customer" in values and payers.named_customer(call.ledger, values["customer"]).id
    methods = call.ledger.find(PaymentMethod, customer=owner) if owner else []
    return listing.page(objects.render_all(call.ledger.store, methods), values, ["type"])


@routes.add("POST /v1/tokens", TOKEN)
def create_token(call: Call, values: Json) -> Token:
    params.exactly_one(values, "card")
    if not isinstance(values["card"], dict):
        raise Unmodelled("a token for a saved card, which only Stripe Connect has", param="card")
    return crud.new(call.ledger, Token, {}, _method=named_method(call.ledger, values["card"], "card").id)


@routes.add("GET /v1/tokens/<token_id>")
def retrieve_token(call: Call, values: Json, token_id: str) -> Token:
    if method_types.TEST_CARD.fullmatch(token_id):
        return crud.new(call.ledger, Token, {}, _method=named_method(call.ledger, token_id, None).id)
    return fetch(call.ledger, Token, token_id)


def create_source(call: Call, values: Json, customer_id: str) -> Json:
    params.exactly_one(values, "source", "card")
    ledger, customer = call.ledger, payers.named_customer(call.ledger, customer_id, None)
    method = named_method(ledger, values.get("source") or values["card"], "source")
    if not method.is_source:
        raise missing("token", method.id, "source")
    amend(method, values)
    payers.attach(ledger, method, customer.id)
    customer["default_source"] = customer["default_source"] or method.id
    announcements.save(ledger, customer, "customer.updated")
    return source_card(method)


def list_sources(call: Call, values: Json, customer_id: str) -> Json:
    customer = payers.named_customer(call.ledger, customer_id, None)
    return listing.page(sources_of(call.ledger, customer.id), values, ["object"])


def retrieve_source(call: Call, values: Json, customer_id: str, method_id: str) -> Json:
    return source_card(_saved(call.ledger, customer_id, method_id, is_source=True))


def update_source(call: Call, values: Json, customer_id: str, method_id: str) -> Json:
    method = _saved(call.ledger, customer_id, method_id, is_source=True)
    amend(method, values | method_types.expiry_of(values), [*SOURCE_MEMBERS.split(), *method_types.EXPIRY])
    announcements.save(call.ledger, method, "customer.source.updated")
    return source_card(method)


def delete_source(call: Call, values: Json, customer_id: str, method_id: str) -> Json:
    _detach(call.ledger, _saved(call.ledger, customer_id, method_id, is_source=True))
    return {"id": method_id, "object": "card", "deleted": True}


for _path in ("/v1/customers/<customer_id>/sources", "/v1/customers/<customer_id>/cards"):
    routes.add(f"POST {_path}", NEW_SOURCE)(create_source)
    routes.add(f"GET {_path}", {**listing.PAGING, "object": params.ID})(list_sources)
    routes.add(f"GET {_path}/<method_id>")(retrieve_source)
    routes.add(f"POST {_path}/<method_id>", UPDATE_SOURCE)(update_source)
    routes.add(f"DELETE {_path}/<method_id>")(delete_source)


def _saved(ledger: Ledger, customer_id: str, method_id: str, *, is_source: bool = False) -> PaymentMethod:
    for method in ledger.find(
        PaymentMethod, id=method_id, customer=payers.named_customer(ledger, customer_id, None).id
    ):
        if method.is_source or not is_source:
            return method
    raise missing("source" if is_source else "payment_method", method_id)


def _detach(ledger: Ledger, method: PaymentMethod) -> PaymentMethod:
    if not method.customer:
        raise WrongState("This payment method is not attached to a customer")
    customer = fetch(ledger, Customer, method.customer)
    if method.is_source:
        announcements.save(ledger, method, "customer.source.deleted")
    method.customer = None
    announcements.save(ledger, method, "payment_method.detached", previous={"customer": customer.id})
    if customer["default_source"] == method.id:
        others = [each.id for each in ledger.find(PaymentMethod, customer=customer.id) if each.is_source]
        customer["default_source"] = others[-1] if others else None
    if customer["invoice_settings"]["default_payment_method"] == method.id:
        customer["invoice_settings"] = None
    announcements.save(ledger, customer, "customer.updated")
    for name in ("default_payment_method", "default_source"):
        for subscription in ledger.find(Subscription, **{f"details.{name}": method.id}):
            subscription[name] = None
            announcements.save(
                ledger, subscription, *([] if subscription["ended_at"] else ["customer.subscription.updated"])
            )
    return method
