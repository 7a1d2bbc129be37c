"""/v1/payment_intents."""

from typing import Any

from paylab_provider.core import fields
from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Payment, PaymentStatus
from paylab_provider.core.refusals import Json, Refusal, Unmodelled, WrongState, invalid
from paylab_provider.dialects.stripe import async_capture, listing, method_types, objects, params, payers, versions
from paylab_provider.dialects.stripe.endpoints import Endpoints, amend, fetch
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.records import is_intent

CARD_OPTIONS = {
    **each("moto network require_cvc_recollection setup_future_usage", ignored),
    **each("statement_descriptor_suffix_kana statement_descriptor_suffix_kanji", ignored),
    "request_three_d_secure": params.only("automatic"),
}


def method_options(value: Any, name: str) -> None:
    """Options for other types of payment method have no bearing on a card."""
    if isinstance(value, dict) and value.get("card"):
        fields.read(value["card"], CARD_OPTIONS, within=f"{name}[card]")


def _method_types(*, with_card: bool) -> fields.Field:
    def check(value: Any, name: str) -> Any:
        types = params.array_of(params.ID)(value, name)
        if types and not ({"card", *method_types.DEBITS} & set(types) if with_card else "card" not in types):
            raise Unmodelled(f"a payment without cards, as the parameter {name!r} asks", param=name)
        return types

    return check


def automatic_methods(value: Any, name: str) -> Json:
    table = {"enabled": params.boolean, "allow_redirects": params.choice("always never")}
    return {"allow_redirects": "always"} | params.read(value, table, ["enabled"], name)


def _off_session(value: Any, name: str) -> bool:
    return value in ("one_off", "recurring") or params.boolean(value, name)


# Kept on the PaymentIntent, by create, update and confirm alike.
SETTINGS = {
    **each("allowed_payment_method_types payment_method_types", _method_types(with_card=True)),
    "excluded_payment_method_types": _method_types(with_card=False),
    "capture_method": params.choice("automatic automatic_async manual"),
    "setup_future_usage": params.choice("on_session off_session"),
    **params.picked(params.ECHOED, ["receipt_email", "shipping"]),
}
METHOD = {
    "payment_method": params.TEXT,
    "payment_method_data": method_types.method_data,
    "payment_method_options": method_options,
    **each("amount_details level3 payment_details", ignored),
    **each("hooks source", unmodelled),
}
CONFIRMING = {
    "off_session": _off_session,
    "return_url": params.TEXT,
    **each("error_on_requires_action use_stripe_sdk", params.boolean),
    **each("mandate_data radar_options", ignored),
    **each("confirmation_token mandate", unmodelled),
}
CONNECT = each("application_fee_amount transfer_data", unmodelled)
UPDATE = {
    **params.MONEY,
    **params.METADATA,
    **params.ECHOED,
    **SETTINGS,
    **METHOD,
    **CONNECT,
    "customer": params.TEXT,
    "customer_account": unmodelled,
    "payment_method_configuration": ignored,
}
FIXED = {"automatic_payment_methods": automatic_methods, "confirmation_method": params.choice("automatic manual")}
CREATE = {**UPDATE, **CONFIRMING, **FIXED, "confirm": params.boolean, "on_behalf_of": unmodelled}
CONFIRM = {**SETTINGS, **METHOD, **CONFIRMING, "client_secret": ignored, "amount_to_confirm": unmodelled}
CAPTURE = {
    "amount_to_capture": params.AMOUNT,
    "final_capture": params.only("true", "True"),
    **params.METADATA,
    **params.DESCRIPTORS,
    **CONNECT,
    **each("amount_details level3 payment_details", ignored),
    "hooks": unmodelled,
}
CANCEL = {"cancellation_reason": params.choice("abandoned duplicate fraudulent requested_by_customer")}
KEPT = {*params.ECHOED, *SETTINGS, *FIXED, "customer"}
ONLY_WHILE_UNPAID = {"amount", "currency", "capture_method", "payment_method", "payment_method_data"}

routes = Endpoints()


@routes.add("POST /v1/payment_intents", CREATE, required=params.MONEY, finish=async_capture.as_confirmed)
def create(call: Call, values: Json) -> Payment:
    payment = call.ledger.create(Payment, **params.picked(values, params.MONEY))
    _apply(call.ledger, payment, {"capture_method": None} | values)
    call.ledger.open(payment)
    if values.get("confirm"):
        payers.pay(call, payment, values)
    return payment


