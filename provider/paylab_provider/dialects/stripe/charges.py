"""/v1/charges and /v1/refunds."""

from paylab_provider.core import fields
from paylab_provider.core.dialect import Call
from paylab_provider.core.records import Charge, Payment, Refund
from paylab_provider.core.refusals import Json, Unmodelled, WrongState, invalid
from paylab_provider.dialects.stripe import listing, method_types, objects, params, payers
from paylab_provider.dialects.stripe.endpoints import Endpoints, amend, fetch
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.query import Kind
from paylab_provider.dialects.stripe.records import CHARGE_ONLY, is_intent

CONNECT = each("application_fee application_fee_amount transfer_data", unmodelled)
CREATE = {
    **params.MONEY,
    **params.METADATA,
    **params.ECHOED,
    **CONNECT,
    "customer": params.TEXT,
    **each("card source", method_types.source),
    "capture": params.boolean,
    **each("level3 radar_options", ignored),
    **each("destination on_behalf_of", unmodelled),
}
UPDATE = {
    **params.METADATA,
    **params.picked(params.ECHOED, ["description", "receipt_email", "shipping", "transfer_group"]),
    "fraud_details": ignored,
    "customer": unmodelled,
}
CAPTURE = {
    "amount": params.AMOUNT,
    **params.DESCRIPTORS,
    **each("receipt_email transfer_group", params.TEXT),
    **CONNECT,
}
FILTERS = each("customer payment_intent transfer_group", params.ID)
SEARCHABLE_OF_CARD = ("brand", "exp_month", "exp_year", "fingerprint", "last4")
SEARCHABLE = {
    **listing.SEARCHABLE_PAYMENT,
    **dict.fromkeys(("disputed", "refunded", "billing_details.address.postal_code"), Kind.TOKEN),
    **{f"payment_method_details.card.{name}": Kind.TOKEN for name in SEARCHABLE_OF_CARD},
}
REFUNDED = each("charge payment_intent", params.ID)
REFUND = {
    **REFUNDED,
    **params.METADATA,
    "amount": params.AMOUNT,
    "currency": fields.currency,
    "reason": params.choice("duplicate fraudulent requested_by_customer"),
    "instructions_email": ignored,
    **each("refund_application_fee reverse_transfer", params.FALSE_ONLY),
    **each("customer origin", unmodelled),
}

routes = Endpoints()


@routes.add("POST /v1/charges", CREATE, required=params.MONEY)
def create(call: Call, values: Json) -> Charge:
    ledger = call.ledger
    params.require_chargeable(values["amount"], values["currency"])
    money = params.picked(values, params.MONEY)
    manual_capture = not values.get("capture", True)
    payment = ledger.open(ledger.create(Payment, details={CHARGE_ONLY: True}, manual_capture=manual_capture, **money))
    amend(payment, values, {*params.ECHOED, "customer"})
    if values.get("customer"):
        payers.named_customer(ledger, values["customer"])
    if source := values.get("source") or values.get("card"):
        payment.method = method_types.named_method(ledger, source, "source").id
    payers.pay(call, payment, {})
    return ledger.load(Charge, payment.charge)


@routes.add("GET /v1/charges/<charge_id>")
def retrieve(call: Call, values: Json, charge_id: str) -> Charge:
    return fetch(call.ledger, Charge, charge_id)


@routes.add("POST /v1/charges/<charge_id>", UPDATE)
def update(call: Call, values: Json, charge_id: str) -> Charge:
    charge = fetch(call.ledger, Charge, charge_id)
    amend(charge, values, params.ECHOED)
    call.ledger.store.put(charge)
    return charge


@routes.add("POST /v1/charges/<charge_id>/capture", CAPTURE)
def capture(call: Call, values: Json, charge_id: str) -> Charge:
    charge = fetch(call.ledger, Charge, charge_id)
    payment = call.ledger.store.load(Payment, charge.payment)
    if charge.capture:
        raise WrongState(f"Charge {charge.id} has already been captured", code="charge_already_captured")
    if is_intent(payment):
        raise WrongState(f"This charge belongs to a PaymentIntent; capture {payment.id} instead")
    amend(charge, values, params.ECHOED)
    call.ledger.store.put(charge)
    return call.ledger.capture(payment, values.get("amount"), call.outcome(can_decline=False))


@routes.add("GET /v1/charges", listing.LIST | FILTERS)
def list_all(call: Call, values: Json) -> Json:
    return listing.page(objects.render_all(call.ledger.store, call.ledger.find(Charge)), values, FILTERS)


@routes.add("GET /v1/charges/search", listing.SEARCH, required=["query"])
def search(call: Call, values: Json) -> Json:
    return listing.search(objects.render_all(call.ledger.store, call.search(Charge)), values, SEARCHABLE)


@routes.add("POST /v1/refunds", REFUND)
@routes.add("POST /v1/charges/<charge>/refunds", REFUND)
def create_refund(call: Call, values: Json, **path: str) -> Refund:
    charge = _charge_to_refund(call, values | path)
    if values.get("currency", charge.currency) != charge.currency:
        raise Unmodelled("a refund in another currency than its charge's", param="currency")
    kept = {"metadata": params.merged_metadata({}, values), "details": params.picked(values, ["reason"])}
    return call.ledger.refund(charge, values.get("amount"), call.outcome(), **kept)


@routes.add("GET /v1/refunds/<refund_id>")
def retrieve_refund(call: Call, values: Json, refund_id: str) -> Refund:
    return fetch(call.ledger, Refund, refund_id)


@routes.add("POST /v1/refunds/<refund_id>", params.METADATA)
def update_refund(call: Call, values: Json, refund_id: str) -> Refund:
    refund = fetch(call.ledger, Refund, refund_id)
    amend(refund, values)
    call.ledger.store.put(refund)
    return refund


@routes.add("GET /v1/refunds", listing.LIST | REFUNDED)
@routes.add("GET /v1/charges/<charge>/refunds", listing.PAGING)
def list_refunds(call: Call, values: Json, **path: str) -> Json:
    values |= path
    for name, kind in (("charge", Charge), ("payment_intent", Payment)):
        if name in values:
            fetch(call.ledger, kind, values[name], name)
    return listing.page(objects.render_all(call.ledger.store, call.ledger.find(Refund)), values, REFUNDED)


def _charge_to_refund(call: Call, values: Json) -> Charge:
    ledger = call.ledger
    if "payment_intent" in values:
        payment = fetch(ledger, Payment, values["payment_intent"], "payment_intent")
        if not payment.charge:
            raise WrongState(f"This PaymentIntent ({payment.id}) does not have a successful charge to refund")
        if values.get("charge", payment.charge) != payment.charge:
            raise invalid("The charge is not that PaymentIntent's", param="charge")
        return fetch(ledger, Charge, payment.charge)
    if "charge" not in values:
        raise invalid("One of these parameters is required: payment_intent, charge", code="parameter_missing")
    charge = fetch(ledger, Charge, values["charge"], "charge")
    payment = ledger.store.load(Payment, charge.payment)
    if payment.status == "authorised" and not is_intent(payment):
        raise Unmodelled("the release of an uncaptured charge by a refund")
    return charge
