"""The pattern that we recommend.

1. Record the intent durably, with its payload and its provider key, before any request.
2. Claim it in one atomic write, so that overlapping calls and other instances all get that same key.
3. Report doubt as doubt. Only the provider's own word is final.
4. Reconcile before repeating a request: a payment that is found is proof, and an empty search is none.
"""

import json
import sqlite3
import uuid
from contextlib import closing
from typing import NamedTuple

import requests

from paylab_tool.orders import Json, Order
from paylab_tool.payments import NOT_FOUND, Payments, state_dir, unknown
from paylab_tool.providers import Provider

FINAL = ("succeeded", "failed")


class Intent(NamedTuple):
    provider_key: str
    payload: Json
    # The provider's last word on it, if any.
    report: Json


class Hardened(Payments):
    def __init__(self, dialect: type[Provider]) -> None:
        super().__init__(dialect)
        self.sql("create table if not exists intents (name text primary key, provider_key text, payload, report)")

    def pay(self, order: Order) -> Json:
        intent, is_new = self.claim(order)
        if intent.payload != order.payload:
            return {"status": "conflict", "detail": "this key was first used for another payment"}
        if intent.report.get("status") in FINAL:
            return intent.report
        if not is_new and (known := self.recover(order, intent)):
            return known
        return self.record(order, self.submit(order, intent.provider_key))

    def look_up(self, order: Order) -> Json:
        if not (intent := self.load(order)):
            return NOT_FOUND  # No request is ever sent before its intent is stored.
        if intent.report.get("status") in FINAL:
            return intent.report
        return self.reconcile(order, intent) or unknown("the provider's search shows nothing, but it can lag")

    def claim(self, order: Order) -> tuple[Intent, bool]:
        """The stored intent, and whether this call made it. Of any number of callers, one insert wins."""
        mine = str(uuid.uuid4())
        insert = "insert into intents values (?, ?, ?, '{}') on conflict do update set name = name returning *"
        intent = _intent(self.sql(insert, order.name, mine, json.dumps(order.payload))[0])
        return intent, intent.provider_key == mine

    def recover(self, order: Order, intent: Intent) -> Json | None:
        """For an intent that an earlier call left open. None means: send the request again, under its first key."""
        return self.reconcile(order, intent)

    def reconcile(self, order: Order, intent: Intent) -> Json | None:
        try:
            if "id" in intent.report:
                found = [self.provider.retrieve(order, intent.report["id"])]
            else:
                found = self.provider.search(order)
        except requests.RequestException as error:
            return unknown(type(error).__name__)
        return self.record(order, self.report(found[-1])) if found else None

    def record(self, order: Order, report: Json) -> Json:
        if report["status"] in FINAL or "id" in report:
            self.sql("update intents set report = ? where name = ?", json.dumps(report), order.name)
        return report

    def load(self, order: Order) -> Intent | None:
        return next(map(_intent, self.sql("select * from intents where name = ?", order.name)), None)

    def sql(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with closing(self.connect()) as database, database:
            database.row_factory = sqlite3.Row
            return database.execute(statement, values).fetchall()

    def connect(self) -> sqlite3.Connection:
        return sqlite3.connect(state_dir() / "intents.db", timeout=self.timeout_s)


def _intent(row: sqlite3.Row) -> Intent:
    return Intent(row["provider_key"], json.loads(row["payload"]), json.loads(row["report"]))
