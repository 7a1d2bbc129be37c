"""Puts the dialect together: its wire format, its errors, and the endpoints that only read."""

from fnmatch import fnmatchcase

from flask import request

from paylab_provider.gateway import Call, Dialect, caller_account
from paylab_provider.records import WebhookEvent
from paylab_provider.refusals import Json, Reason, Refusal, Unmodelled, invalid, shown
from paylab_provider.stripe import accounts, charges, customers, form, listing, params, payment_intents, webhooks
from paylab_provider.stripe.endpoints import Endpoints, missing

ERRORS = {
    Reason.DECLINED: {"type": "card_error"},
    Reason.IDEMPOTENCY_CONFLICT: {"type": "idempotency_error"},
    Reason.IDEMPOTENCY_IN_FLIGHT: {"code": "idempotency_key_in_use"},
    Reason.RATE_LIMITED: {"code": "rate_limit"},
    Reason.INTERNAL: {"type": "api_error"},
}
EVENT_FILTERS = {"type": params.ID, "types": params.array_of(params.ID), "delivery_success": params.lacking}
TRANSACTION_FILTERS = params.each("currency source type", params.ID)

routes = Endpoints(payment_intents.routes | charges.routes | customers.routes)


def read_params() -> Json:
    own_id = accounts.account_id(str(caller_account()))
    for header in ("Stripe-Account", "Stripe-Context"):
        if request.headers.get(header, "") not in ("", own_id):
            raise Unmodelled(f"Stripe Connect, which the header {header} asks for")
    body = request.get_data()
    if body and (request.is_json or request.mimetype.startswith("multipart/")):
        raise invalid("Invalid request: the body must be application/x-www-form-urlencoded")
    return form.decode(b"&".join(filter(None, (request.query_string, body))))


def word_refusal(refusal: Refusal) -> tuple[int, Json]:
    status = 400 if refusal.reason is Reason.IDEMPOTENCY_CONFLICT else refusal.status
    error = {"type": "invalid_request_error", "message": refusal.message}
    return status, {"error": error | ERRORS.get(refusal.reason, {}) | refusal.extra}


@routes.add("GET /v1/account")
@routes.add("GET /v1/accounts/<account_id>")
def retrieve_account(call: Call, values: Json, account_id: str | None = None) -> Json:
    account = accounts.account(call.ledger.origin.account)
    if account_id not in (None, account["id"]):
        raise Unmodelled(f"Stripe Connect, which the account {shown(account_id)} would need", Reason.NOT_FOUND)
    return account


@routes.add("GET /v1/balance")
def retrieve_balance(call: Call, values: Json) -> Json:
    return accounts.balance(call.ledger)


@routes.add("GET /v1/balance_transactions", {**listing.LIST, **TRANSACTION_FILTERS, "payout": params.lacking})
def list_transactions(call: Call, values: Json) -> Json:
    return listing.page(accounts.balance_transactions(call.ledger), values, TRANSACTION_FILTERS)


@routes.add("GET /v1/balance_transactions/<transaction_id>")
def retrieve_transaction(call: Call, values: Json, transaction_id: str) -> Json:
    for transaction in accounts.balance_transactions(call.ledger):
        if transaction["id"] == transaction_id:
            return transaction
    raise missing("balance transaction", transaction_id)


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


DIALECT = Dialect("stripe", routes, read_params, word_refusal, created_status=200, path_prefixes=("v1", "v2"))
