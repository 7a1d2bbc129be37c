"""The shop that the others vary. It claims each change and books it in one transaction, in whatever order they come."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar

import psycopg
from flask import Flask, request
from stripe_api import Json, is_genuine

Db = psycopg.Connection[Any]


@dataclass(frozen=True)
class Change:
    """What an event tells of. Several events may tell of one change, and then give it the same id."""

    id: str
    kind: str
    payment: str
    credit: int
    order: str | None
    customer: str | None
    event: str

    @classmethod
    def of(cls, kind: str, thing: Json, event: str = "") -> "Change":
        payment = thing.get("payment_intent") or thing["id"]
        return cls(
            id=f"{kind} {payment if kind == 'paid' else thing['id']}",
            kind=kind,
            payment=payment,
            credit=-thing["amount"] if kind == "refunded" else thing["amount"],
            order=thing["metadata"].get("order_id"),
            customer=thing.get("customer"),
            event=event,
        )


def connect() -> Db:
    return psycopg.connect(os.environ["DATABASE_URL"])


class Shop:
    """An error that nothing catches is answered with 500, so the provider sends the event again."""

    listens_to: ClassVar = {
        "payment_intent.succeeded": "paid",
        "refund.created": "refunded",
        "refund.failed": "refund_failed",
    }

    def start(self, app: Flask) -> None:
        app.post("/webhook")(self.receive)

    def receive(self) -> tuple[str, int]:
        if not is_genuine(request.get_data(), request.headers.get("Stripe-Signature", "")):
            return "", 400
        event = request.get_json()
        if kind := self.listens_to.get(event["type"]):
            self.handle(Change.of(kind, event["data"]["object"], event["id"]))
        return "", 200

    def handle(self, change: Change) -> None:
        with self.transaction() as db:
            self.apply(db, change)

    def transaction(self) -> AbstractContextManager[Db]:
        """It commits at the end of the block, and rolls back on an error."""
        return connect()

    def apply(self, db: Db, change: Change) -> None:
        if self.claim(db, change.id):
            self.book(db, change)

    def claim(self, db: Db, name: str) -> bool:
        """A rival waits here until the first claim has committed or rolled back."""
        return db.execute("insert into applied values (%s) on conflict do nothing", [name]).rowcount == 1

    def book(self, db: Db, change: Change) -> None:
        row = [change.id, change.payment, change.order, change.credit]
        db.execute("insert into credits values (%s, %s, %s, %s)", row)

    def is_claimed(self, db: Db, change: Change) -> bool:
        return db.execute("select 1 from applied where change = %s", [change.id]).rowcount > 0

    def is_booked(self, db: Db, change: Change) -> bool:
        return db.execute("select 1 from credits where change = %s", [change.id]).rowcount > 0
