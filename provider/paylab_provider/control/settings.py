"""Routes that set the provider's dialect and its clock."""

import re
import time
from typing import Any

from flask import Blueprint, current_app

from paylab_provider import dialects
from paylab_provider.control import inputs
from paylab_provider.core import fields
from paylab_provider.core.dialect import EVENT_OBJECTS, Dialect
from paylab_provider.core.ledger import run_timers
from paylab_provider.core.records import ACCOUNTS
from paylab_provider.core.refusals import Json, invalid
from paylab_provider.core.state import current

MAX_ADVANCE_S = 10 * 366 * 24 * 60 * 60
MAX_BEHIND_S = 60 * 60
PAST_KEYS_S = 60 * 60
CLOCK = {
    "advance_s": fields.number(0, MAX_ADVANCE_S, (int, float)),
    "behind_s": fields.number(0, MAX_BEHIND_S, (int, float)),
    "past_keys": fields.one_of(True),
}

routes = Blueprint("settings", __name__)


def _dialect_name(value: Any, name: str) -> str:
    return str(fields.one_of(*dialects.DIALECTS)(value, f"The dialect's {name}"))


def _patterns(value: Any, name: str) -> list[str]:
    if not isinstance(value, list) or not value:
        raise invalid(f"{name} must be a list of at least one event type", param=name)
    return [fields.text(min_length=1)(each, name) for each in value]


def _keys(value: Any, name: str) -> Json:
    return fields.read(value, dict.fromkeys(ACCOUNTS, fields.text(255, min_length=1)), within=name)


def _require_own_key(dialect: Dialect, account: str, key: str) -> None:
    """Only the dialect knows whose a key is, and it reads that from a request."""
    owner = None
    if key.isascii() and key.isprintable() and " " not in key:
        with current_app.test_request_context(headers=dialect.authentication.as_headers(key)):
            owner = dialect.authentication.account()
    if owner != account:
        example = dialect.authentication.new_key(account)
        raise invalid(f"The key for {account} must be a test key of that account, such as {example}")


@routes.put("/dialect")
def choose_dialect() -> Json:
    table = {"name": _dialect_name, "api_version": fields.text(), "events": _patterns}
    values = inputs.body(table | {"keys": _keys}, required=["name"])
    dialect = dialects.DIALECTS[values["name"]]
    if "api_version" in values:
        if not dialect.webhooks.read_api_version:
            raise invalid(f"The events of the {dialect.name} dialect have no api_version")
        dialect.webhooks.read_api_version(values["api_version"], "api_version")
    fixed_keys = values.get("keys", {})
    for account, key in fixed_keys.items():
        _require_own_key(dialect, account, key)
    dialects.choose(current().store, dialect, values.get("api_version"), values.get("events", []))
    current().on_dialect(dialect)
    return {
        "name": dialect.name,
        "payment_method": dialect.payment_methods[0],
        "payment_methods": dialect.payment_methods,
        "keys": {account: dialect.authentication.new_key(account) for account in ACCOUNTS} | fixed_keys,
        "webhook_secret": dialect.webhooks.new_secret(),
        "account_values": dict(dialect.account_values),
        "currencies": dialect.currencies and sorted(dialect.currencies),
        "metadata_names": None if dialect.metadata_names is None else sorted(dialect.metadata_names),
        "schemes": list(dialect.webhooks.schemes),
        "has_pending_payments": "pending_payment" not in dialect.lacks,
        "subjects": list(dialect.subjects),
        "has_versions": bool(dialect.webhooks.read_api_version),
        "event_types": {name: dialect.webhooks.event_types.get(name) for name in EVENT_OBJECTS},
        "needs_approval": dialect.needs_approval,
        "requests": {
            "key_header": dialect.key_rules.header,
            "key_member": dialect.key_rules.member,
            "reads": [re.sub("<.*?>", "*", name) for name in dialect.routes if dialect.route(name).only_reads],
        },
    }


@routes.post("/clock")
def move_clock() -> Json:
    values = inputs.body(CLOCK)
    if len(values) != 1:
        raise invalid("Give either advance_s or behind_s, or past_keys")
    store = current().store
    if "past_keys" in values:
        dialect = dialects.chosen(store)
        rules = (dialect.route(name).key_rules or dialect.key_rules for name in dialect.routes)
        values["advance_s"] = max(each.lifetime_s for each in rules) + PAST_KEYS_S
    with store.transaction():
        if "advance_s" in values:
            store.advance_clock(values["advance_s"])
        else:
            store.set_clock_behind(values["behind_s"])
        run_timers(store, dialects.chosen(store).objects)
        return {"now": store.now_s(), "real_now": time.time()}
