"""Shops that are correct in different ways. None may get a violation or an inconclusive."""

import json
import logging
import threading
import time
from contextlib import closing
from typing import ClassVar

from werkzeug.datastructures import Headers

from paylab_shop import signatures
from paylab_shop.shop import Change, Db, Json, Shop, TooEarlyError

_BACK_OFF_S = 0.05


class Fixed(Shop):
    """It hears of each payment twice, from the charge and from the payment intent."""

    listens_to: ClassVar = Shop.listens_to | {"charge.succeeded": "paid", "charge.failed": "failed"}


class Fetching(Shop):
    """An event only says which payment to look at."""

    def changes(self, event: Json) -> list[Change]:
        told = event["data"]["object"]
        payment = self.ask_provider("GET", f"/v1/payment_intents/{told.get('payment_intent') or told['id']}")
        if payment["status"] != "succeeded":
            return [self.change("failed" if payment["last_payment_error"] else "pending", payment, event)]
        changes = [self.change("paid", payment, event)]
        for refund in self.ask_provider("GET", "/v1/refunds", params={"payment_intent": payment["id"]})["data"]:
            kinds = ["refunded", "refund_failed"] if refund["status"] == "failed" else ["refunded"]
            changes += [self.change(kind, refund, event) for kind in kinds]
        return changes


class Queued(Fetching):
    """It answers once a job is committed. It verifies Standard Webhooks."""

    def __init__(self) -> None:
        super().__init__()
        self._wake = threading.Event()
        self.recover()
        threading.Thread(target=self._work, daemon=True).start()

    def is_genuine(self, body: bytes, headers: Headers) -> bool:
        message_id, timestamp, offered = (
            headers.get(f"webhook-{each}", "") for each in ("id", "timestamp", "signature")
        )
        is_signed = bool(self.secret) and signatures.standard_matches(self.secret, message_id, timestamp, body, offered)
        return is_signed and signatures.is_recent(timestamp)

    def handle(self, event: Json) -> None:
        with self.transaction() as db:
            db.execute("insert into jobs (event) values (?)", [json.dumps(event)])
        self._wake.set()

    def recover(self) -> None:
        """Jobs that a crash left behind are simply still there."""

    def run(self, job: int, event: Json) -> None:
        changes = self.changes(event)
        with self.transaction() as db:
            self.apply(db, changes)
            db.execute("delete from jobs where id = ?", [job])

    def _work(self) -> None:
        while True:
            self._wake.clear()
            try:
                with closing(self.connect()) as db:
                    job = db.execute("select id, event from jobs order by id").fetchone()
                if job:
                    self.run(job[0], json.loads(job[1]))
                else:
                    self._wake.wait()
            except Exception:
                logging.exception("A job failed, and will be tried again")
                time.sleep(_BACK_OFF_S)


class Deferring(Shop):
    """It refuses a refund until it has seen the payment, and refuses the types that it does not know."""

    listens_to: ClassVar = {"charge.succeeded": "paid", "refund.created": "refunded", "refund.failed": "refund_failed"}

    def receive(self, body: bytes, headers: Headers) -> int:
        status = super().receive(body, headers)
        return 422 if status == 200 and json.loads(body)["type"] not in self.listens_to else status

    def book(self, db: Db, change: Change) -> None:
        if change.kind != "paid" and not self.is_paid(db, change.payment):
            raise TooEarlyError
        super().book(db, change)
