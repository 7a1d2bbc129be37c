"""/charges and /refunds."""

from collections.abc import Callable
from functools import partial

from paylab_provider.core import fields
from paylab_provider.core.dialect import Call
from paylab_provider.core.records import Charge, Payment, Refund, Transfer
from paylab_provider.core.refusals import Json, Reason, Refusal, invalid

TEXT = fields.text()
CHARGE = {"amount": fields.amount, "currency": fields.currency, "reference": TEXT}
REFUND = {"amount": fields.amount, "charge": TEXT, "reference": TEXT}
SEARCH = {"key": TEXT, "reference": TEXT}


def create_charge(call: Call) -> Json:
    values = fields.read(call.params, CHARGE, required=("amount", "currency"))
    details = {"reference": values.pop("reference", None)}
    payment = call.ledger.open(call.ledger.create(Payment, details=details, **values))
    charge = call.ledger.attempt(payment, call.outcome())
    if charge.status == "failed":
        raise Refusal(Reason.DECLINED, "The charge was declined")
    return _show(call, charge)


def create_refund(call: Call) -> Json:
    values = fields.read(call.params, REFUND, required=("charge", "amount"))
    charge = call.ledger.by_ledger_id(Charge, values["charge"])
    details = {"reference": values.get("reference")}
    return _show(call, call.ledger.refund(charge, values["amount"], call.outcome(), details=details))


def retrieve(kind: type[Transfer], call: Call, ledger_id: str) -> Json:
    fields.read(call.params, {})
    return _show(call, call.ledger.by_ledger_id(kind, ledger_id))


def search(kind: type[Transfer], call: Call) -> Json:
    wanted = fields.read(call.params, SEARCH)
    if not wanted:
        raise invalid("Give a key or a reference to search for")
    if "reference" in wanted:
        wanted["details.reference"] = wanted.pop("reference")
    return {"data": [_show(call, found) for found in call.search(kind, **wanted) if found.ledger_id]}


def _show(call: Call, transfer: Transfer) -> Json:
    body = {
        "id": transfer.ledger_id,
        "status": "processing" if transfer.status == "pending" else transfer.status,
        "amount": transfer.amount,
        "currency": transfer.currency,
        "reference": transfer.details.get("reference"),
    }
    if isinstance(transfer, Refund):
        body["charge"] = call.ledger.store.load(Charge, transfer.charge).ledger_id
    return body


ROUTES: dict[str, Callable[..., Json]] = {
    "POST /charges": create_charge,
    "GET /charges": partial(search, Charge),
    "GET /charges/<ledger_id>": partial(retrieve, Charge),
    "POST /refunds": create_refund,
    "GET /refunds": partial(search, Refund),
    "GET /refunds/<ledger_id>": partial(retrieve, Refund),
}
