"""A synthetic adapter for `paylab sequence`: python3 adapter.py DATABASE

It holds a small webhook handler of its own, so a pass tests paylab and certifies nothing. In your adapter, `deliver`
posts to your app and `snapshot` queries your app's storage. It needs only the standard library of Python 3.10.
"""

import hmac
import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from typing import Any

Json = dict[str, Any]

TOLERANCE_S = 300
SCHEMA = (
    "create table lab_run (id text)",
    "create table processed (change text primary key, order_id text)",
    "create table orders (id text primary key, status text)",
    "create table entitlements (order_id text, active integer)",
    "create table credits (order_id text, amount integer)",
    "create table refunds (order_id text, amount integer)",
    "create table payout_outbox (order_id text, status text)",
)
QUERIES = {
    "status": "select status from orders where id = :order",
    "entitlements": "select count(*) from entitlements where order_id = :order and active",
    "credited": "select coalesce(sum(amount), 0) from credits where order_id = :order",
    "refunded": "select coalesce(sum(amount), 0) from refunds where order_id = :order",
    "deduplicated": "select count(*) from processed where order_id = :order",
    "payout_outbox": "select group_concat(status) from payout_outbox where order_id = :order",
}


class UsedDatabaseError(Exception):
    pass


def claim(db: sqlite3.Connection) -> None:
    """An earlier run's rows would make every event look like a duplicate. They are refused, and never deleted."""
    run = os.environ.get("PAYLAB_RUN_ID", "")
    tables = {name for (name,) in db.execute("select name from sqlite_master")}
    if not tables:
        for statement in SCHEMA:
            db.execute(statement)
        db.execute("insert into lab_run values (?)", [run])
    elif "lab_run" not in tables or db.execute("select id from lab_run").fetchall() != [(run,)]:
        raise UsedDatabaseError("it was used before")


def is_genuine(body: str, headers: dict[str, str]) -> bool:
    secret = os.environ.get("PAYLAB_WEBHOOK_SECRET", "")
    parts = [part.partition("=") for part in headers.get("Stripe-Signature", "").split(",")]
    timestamp = next((value for name, _, value in parts if name == "t"), "")
    if not (secret and timestamp.isdecimal() and abs(time.time() - float(timestamp)) <= TOLERANCE_S):
        return False
    expected = hmac.digest(secret.encode(), f"{timestamp}.{body}".encode(), "sha256").hex().encode()
    return any(name == "v1" and hmac.compare_digest(value.encode(), expected) for name, _, value in parts)


def deliver(db: sqlite3.Connection, request: Json) -> Json:
    if not is_genuine(request["body"], request["headers"]):
        return {"status": 400}
    event = json.loads(request["body"])
    thing = event["data"]["object"]
    order = thing["metadata"]["order_id"]
    # By the change and not by the event, since two event ids can tell of one change.
    if db.execute("insert or ignore into processed values (?, ?)", [f"{event['type']} {thing['id']}", order]).rowcount:
        if event["type"] == "payment_intent.succeeded":
            db.execute("insert into credits values (?, ?)", [order, thing["amount"]])
            db.execute("insert into entitlements values (?, 1)", [order])
            db.execute("insert into payout_outbox values (?, 'queued')", [order])
        elif event["type"] == "refund.created":
            db.execute("insert into refunds values (?, ?)", [order, thing["amount"]])
        update_order(db, order)
    return {"status": 200}


def update_order(db: sqlite3.Connection, order: str) -> None:
    """The refund takes precedence, whichever event came first."""
    credited, refunded = (read(db, field, order) for field in ("credited", "refunded"))
    status = "refunded" if refunded and refunded >= credited else "paid" if credited else "failed"
    db.execute("insert or replace into orders values (?, ?)", [order, status])
    if status == "refunded":
        db.execute("update entitlements set active = 0 where order_id = ?", [order])
        db.execute("update payout_outbox set status = 'cancelled' where order_id = ?", [order])


def read(db: sqlite3.Connection, field: str, order: str) -> Any:
    row = db.execute(QUERIES[field], {"order": order}).fetchone()
    return row[0] if row else None


def snapshot(db: sqlite3.Connection, request: Json) -> Json:
    state = {field: read(db, field, request["order"]) for field in QUERIES}
    # This handler commits before it answers. One with a queue must ask its queue here.
    return {"settled": True, "state": state, "queries": QUERIES, "synthetic": True}


def main() -> int:
    if len(sys.argv) != 2:
        print(json.dumps({"refused": "usage: adapter.py DATABASE"}))
        return 2
    request = json.load(sys.stdin)
    try:
        with closing(sqlite3.connect(sys.argv[1], isolation_level=None)) as db, db:
            db.execute("begin immediate")
            claim(db)
            answer = {"deliver": deliver, "snapshot": snapshot}[request["op"]](db, request)
    except (UsedDatabaseError, sqlite3.DatabaseError) as error:
        print(json.dumps({"refused": f"{sys.argv[1]} cannot be the database: {error}. Name a new file."}))
        return 2
    print(json.dumps(answer))
    return 0


if __name__ == "__main__":
    sys.exit(main())
