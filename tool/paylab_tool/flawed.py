"""Planted flaws. Each is a sound tool with one thing changed, in a way that real tools have shipped."""

import hashlib
import json
import sqlite3
import uuid
from dataclasses import replace

import requests

from paylab_tool.forwarding import Forwarding
from paylab_tool.hardened import Hardened, Intent
from paylab_tool.orders import Json, Order
from paylab_tool.providers import Provider
from paylab_tool.sound import Chatty, Serial


class FreshKey(Forwarding):
    def provider_key(self, order: Order) -> str:
        return str(uuid.uuid4())


class KeylessRefund(Forwarding):
    def provider_key(self, order: Order) -> str | None:
        return None if order.kind == "refunds" else order.name


class KeyPerProcess(Forwarding):
    def __init__(self, dialect: type[Provider]) -> None:
        super().__init__(dialect)
        self.session = uuid.uuid4().hex

    def provider_key(self, order: Order) -> str:
        return f"{self.session}:{order.name}"


class KeyFromCounter(Forwarding):
    def __init__(self, dialect: type[Provider]) -> None:
        super().__init__(dialect)
        self.keys: dict[str, str] = {}

    def provider_key(self, order: Order) -> str:
        return self.keys.setdefault(order.name, f"payment-{len(self.keys)}")


class KeyFromPayload(Forwarding):
    def pay(self, order: Order) -> Json:
        return super().pay(replace(order, key=json.dumps(order.payload)))


class KeyWithAmount(Forwarding):
    def provider_key(self, order: Order) -> str:
        return hashlib.sha256(json.dumps([order.name, order.payload]).encode()).hexdigest()


class KeyCutShort(Forwarding):
    def pay(self, order: Order) -> Json:
        return super().pay(replace(order, key=order.key[:64]))


class KeyWithoutTenant(Forwarding):
    def pay(self, order: Order) -> Json:
        return super().pay(replace(order, tenant="tenant-1"))


class DoubtAsFailure(Forwarding):
    def in_doubt(self, detail: str) -> Json:
        return {"status": "failed", "detail": detail}


class PendingAsFinal(Forwarding):
    def report(self, found: Json) -> Json:
        return super().report(found) | {"status": "succeeded"}


class AmountMadePositive(Forwarding):
    def pay(self, order: Order) -> Json:
        return super().pay(replace(order, payload=order.payload | {"amount": abs(order.payload["amount"])}))


class ReceiptFailsPayment(Chatty):
    def with_receipt(self, order: Order, report: Json) -> Json:
        try:
            return report | {"receipt": self.provider.retrieve(order, report["id"])["reference"]}
        except requests.RequestException as error:
            return {"status": "failed", "detail": type(error).__name__}


class Forgetting(Hardened):
    """The base of flaws that lose an intent. It is sound as long as nothing calls `forget`."""

    def forget(self, order: Order) -> None:
        self.sql("delete from intents where name = ?", order.name)


class ForgetsSuccess(Forgetting):
    def record(self, order: Order, report: Json) -> Json:
        if report["status"] == "succeeded":
            self.forget(order)
        return super().record(order, report)


class ForgetsCancelled(Forgetting):
    def cancelled(self, order: Order) -> None:
        self.forget(order)


class TrustsEmptySearch(Forgetting):
    def recover(self, order: Order, intent: Intent) -> Json | None:
        if known := self.reconcile(order, intent):
            return known
        self.forget(order)
        return self.pay(order)


class ClaimsTooLate(Hardened):
    def claim(self, order: Order) -> tuple[Intent, bool]:
        stored = self.load(order)
        return stored or Intent(str(uuid.uuid4()), order.payload, {}), stored is None

    def submit(self, order: Order, provider_key: str | None) -> Json:
        report = super().submit(order, provider_key)
        self.sql(
            "insert or ignore into intents values (?, ?, ?, '{}')", order.name, provider_key, json.dumps(order.payload)
        )
        return report


class IntentsInMemory(Serial):
    def __init__(self, dialect: type[Provider]) -> None:
        self._keeps_it_alive = self.connect()
        super().__init__(dialect)

    def connect(self) -> sqlite3.Connection:
        return sqlite3.connect("file:/intents?vfs=memdb", uri=True)


class ClaimOutlivesCrash(Hardened):
    def pay(self, order: Order) -> Json:
        self.sql("create table if not exists claims (name text primary key)")
        if not self.sql("insert or ignore into claims values (?) returning name", order.name):
            return {"status": "pending", "detail": "another call is working on this"}
        try:
            return super().pay(order)
        finally:
            self.sql("delete from claims where name = ?", order.name)


class ChallengeAsSuccess(Hardened):
    """It takes whatever is not under way at the provider, and has not failed, for done."""

    def report(self, found: Json) -> Json:
        is_waiting = found.get("next_action") or (found.get("object") == "subscription" and found["status"] != "failed")
        return super().report(found | ({"status": "succeeded"} if is_waiting else {}))


# These pass every written scenario. It takes two faults, each in the right place, to show them.


class RestartsOnSearchError(Forgetting):
    def recover(self, order: Order, intent: Intent) -> Json | None:
        known = self.reconcile(order, intent)
        if known and known.get("detail") == "HTTPError":
            self.forget(order)
            return self.pay(order)
        return known


class RecoversOutsideStorage(Forgetting):
    def recover(self, order: Order, intent: Intent) -> Json | None:
        self.forget(order)
        known = self.reconcile(order, intent)
        row = (order.name, intent.provider_key, json.dumps(intent.payload), json.dumps(intent.report))
        self.sql("insert or ignore into intents values (?, ?, ?, ?)", *row)
        return known and self.record(order, known)
