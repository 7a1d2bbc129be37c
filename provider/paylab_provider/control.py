"""The control port: how the harness watches, seeds and faults the provider."""

import hmac
import time
from collections.abc import Collection
from contextlib import suppress
from wsgiref.types import WSGIApplication

from flask import request
from werkzeug.exceptions import HTTPException

from paylab_provider import fields, native
from paylab_provider.api import DIALECTS
from paylab_provider.faults import ERRORS, KINDS, Fault
from paylab_provider.ledger import Ledger, Origin, R, dump, summarise
from paylab_provider.records import Charge, Payment, Refund, Setting, WebhookEvent
from paylab_provider.refusals import Json, Reason, Refusal, invalid, shown
from paylab_provider.state import ACCOUNTS, Provider, attach, current, new_app
from paylab_provider.stripe import signatures, webhooks

MAX_WAIT_S = 600
MAX_ADVANCE_S = 10 * 366 * 24 * 60 * 60
ATTEMPT_OUTCOMES = ("succeeded", "declined", "processing")
FAULT = {
    "kind": fields.one_of(*KINDS),
    "scope": fields.one_of("tagged", "all"),
    "status": fields.one_of(*ERRORS),
    "stored": fields.of_type(bool, "true or false"),
}
CAUSE = {"caused_by": fields.one_of("lab", "buyer")}
PAYMENT = {
    "amount": fields.amount,
    "currency": fields.currency,
    "metadata": fields.of_type(dict, "an object"),
    "account": fields.one_of(*ACCOUNTS),
    "outcome": fields.one_of(*ATTEMPT_OUTCOMES, "none"),
}
REFUND = {"payment": fields.text(), "amount": fields.amount, "outcome": fields.one_of("succeeded", "pending")}
SIGN = {
    "event": fields.of_type(dict, "an object"),
    "id": fields.text(),
    "created": fields.number(0, 2**53),
    "secret": fields.text(),
    "signing": fields.one_of(*signatures.SIGNINGS),
    "scheme": fields.one_of(*signatures.SCHEMES),
    "url": fields.text(),
}

app = new_app()


def create_control(provider: Provider) -> WSGIApplication:
    return attach(app, provider)


@app.before_request
def authenticate() -> None:
    sent = request.headers.get("Authorization", "").encode("latin-1")
    if request.path != "/health" and not hmac.compare_digest(sent, f"Bearer {current().token}".encode()):
        raise Refusal(Reason.UNAUTHORIZED, "The control API needs the token from PAYLAB_CONTROL_TOKEN")


@app.errorhandler(Refusal)
def refused(refusal: Refusal) -> tuple[Json, int]:
    status, body = native.word_refusal(refusal)
    return body, status


@app.errorhandler(HTTPException)
def failed(error: HTTPException) -> tuple[Json, int]:
    reason = {404: Reason.NOT_FOUND, 500: Reason.INTERNAL}.get(error.code or 500, Reason.INVALID_REQUEST)
    return refused(Refusal(reason, f"{error.name}: {request.method} {shown(request.path)}", status=error.code))


@app.get("/health")
def health() -> Json:
    return {"ok": True}


@app.get("/events")
def events() -> Json:
    store, after = current().store, int(_query_number("after", 2**53))
    with store.lock:
        found = store.lock.wait_for(lambda: store.events(after), _query_number("wait", MAX_WAIT_S))
        return {"events": found, "clock_ns": time.monotonic_ns()}


@app.put("/dialect")
def choose_dialect() -> Json:
    name = _body({"name": fields.one_of(*DIALECTS)}, required=["name"])["name"]
    with current().store.transaction():
        current().store.put(Setting(id="dialect", value=name))
    keys = {account: signatures.new_key(account) for account in ACCOUNTS}
    return {"name": name, "payment_method": "pm_card_visa", "keys": keys, "webhook_secret": signatures.new_secret()}


@app.get("/ledger")
def ledger() -> Json:
    provider = current()
    with provider.store.lock:
        provider.store.lock.wait_for(lambda: not provider.open_requests, _query_number("wait", MAX_WAIT_S))
        return {**dump(provider.store), "open": provider.open_requests}


@app.put("/faults/<fault_id>")
def arm(fault_id: str) -> Json:
    fault = Fault(fault_id, **_body(FAULT, required=["kind"]))
    with current().store.lock:
        current().faults.arm(fault)
    return vars(fault)


@app.delete("/faults/<fault_id>")
def disarm(fault_id: str) -> Json:
    provider = current()
    with provider.store.lock:
        provider.faults.disarm(fault_id)
        # Counted from the log, so the answer is right even after the fault crashed the provider.
        return {"matched": provider.store.times_fired(fault_id)}


@app.post("/faults/<fault_id>/release")
def release(fault_id: str) -> Json:
    provider = current()
    with provider.store.lock:
        provider.faults.release(fault_id)
        provider.store.lock.notify_all()
    return {"ok": True}


