"""Shops with one planted flaw each. reference.yaml says which scenario catches which."""

import logging
import time
from contextlib import closing
from dataclasses import replace
from typing import ClassVar

from werkzeug.datastructures import Headers

from paylab_shop import signatures
from paylab_shop.shop import Change, Db, Json, Shop
from paylab_shop.sound import Fetching, Queued

_BATCH_DELAY_S = 0.5


class NoDuplicateCheck(Shop):
    def claim(self, db: Db, change: Change) -> bool:
        return True


class DuplicatesInMemory(Shop):
    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def claim(self, db: Db, change: Change) -> bool:
        return self.identity(change) not in self._seen

    def book(self, db: Db, change: Change) -> None:
        super().book(db, change)
        self._seen.add(self.identity(change))


class DuplicatesByEventId(Shop):
    def identity(self, change: Change) -> str:
        return change.event


class OneRefundPerPayment(Shop):
    def identity(self, change: Change) -> str:
        return f"{change.kind} {change.payment}"


class OneOutcomePerPayment(Shop):
    def identity(self, change: Change) -> str:
        return f"outcome {change.payment}" if change.kind in ("paid", "failed") else super().identity(change)


class CountsSiblings(Shop):
    listens_to: ClassVar = Shop.listens_to | {"charge.refunded": "refunded"}


class CheckThenAct(Shop):
    def handle(self, event: Json) -> None:
        (change,) = self.changes(event)
        with closing(self.connect()) as db:
            is_new = not db.execute("select 1 from applied where change = ?", [self.identity(change)]).fetchone()
        if is_new:
            with self.transaction() as db:
                self.claim(db, change)
                self.book(db, change)


class RacesCheckout(Shop):
    """It stores the order only after the provider's answer, and ignores a payment that it does not know."""

    def check_out(self, amount: int, currency: str) -> Json:
        payment = self.pay(amount, currency, {})
        with self.transaction() as db:
            (order,) = db.execute("select 'shop-' || (count(*) + 1) from orders").fetchone()
            db.execute("insert into orders (id, payment, status) values (?, ?, 'pending')", [order, payment])
        return {"order": {"id": order}, "payment": payment}

    def book(self, db: Db, change: Change) -> None:
        if db.execute("select 1 from orders where payment = ?", [change.payment]).fetchone():
            super().book(db, change)


class LastEventWins(Shop):
    def status(self, db: Db, change: Change) -> str:
        return change.kind if change.kind in ("pending", "failed", "paid") else super().status(db, change)


class OrdersByTimestamp(LastEventWins):
    """An event from an earlier second is kept from overwriting. One from the same second is not."""

    def status(self, db: Db, change: Change) -> str:
        newer = "select 1 from orders where payment = ? and as_of > ?"
        is_late = db.execute(newer, [change.payment, change.created]).fetchone()
        db.execute("update orders set as_of = max(as_of, ?) where payment = ?", [change.created, change.payment])
        return Shop.status(self, db, change) if is_late else super().status(db, change)


class AlwaysAcknowledges(Fetching):
    def handle(self, event: Json) -> None:
        try:
            super().handle(event)
        except Exception:
            logging.exception("The event could not be handled")


class MarksBeforeApplying(Shop):
    def handle(self, event: Json) -> None:
        (change,) = self.changes(event)
        with self.transaction() as db:
            is_new = self.claim(db, change)
        if is_new:
            with self.transaction() as db:
                self.book(db, change)


class QueueClearedAtStart(Queued):
    def recover(self) -> None:
        with self.transaction() as db:
            db.execute("delete from jobs")

    def run(self, job: int, event: Json) -> None:
        if event["type"] == "payment_intent.succeeded":
            time.sleep(_BATCH_DELAY_S)
        super().run(job, event)


class DropsTakenJobs(Queued):
    def recover(self) -> None:
        with self.transaction() as db:
            db.execute("delete from jobs where taken")

    def run(self, job: int, event: Json) -> None:
        with self.transaction() as db:
            db.execute("update jobs set taken = 1 where id = ?", [job])
        super().run(job, event)


class RunningTotal(Shop):
    """It takes a charge's `amount_refunded` for the amount of the latest refund."""

    listens_to: ClassVar = {
        **{name: kind for name, kind in Shop.listens_to.items() if name != "refund.created"},
        "charge.refunded": "refunded",
    }

    def change(self, kind: str, thing: Json, event: Json) -> Change:
        change = super().change(kind, thing, event)
        if kind != "refunded":
            return change
        return replace(change, credit=-thing["amount_refunded"], subject=f"{thing['id']} {thing['amount_refunded']}")


class IgnoresFailedRefund(Shop):
    listens_to: ClassVar = {name: kind for name, kind in Shop.listens_to.items() if name != "refund.failed"}


class GrantsWhileProcessing(Shop):
    listens_to: ClassVar = Shop.listens_to | {"payment_intent.processing": "paid"}


class NoSignatureCheck(Shop):
    def is_genuine(self, body: bytes, headers: Headers) -> bool:
        return "Stripe-Signature" in headers


class UnsignedPasses(Shop):
    def is_genuine(self, body: bytes, headers: Headers) -> bool:
        return "Stripe-Signature" not in headers or super().is_genuine(body, headers)


class NoTimestampCheck(Shop):
    def is_genuine(self, body: bytes, headers: Headers) -> bool:
        timestamp, offered = signatures.stripe_parts(headers.get("Stripe-Signature", ""))
        return signatures.stripe_matches(self.secret, timestamp, body, offered)


class OneSignatureOnly(Shop):
    def is_genuine(self, body: bytes, headers: Headers) -> bool:
        timestamp, offered = signatures.stripe_parts(headers.get("Stripe-Signature", ""))
        return signatures.is_recent(timestamp) and signatures.stripe_matches(self.secret, timestamp, body, offered[-1:])


class Seeded(NoDuplicateCheck, LastEventWins, NoTimestampCheck):
    """The three commonest flaws at once."""


class ParksEarlyRefunds(Shop):
    """A refund that comes before its payment waits in memory. It takes both a reordering and a restart to lose it."""

    def __init__(self) -> None:
        super().__init__()
        self._parked: list[Change] = []

    def apply(self, db: Db, changes: list[Change]) -> None:
        (change,) = changes
        if change.kind == "refunded" and not self.is_paid(db, change.payment):
            self._parked.append(change)
        else:
            super().apply(db, [change, *(each for each in self._parked if each.payment == change.payment)])
