"""/v1/setup_intents: saves a payment method without charging it."""

from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, Reason, Refusal, WrongState
from paylab_provider.dialects.stripe import (
    announcements,
    cards,
    crud,
    method_types,
    objects,
    params,
    payers,
    subscription_status,
)
from paylab_provider.dialects.stripe.endpoints import Endpoints, fetch
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.payment_intents import automatic_methods, method_options
from paylab_provider.dialects.stripe.records import PaymentMethod
from paylab_provider.dialects.stripe.resources import SetupIntent, Subscription

UNFINISHED = ("requires_payment_method", "requires_confirmation", "requires_action")
METHOD = {
    "payment_method": params.TEXT,
    "payment_method_data": method_types.method_data,
    "payment_method_options": method_options,
    "allowed_payment_method_types": ignored,
}
UPDATE = {
    **METHOD,
    **params.METADATA,
    **each("customer description", params.TEXT),
    **each("excluded_payment_method_types payment_method_types", params.array_of(params.ID)),
    **each("attach_to_self customer_account flow_directions", unmodelled),
    "payment_method_configuration": ignored,
}
CONFIRM = {
    **METHOD,
    **each("client_secret mandate_data radar_options use_stripe_sdk", ignored),
    "confirmation_token": unmodelled,
    "return_url": params.URL,
}
CREATE = {
    **UPDATE,
    **CONFIRM,
    **each("on_behalf_of single_use", unmodelled),
    "automatic_payment_methods": automatic_methods,
    "confirm": params.boolean,
    "usage": params.choice("off_session on_session"),
}


def attempt(ledger: Ledger, setup: SetupIntent, return_url: str | None = None) -> None:
    """Its payment method decides what happens."""
    method = ledger.load(PaymentMethod, setup["payment_method"])
    payers.require_usable(method, setup["customer"])
    if payers.needs_challenge(method):
        setup.details |= {
            "status": "requires_action",
            "next_action": payers.next_action(setup.id, return_url),
            "last_setup_error": None,
            "return_url": return_url,
        }
        announcements.save(ledger, setup, "setup_intent.requires_action")
    elif decline_code := cards.decline_on_saving(method.card):
        _fail(ledger, setup, cards.decline(decline_code))
    else:
        _succeed(ledger, setup)


def end_challenge(ledger: Ledger, setup: SetupIntent, *, passed: bool) -> None:
    _require(ledger, setup, "authenticate", "requires_action")
    if passed:
        _succeed(ledger, setup)
    else:
        code = "setup_intent_authentication_failure"
        _fail(ledger, setup, {"type": "invalid_request_error", "code": code, "message": payers.FAILED_CHALLENGE})


def cancel(ledger: Ledger, setup: SetupIntent, reason: str | None) -> None:
    _require(ledger, setup, "cancel", *UNFINISHED)
    setup.details |= {"status": "canceled", "cancellation_reason": reason, "next_action": None}
    announcements.save(ledger, setup, "setup_intent.canceled")


def _succeed(ledger: Ledger, setup: SetupIntent) -> None:
    method = ledger.load(PaymentMethod, setup["payment_method"])
    method.details["is_set_up"] = True
    ledger.store.put(method)
    if setup["customer"]:
        payers.attach(ledger, method, setup["customer"])
    setup.details |= {"status": "succeeded", "next_action": None, "last_setup_error": None}
    announcements.save(ledger, setup, "setup_intent.succeeded")
    for subscription in ledger.find(Subscription, **{"details.pending_setup_intent": setup.id}):
        subscription.details |= {"pending_setup_intent": None, "default_payment_method": method.id}
        subscription_status.save(ledger, subscription)


def _fail(ledger: Ledger, setup: SetupIntent, error: Json) -> None:
    method = objects.render(ledger.store, ledger.load(PaymentMethod, setup["payment_method"]))
    setup.details |= {"status": "requires_payment_method", "next_action": None, "payment_method": None}
    setup["last_setup_error"] = error | {"payment_method": method}
    announcements.save(ledger, setup, "setup_intent.setup_failed")


def _require(ledger: Ledger, setup: SetupIntent, action: str, *allowed: str) -> None:
    if setup["status"] not in allowed:
        message = f"You cannot {action} this SetupIntent because it has a status of {setup['status']}"
        raise WrongState(
            message, code="setup_intent_unexpected_state", setup_intent=objects.render(ledger.store, setup)
        )


def _prepare(ledger: Ledger, setup: SetupIntent, values: Json) -> None:
    params.at_most_one(values, "payment_method", "payment_method_data")
    if values.keys() - {"description", "metadata"}:
        _require(ledger, setup, "change", *UNFINISHED)
    if values.get("customer"):
        payers.named_customer(ledger, values["customer"])
    if "payment_method_data" in values:
        setup["payment_method"] = method_types.new_method(ledger, values["payment_method_data"]).id
    elif values.get("payment_method"):
        setup["payment_method"] = method_types.named_method(ledger, values["payment_method"], "payment_method").id
    if values.keys() & {"payment_method", "payment_method_data"}:
        setup["status"], setup["next_action"] = UNFINISHED[bool(setup["payment_method"])], None


def _confirm(ledger: Ledger, setup: SetupIntent, values: Json) -> SetupIntent:
    if not setup["payment_method"]:
        message = "You cannot confirm this SetupIntent because it's missing a payment method"
        raise WrongState(message, code="setup_intent_unexpected_state")
    payers.require_allowed_type(ledger.load(PaymentMethod, setup["payment_method"]), setup, "SetupIntent")
    attempt(ledger, setup, values.get("return_url"))
    if error := setup["last_setup_error"]:
        raise Refusal(Reason.DECLINED, **error, setup_intent=objects.render(ledger.store, setup))
    return setup


routes = Endpoints()

SETUPS = crud.Crud(routes, "/v1/setup_intents", SetupIntent, prepare=_prepare)
SETUPS.updates(UPDATE)
SETUPS.retrieves({"client_secret": ignored})
SETUPS.lists(each("customer payment_method", params.ID), each("attach_to_self customer_account", unmodelled))


def make(ledger: Ledger, values: Json, **members: str) -> SetupIntent:
    setup = crud.new(ledger, SetupIntent, values, **members)
    _prepare(ledger, setup, values)
    announcements.save(ledger, setup, "setup_intent.created")
    return setup


@routes.add("POST /v1/setup_intents", CREATE)
def create(call: Call, values: Json) -> SetupIntent:
    setup = make(call.ledger, values)
    return _confirm(call.ledger, setup, values) if values.get("confirm") else setup


@routes.add("POST /v1/setup_intents/<setup_id>/confirm", CONFIRM)
def confirm(call: Call, values: Json, setup_id: str) -> SetupIntent:
    setup = fetch(call.ledger, SetupIntent, setup_id)
    _require(call.ledger, setup, "confirm", *UNFINISHED)
    _prepare(call.ledger, setup, values)
    return _confirm(call.ledger, setup, values)


@routes.add(
    "POST /v1/setup_intents/<setup_id>/cancel",
    {"cancellation_reason": params.choice("abandoned duplicate requested_by_customer")},
)
def cancel_by_request(call: Call, values: Json, setup_id: str) -> SetupIntent:
    setup = fetch(call.ledger, SetupIntent, setup_id)
    cancel(call.ledger, setup, values.get("cancellation_reason"))
    return setup
