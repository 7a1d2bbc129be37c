"""Routes that set the provider's dialect and its clock."""

from flask import Blueprint

from paylab_provider import dialects
from paylab_provider.control import inputs
from paylab_provider.core import fields
from paylab_provider.core.records import ACCOUNTS
from paylab_provider.core.refusals import Json
from paylab_provider.core.state import current

MAX_ADVANCE_S = 10 * 366 * 24 * 60 * 60

routes = Blueprint("settings", __name__)


@routes.put("/dialect")
def choose_dialect() -> Json:
    values = inputs.body({"name": fields.one_of(*dialects.DIALECTS)}, required=["name"])
    dialect = dialects.DIALECTS[values["name"]]
    dialects.choose(current().store, dialect)
    return {
        "name": dialect.name,
        "payment_method": dialect.payment_method,
        "keys": {account: dialect.authentication.new_key(account) for account in ACCOUNTS},
        "webhook_secret": dialect.webhooks.new_secret(),
    }


@routes.post("/clock")
def advance_clock() -> Json:
    values = inputs.body({"advance_s": fields.number(0, MAX_ADVANCE_S, (int, float))}, required=["advance_s"])
    store = current().store
    with store.transaction():
        store.advance_clock(values["advance_s"])
        return {"now": store.now_s()}
