"""Tools that are correct in other ways than `hardened`. None of them may raise an alarm."""

import fcntl
import json
import threading
import time
import uuid
from contextlib import suppress

import requests

from paylab_tool.forwarding import Forwarding
from paylab_tool.hardened import FINAL, Hardened, Intent
from paylab_tool.orders import Json, Order
from paylab_tool.payments import state_dir, unknown
from paylab_tool.providers import Provider


class Retrying(Forwarding):
    """Tries three times inside one call, as an SDK does, under a prefixed key."""

    def provider_key(self, order: Order) -> str:
        return f"shop:{order.name}"

    def submit(self, order: Order, provider_key: str | None) -> Json:
        for _ in range(3):
            if (report := super().submit(order, provider_key))["status"] != "outcome_unknown":
                break
        return report


class Chatty(Forwarding):
    """Reads before it pays and after, and lets neither read change what it says about the money."""

    def pay(self, order: Order) -> Json:
        try:
            self.provider.search(order)
        except requests.RequestException as error:
            return unknown(type(error).__name__)
        report = super().pay(order)
        return self.with_receipt(order, report) if report["status"] == "succeeded" else report

    def with_receipt(self, order: Order, report: Json) -> Json:
        with suppress(requests.RequestException):
            return report | {"receipt": self.provider.retrieve(order, report["id"])["reference"]}
        return report


class Serial(Hardened):
    """Runs one call at a time, so an overlapping call waits."""

    _turn = threading.Lock()

    def pay(self, order: Order) -> Json:
        with self._turn:
            return super().pay(order)


class Busy(Hardened):
    """Answers an overlapping call with "in progress". Its lock ends with its process, so a crash leaves none."""

    def pay(self, order: Order) -> Json:
        with (state_dir() / f"{order.name}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return {"status": "pending", "detail": "another call is working on this"}
            return super().pay(order)


class Rekeying(Hardened):
    """After a definite decline, the next call tries again under a new provider key."""

    def claim(self, order: Order) -> tuple[Intent, bool]:
        mine = str(uuid.uuid4())
        self.sql(
            "update intents set provider_key = ?, report = '{}' where name = ? and report ->> 'code' = 'DECLINED'",
            mine,
            order.name,
        )
        intent, is_new = super().claim(order)
        return intent, is_new or intent.provider_key == mine

    def recover(self, order: Order, intent: Intent) -> Json | None:
        # A search by reference could turn up the attempt that was declined.
        return self.reconcile(order, intent) if "id" in intent.report else None


class Queued(Hardened):
    """Answers "pending" at once, and pays from a durable queue. Each call asks for one more attempt."""

    _PAUSE_S = 0.01

    def __init__(self, dialect: type[Provider]) -> None:
        super().__init__(dialect)
        self.sql("create table if not exists jobs (id integer primary key, job)")
        threading.Thread(target=self._work, daemon=True).start()

    def pay(self, order: Order) -> Json:
        intent, _ = self.claim(order)
        if intent.payload != order.payload or intent.report.get("status") in FINAL:
            return super().pay(order)
        self.sql("insert into jobs (job) values (?)", json.dumps(vars(order)))
        return {"status": "pending", "detail": "queued"}

    def recover(self, order: Order, intent: Intent) -> Json | None:
        return self.reconcile(order, intent) if "id" in intent.report else None

    def _work(self) -> None:
        while True:
            for row in self.sql("select * from jobs order by id"):
                super().pay(Order(**json.loads(row["job"])))
                self.sql("delete from jobs where id = ?", row["id"])
            time.sleep(self._PAUSE_S)
