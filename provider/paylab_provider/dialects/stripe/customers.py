"""/v1/customers and /v1/payment_methods."""

from paylab_provider.core import fields
from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, WrongState
from paylab_provider.dialects.stripe import listing, objects, params, payers
from paylab_provider.dialects.stripe.endpoints import Endpoints, amend, fetch
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.query import Kind
from paylab_provider.dialects.stripe.records import (
    Customer,
    PaymentMethod,
)

ECHOED = {
    **each("description email name phone", params.TEXT),
    "address": params.ADDRESS,
    "shipping": params.SHIPPING,
    "preferred_locales": params.array_of(params.ID),
    "tax_exempt": params.choice("exempt none reverse"),
}
INVOICE_SETTINGS = {"default_payment_method": params.TEXT, **each("custom_fields footer rendering_options", ignored)}
SHARED = {
    **ECHOED,
    **params.METADATA,
    "source": params.TEXT,
    "invoice_settings": params.hash_of(INVOICE_SETTINGS),
    **each("business_name individual_name invoice_prefix next_invoice_sequence tax validate", ignored),
    **each("balance card cash_balance coupon promotion_code", unmodelled),
}
CREATE = {**SHARED, "payment_method": params.TEXT, "tax_id_data": ignored, "test_clock": unmodelled}
UPDATE = {
    **SHARED,
    "default_source": params.ID,
    **each("bank_account default_alipay_account default_bank_account default_card", unmodelled),
}
SEARCHABLE = {**listing.SEARCHABLE, **dict.fromkeys(("email", "name", "phone"), Kind.STRING)}
LIST_METHODS = {**listing.PAGING, "type": params.ID, "allow_redisplay": unmodelled}
OWNER = {"customer": params.ID, "customer_account": unmodelled}

routes = Endpoints()


@routes.add("POST /v1/customers", CREATE)
def create(call: Call, values: Json) -> Customer:
    return _apply(call.ledger, call.ledger.create(Customer), values)


@routes.add("GET /v1/customers/<customer_id>")
def retrieve(call: Call, values: Json, customer_id: str) -> Customer:
    return payers.named_customer(call.ledger, customer_id, None)


@routes.add("POST /v1/customers/<customer_id>", UPDATE)
def update(call: Call, values: Json, customer_id: str) -> Customer:
    return _apply(call.ledger, payers.named_customer(call.ledger, customer_id, None), values)


@routes.add("GET /v1/customers", {**listing.LIST, "email": params.ID, "test_clock": unmodelled})
def list_all(call: Call, values: Json) -> Json:
    return listing.page(objects.render_all(call.ledger.store, call.ledger.find(Customer)), values, ["email"])


@routes.add("GET /v1/customers/search", listing.SEARCH, required=["query"])
def search(call: Call, values: Json) -> Json:
    return listing.search(objects.render_all(call.ledger.store, call.search(Customer)), values, SEARCHABLE)


@routes.add("POST /v1/payment_methods", payers.NEW_METHOD, required=["type"], read=fields.read)
def create_method(call: Call, values: Json) -> PaymentMethod:
    return payers.new_method(call.ledger, values)


@routes.add("GET /v1/payment_methods/<method_id>")
def retrieve_method(call: Call, values: Json, method_id: str) -> PaymentMethod:
    return payers.named_method(call.ledger, method_id, None)


@routes.add("POST /v1/payment_methods/<method_id>/attach", OWNER, required=["customer"])
def attach(call: Call, values: Json, method_id: str) -> PaymentMethod:
    customer = payers.named_customer(call.ledger, values["customer"])
    return _attach(call.ledger, payers.named_method(call.ledger, method_id, None), customer)


@routes.add("POST /v1/payment_methods/<method_id>/detach")
def detach(call: Call, values: Json, method_id: str) -> PaymentMethod:
    method = fetch(call.ledger, PaymentMethod, method_id)
    if not method.customer:
        raise WrongState("This payment method is not attached to a customer")
    customer = fetch(call.ledger, Customer, method.customer)
    if customer.details.get("default_source") == method.id:
        del customer.details["default_source"]
    if customer.details.get("invoice_settings") == {"default_payment_method": method.id}:
        del customer.details["invoice_settings"]
    method.customer = None
    call.ledger.store.put(customer)
    call.ledger.store.put(method)
    return method


@routes.add("GET /v1/payment_methods", LIST_METHODS | OWNER)
@routes.add("GET /v1/customers/<customer>/payment_methods", LIST_METHODS)
def list_methods(call: Call, values: Json, **path: str) -> Json:
    values |= path
    # Without a customer, Stripe lists only what belongs to products that the lab lacks.
    owner = "customer" in values and payers.named_customer(call.ledger, values["customer"]).id
    methods = call.ledger.find(PaymentMethod, customer=owner) if owner else []
    return listing.page(objects.render_all(call.ledger.store, methods), values, ["type"])


def _apply(ledger: Ledger, customer: Customer, values: Json) -> Customer:
    def saved(method_id: str, param: str) -> str:
        return _attach(ledger, payers.named_method(ledger, method_id, param), customer).id

    amend(customer, values, ECHOED)
    # A test card that is named twice in one request is one card.
    given = {values[name]: saved(values[name], name) for name in ("payment_method", "source") if values.get(name)}
    if source := values.get("source") or values.get("default_source"):
        customer.details["default_source"] = given.get(source) or saved(source, "default_source")
    if "default_payment_method" in (values.get("invoice_settings") or {}):
        named = values["invoice_settings"]["default_payment_method"]
        default = named and (given.get(named) or saved(named, "invoice_settings[default_payment_method]"))
        customer.details["invoice_settings"] = {"default_payment_method": default}
    ledger.store.put(customer)
    return customer


def _attach(ledger: Ledger, method: PaymentMethod, customer: Customer) -> PaymentMethod:
    if method.customer not in (None, customer.id):
        raise WrongState("This payment method is already attached to another customer")
    method.customer = customer.id
    ledger.store.put(method)
    return method
