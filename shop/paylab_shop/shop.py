"""The shop that the others vary: each event is applied once, in one transaction, in whatever order it comes."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import requests
from werkzeug.datastructures import Headers

from paylab_shop import signatures

Json = dict[str, Any]
Db = sqlite3.Connection

_LOCK_TIMEOUT_S = 20
_PROVIDER_TIMEOUT_S = 20
# Credits are booked to the payment, since a refund does not name its order and may come first.
_SCHEMA = """
pragma journal_mode = wal;
begin;
create table if not exists orders (id text primary key, payment text unique, status text, as_of integer default 0);
create table if not exists credits (payment text, kind text, amount integer);
create table if not exists applied (change text primary key);
create table if not exists jobs (id integer primary key, event text, taken integer default 0);
commit;
"""


class TooEarlyError(Exception):
    """The event cannot be applied yet, so the provider should send it again."""


@dataclass(frozen=True)
class Change:
    """What an event tells of. Several events may tell of one change."""

    kind: str
    # The payment's or the refund's id.
    subject: str
    payment: str
    order: str | None
    credit: int
    event: str = ""
    created: int = 0


class Shop:
    listens_to: ClassVar[dict[str, str]] = {
        "payment_intent.created": "pending",
        "payment_intent.payment_failed": "failed",
        "payment_intent.succeeded": "paid",
        "refund.created": "refunded",
        "refund.failed": "refund_failed",
    }

    def __init__(self) -> None:
        self.secret = os.environ.get("WEBHOOK_SECRET", "")
        self._path = Path(os.environ.get("STATE_DIR", "."), "shop.db")
        # Kept open, so that the write-ahead log is not made anew for each request.
        self._anchor = self.connect()
        self._anchor.executescript(_SCHEMA)

    def receive(self, body: bytes, headers: Headers) -> int:
        if not self.is_genuine(body, headers):
            return 400
        event = json.loads(body)
        if event["type"] in self.listens_to:
            self.handle(event)
        return 200

    def is_genuine(self, body: bytes, headers: Headers) -> bool:
        timestamp, offered = signatures.stripe_parts(headers.get("Stripe-Signature", ""))
        is_signed = bool(self.secret) and signatures.stripe_matches(self.secret, timestamp, body, offered)
        return is_signed and signatures.is_recent(timestamp)

    def handle(self, event: Json) -> None:
        changes = self.changes(event)
        with self.transaction() as db:
            self.apply(db, changes)

    def changes(self, event: Json) -> list[Change]:
        return [self.change(self.listens_to[event["type"]], event["data"]["object"], event)]

    def change(self, kind: str, thing: Json, event: Json) -> Change:
        payment = thing.get("payment_intent") or thing["id"]
        credit = {"paid": 1, "refunded": -1, "refund_failed": 1}.get(kind, 0) * thing["amount"]
        subject = thing["id"] if thing["object"] == "refund" else payment
        return Change(kind, subject, payment, thing["metadata"].get("order_id"), credit, event["id"], event["created"])

    def apply(self, db: Db, changes: list[Change]) -> None:
        for change in changes:
            if self.claim(db, change):
                self.book(db, change)

    def identity(self, change: Change) -> str:
        return f"{change.kind} {change.subject}"

    def claim(self, db: Db, change: Change) -> bool:
        return db.execute("insert or ignore into applied values (?)", [self.identity(change)]).rowcount == 1

    def book(self, db: Db, change: Change) -> None:
        if change.order:
            db.execute("insert or ignore into orders (id, payment) values (?, ?)", [change.order, change.payment])
        db.execute("insert into credits values (?, ?, ?)", [change.payment, change.kind, change.credit])
        db.execute("update orders set status = ? where payment = ?", [self.status(db, change), change.payment])

    def status(self, db: Db, change: Change) -> str:
        """From all that is known, so that the order of events does not matter."""
        booked = db.execute("select kind, amount from credits where payment = ?", [change.payment]).fetchall()
        kinds = {kind for kind, _ in booked}
        if "paid" in kinds:
            return "paid" if sum(amount for _, amount in booked) > 0 else "refunded"
        return "failed" if "failed" in kinds else "pending"

    def is_paid(self, db: Db, payment: str) -> bool:
        return bool(db.execute("select 1 from credits where payment = ? and kind = 'paid'", [payment]).fetchone())

    def check_out(self, amount: int, currency: str) -> Json:
        """The order is stored first, and named in the payment, so an early event can find it."""
        with self.transaction() as db:
            (order,) = db.execute("select 'shop-' || (count(*) + 1) from orders").fetchone()
            db.execute("insert into orders (id, status) values (?, 'pending')", [order])
        payment = self.pay(amount, currency, {"metadata[order_id]": order})
        with self.transaction() as db:
            db.execute("update orders set payment = ? where id = ?", [payment, order])
            db.execute("update orders set status = ? where id = ?", [self.status_of(db, payment), order])
        return {"order": {"id": order}, "payment": payment}

    def status_of(self, db: Db, payment: str) -> str:
        return self.status(db, Change("pending", payment, payment, None, 0))

    def pay(self, amount: int, currency: str, more: Json) -> str:
        form = {"amount": amount, "currency": currency, "confirm": "true", "payment_method": "pm_card_visa"}
        return str(self.ask_provider("POST", "/v1/payment_intents", data=form | more)["id"])

    def ask_provider(self, method: str, path: str, key: str | None = None, **options: Any) -> Json:
        headers = {"Authorization": f"Bearer {os.environ['PROVIDER_KEY']}"} | ({"Idempotency-Key": key} if key else {})
        with requests.Session() as session:
            session.trust_env = False
            url = os.environ["PROVIDER_URL"] + path
            response = session.request(method, url, headers=headers, timeout=_PROVIDER_TIMEOUT_S, **options)
        response.raise_for_status()
        answer: Json = response.json()
        return answer

    def connect(self) -> Db:
        db = sqlite3.connect(self._path, timeout=_LOCK_TIMEOUT_S, isolation_level=None)
        # The lab kills the process and never the machine.
        db.execute("pragma synchronous = off")
        return db

    @contextmanager
    def transaction(self) -> Iterator[Db]:
        with closing(self.connect()) as db, db:
            db.execute("begin immediate")
            yield db
