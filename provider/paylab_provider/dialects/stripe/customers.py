"""/v1/customers."""

from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json
from paylab_provider.dialects.stripe import (
    announcements,
    coupons,
    crud,
    method_types,
    params,
    payers,
    session_status,
    subscription_periods,
)
from paylab_provider.dialects.stripe.endpoints import Endpoints, amend
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.query import Kind
from paylab_provider.dialects.stripe.records import Customer, PaymentMethod
from paylab_provider.dialects.stripe.resources import Session, Subscription

ECHOED = {
    **each("description email invoice_prefix name phone", params.TEXT),
    "balance": params.SIGNED_AMOUNT,
    "next_invoice_sequence": params.AMOUNT,
    "address": params.ADDRESS,
    "shipping": params.SHIPPING,
    "preferred_locales": params.array_of(params.ID),
    "tax_exempt": params.choice("exempt none reverse"),
}
INVOICE_SETTINGS = {"default_payment_method": params.TEXT, **each("custom_fields footer rendering_options", ignored)}
SHARED = {
    **ECHOED,
    **params.METADATA,
    **each("card source", method_types.source),
    "coupon": params.TEXT,
    "invoice_settings": params.hash_of(INVOICE_SETTINGS),
    **each("business_name individual_name tax validate", ignored),
    **each("account_balance cash_balance plan promotion_code", unmodelled),
}
CREATE = {**SHARED, "payment_method": params.TEXT, "tax_id_data": ignored, "test_clock": unmodelled}
UPDATE = {
    **SHARED,
    "default_source": params.ID,
    **each("bank_account default_alipay_account default_bank_account default_card", unmodelled),
}

routes = Endpoints()

CUSTOMERS = crud.Crud(routes, "/v1/customers", Customer)
CUSTOMERS.lists({"email": params.ID}, {"test_clock": unmodelled})
CUSTOMERS.searches(dict.fromkeys(("email", "name", "phone"), Kind.STRING))


@routes.add("POST /v1/customers", CREATE)
def create(call: Call, values: Json) -> Customer:
    return _apply(call.ledger, call.ledger.create(Customer), values, "customer.created")


@routes.add("GET /v1/customers/<customer_id>")
def retrieve(call: Call, values: Json, customer_id: str) -> Customer:
    """A deleted customer can still be retrieved."""
    return next(iter(call.ledger.find(Customer, id=customer_id)), None) or payers.named_customer(
        call.ledger, customer_id, None
    )


@routes.add("POST /v1/customers/<customer_id>", UPDATE)
def update(call: Call, values: Json, customer_id: str) -> Customer:
    return _apply(call.ledger, payers.named_customer(call.ledger, customer_id, None), values, "customer.updated")


@routes.add("DELETE /v1/customers/<customer_id>")
def delete(call: Call, values: Json, customer_id: str) -> Customer:
    ledger, customer = call.ledger, payers.named_customer(call.ledger, customer_id, None)
    own = {"details.customer": customer.id}
    for session in ledger.find(Session, **own):
        if session["status"] == "open":
            session_status.expire(ledger, session)
    for subscription in ledger.find(Subscription, **own):
        if not subscription["ended_at"]:
            subscription_periods.cancel(ledger, subscription)
    for method in ledger.find(PaymentMethod, customer=customer.id):
        method.customer = None
        ledger.store.put(method)
    announcements.delete(ledger, customer, "customer.deleted")
    return customer


def _apply(ledger: Ledger, customer: Customer, values: Json, event_type: str) -> Customer:
    def saved(named: str | Json, param: str) -> str:
        return payers.attach(ledger, method_types.named_method(ledger, named, param), customer.id).id

    amend(customer, values, ECHOED)
    coupons.apply(ledger, customer, values)
    # A test card that is named twice in one request is one card.
    given = {
        str(values[name]): saved(values[name], name)
        for name in ("payment_method", "source", "card")
        if values.get(name)
    }
    if source := values.get("source") or values.get("card") or values.get("default_source"):
        customer["default_source"] = given.get(str(source)) or saved(source, "default_source")
    if "default_payment_method" in (values.get("invoice_settings") or {}):
        named = values["invoice_settings"]["default_payment_method"]
        default = named and (given.get(named) or saved(named, "invoice_settings[default_payment_method]"))
        customer["invoice_settings"] = {"default_payment_method": default}
    announcements.save(ledger, customer, event_type)
    return customer