@app.post("/resolve")
def resolve() -> Json:
    values = _body({"outcome": fields.one_of("succeeded", "failed"), "payment": fields.text()}, required=["outcome"])
    store, outcome = current().store, values["outcome"]
    with store.transaction():
        payments, refunds = store.find(Payment, status="processing"), store.find(Refund, status="pending")
        if "payment" in values:
            payments, refunds = [payment for payment in payments if payment.id == values["payment"]], []
        for payment in payments:
            _books(payment.account).resolve_payment(payment, outcome)
        for refund in refunds:
            _books(refund.account).resolve_refund(refund, outcome)
    return {"resolved": len(payments) + len(refunds)}


@app.post("/clock")
def advance_clock() -> Json:
    values = _body({"advance_s": fields.number(0, MAX_ADVANCE_S, (int, float))}, required=["advance_s"])
    store = current().store
    with store.transaction():
        store.advance_clock(values["advance_s"])
        return {"now": store.now_s()}


@app.post("/payments")
def seed_payment() -> Json:
    values = _body(PAYMENT | CAUSE, required=["amount", "currency"])
    books = _books(values.pop("account", ACCOUNTS[0]), values.pop("caused_by", "lab"))
    outcome = values.pop("outcome", "succeeded")
    metadata = {name: str(value) for name, value in values.pop("metadata", {}).items()}
    with books.store.transaction():
        payment = books.open_payment(metadata=metadata, **values)
        if outcome != "none":
            books.attempt(payment, outcome)
        return summarise(books.store, payment)


@app.post("/payments/<payment_id>/attempt")
def attempt(payment_id: str) -> Json:
    values = _body({"outcome": fields.one_of(*ATTEMPT_OUTCOMES), **CAUSE})
    store = current().store
    with store.transaction():
        payment = _existing(Payment, payment_id)
        _books(payment.account, values.get("caused_by", "buyer")).attempt(payment, values.get("outcome", "succeeded"))
        return summarise(store, payment)


class _UndoError(Exception):
    """Rolls a transaction back."""


@app.post("/payments/<payment_id>/forecast")
def forecast(payment_id: str) -> Json:
    store = current().store
    with suppress(_UndoError), store.transaction():
        payment, known = _existing(Payment, payment_id), len(store.find(WebhookEvent))
        if payment.status == "processing":
            _books(payment.account).resolve_payment(payment, "succeeded")
        else:
            _books(payment.account).attempt(payment, "succeeded")
        entries = [_entry(event) for event in store.find(WebhookEvent)[known:]]
        raise _UndoError
    return {"events": entries}


@app.post("/refunds")
def seed_refund() -> Json:
    values = _body(REFUND | CAUSE, required=["payment"])
    store = current().store
    with store.transaction():
        charge = store.get(Charge, _existing(Payment, values["payment"]).charge)
        if charge is None:
            raise invalid("This payment has no charge to refund")
        books = _books(charge.account, values.get("caused_by", "lab"))
        refund = books.refund(charge, values.get("amount"), values.get("outcome", "succeeded"))
    return {"id": refund.ledger_id, "stripe_id": refund.id}


@app.post("/refunds/<refund_id>/fail")
def fail_refund(refund_id: str) -> Json:
    store = current().store
    with store.transaction():
        (refund,) = store.find(Refund, ledger_id=refund_id) or [_existing(Refund, refund_id)]
        _books(refund.account).resolve_refund(refund, "failed")
    return {"id": refund.ledger_id, "stripe_id": refund.id}


@app.get("/webhook-events")
def webhook_events() -> Json:
    store, after = current().store, _query_number("after", 2**53)
    with store.transaction():
        return {"events": [_entry(event) for event in store.find(WebhookEvent) if event.seq > after]}


@app.post("/webhook-events/<event_id>/twin")
def twin(event_id: str) -> Json:
    store, new_id = current().store, _body({"id": fields.text()}).get("id")
    with store.transaction():
        return _entry(webhooks.twin(store, _existing(WebhookEvent, event_id), new_id))


@app.post("/webhook-events/sign")
def sign() -> Json:
    values = _body(SIGN, required=["event", "secret"])
    event = values["event"] | {name: values[name] for name in ("id", "created") if name in values}
    return signatures.sign(event, values["secret"], values.get("signing", "valid"), values.get("scheme", "both"))


def _entry(event: WebhookEvent) -> Json:
    names = ("seq", "payment", "id", "type", "created", "change")
    return {name: getattr(event, name) for name in names} | {"event": webhooks.render(event)}


def _books(account: str, caused_by: str = "lab") -> Ledger:
    return current().ledger(Origin(account, caused_by=caused_by))


def _existing(kind: type[R], record_id: str) -> R:
    record = current().store.get(kind, record_id)
    if record is None:
        raise Refusal(Reason.NOT_FOUND, f"No such {kind.__name__}: {shown(record_id)}")
    return record


def _body(table: fields.Fields, required: Collection[str] = ()) -> Json:
    return fields.read(request.get_json(force=True) if request.get_data() else {}, table, required)


def _query_number(name: str, high: int) -> float:
    value = request.args.get(name, type=float) if name in request.args else 0
    return float(fields.number(0, high, (int, float))(value, name))


app.url_map.update()