@routes.add("GET /v1/payment_intents/<payment_id>", {"client_secret": ignored})
def retrieve(call: Call, values: Json, payment_id: str) -> Payment:
    return fetch(call.ledger, Payment, payment_id)


@routes.add("POST /v1/payment_intents/<payment_id>", UPDATE)
def update(call: Call, values: Json, payment_id: str) -> Payment:
    payment = fetch(call.ledger, Payment, payment_id)
    if ONLY_WHILE_UNPAID & values.keys():
        _require(call.ledger, payment, "update", "unpaid")
    if values.keys() & {"amount", "capture_method", "currency", "customer"}:
        _require_standalone(payment, "change the terms of")
    _apply(call.ledger, payment, values)
    call.ledger.store.put(payment)
    return payment


@routes.add("POST /v1/payment_intents/<payment_id>/confirm", CONFIRM, finish=async_capture.as_confirmed)
def confirm(call: Call, values: Json, payment_id: str) -> Payment:
    payment = fetch(call.ledger, Payment, payment_id)
    _require(call.ledger, payment, "confirm", "unpaid")
    if "capture_method" in values or (payment.details.get("session") and not payment.details.get("invoice")):
        _require_standalone(payment, "confirm")
    _apply(call.ledger, payment, values)
    payers.pay(call, payment, values)
    return payment


@routes.add("POST /v1/payment_intents/<payment_id>/capture", CAPTURE)
def capture(call: Call, values: Json, payment_id: str) -> Payment:
    payment = fetch(call.ledger, Payment, payment_id)
    _require(call.ledger, payment, "capture", "authorised")
    amend(payment, values, KEPT)
    call.ledger.capture(payment, values.get("amount_to_capture"), call.outcome(can_decline=False))
    return payment


@routes.add("POST /v1/payment_intents/<payment_id>/cancel", CANCEL)
def cancel(call: Call, values: Json, payment_id: str) -> Payment:
    payment = fetch(call.ledger, Payment, payment_id)
    _require(call.ledger, payment, "cancel", "unpaid", "authorised")
    _require_standalone(payment, "cancel")
    payers.cancel(call.ledger, payment, values.get("cancellation_reason"))
    return payment


@routes.add("GET /v1/payment_intents", {**listing.LIST, "customer": params.ID, "customer_account": unmodelled})
def list_all(call: Call, values: Json) -> Json:
    items = _render_intents(call.ledger, call.ledger.find(Payment))
    return listing.page(items, values, ["customer"])


@routes.add("GET /v1/payment_intents/search", listing.SEARCH, required=["query"])
def search(call: Call, values: Json) -> Json:
    items = _render_intents(call.ledger, call.search(Payment))
    return listing.search(items, values, listing.SEARCHABLE_PAYMENT)


def _render_intents(ledger: Ledger, payments: list[Payment]) -> list[Json]:
    return objects.render_all(ledger.store, [payment for payment in payments if is_intent(payment)])


def _apply(ledger: Ledger, payment: Payment, values: Json) -> None:
    if values.get("customer"):
        payers.named_customer(ledger, values["customer"])
    if "capture_method" in values and not values["capture_method"]:
        values = values | {"capture_method": async_capture.default_method(versions.of_request())}
    amend(payment, values, KEPT)
    if payment.status != "unpaid":
        return
    payment.amount, payment.currency = values.get("amount", payment.amount), values.get("currency", payment.currency)
    if params.MONEY.keys() & values.keys():
        params.require_chargeable(payment.amount, payment.currency)
    payment.manual_capture = payment.details.get("capture_method") == "manual"
    if "payment_method_data" in values:
        if values.get("payment_method"):
            raise invalid("You may only specify one of these parameters: payment_method, payment_method_data")
        payment.method = method_types.new_method(ledger, values["payment_method_data"]).id
    elif "payment_method" in values:
        named = values["payment_method"]
        payment.method = named and method_types.named_method(ledger, named, "payment_method").id


def _require_standalone(payment: Payment, action: str) -> None:
    """Until it is paid or authorised, a payment that an invoice or a session made is theirs to manage."""
    if payment.status == "unpaid" and (payment.details.get("invoice") or payment.details.get("session")):
        raise WrongState(f"You cannot {action} a PaymentIntent that an invoice or a Checkout Session created")


def _require(ledger: Ledger, payment: Payment, action: str, *allowed: PaymentStatus) -> None:
    """The error carries the PaymentIntent: that is how a caller learns that its first try went through."""
    try:
        ledger.require_status(payment, action, *allowed)
    except Refusal as refusal:
        refusal.extra["payment_intent"] = objects.render(ledger.store, payment)
        raise
