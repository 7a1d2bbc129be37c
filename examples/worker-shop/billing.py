"""What the web process, the worker and the reconciliation job share. `FLAW` plants one bug; see paylab.yaml."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import redis
import requests

FLAW = os.environ.get("FLAW", "")
TABLES = """
pragma journal_mode = wal;
create table users (id integer primary key, email text unique, credits integer default 0);
create table orders (
    id integer primary key, user_id integer, session text, payment text,
    paid integer default 0, refunded integer default 0
);
create table outbox (id integer primary key, order_id integer, kind text);
"""
queue = redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(os.environ["DATABASE"], timeout=10, isolation_level=None)) as db, db:
        db.row_factory = sqlite3.Row
        db.execute("begin immediate")
        yield db


def stripe(method: str, path: str, key: str | None = None, **fields: Any) -> Any:
    headers = {"Authorization": f"Bearer {os.environ['STRIPE_KEY']}"} | ({"Idempotency-Key": key} if key else {})
    sent = {"params" if method == "GET" else "data": fields}
    answer = requests.request(method, f"{os.environ['STRIPE_URL']}/v1/{path}", headers=headers, timeout=10, **sent)
    answer.raise_for_status()
    return answer.json()


def synchronize(order_id: int) -> bool:
    """Bring an order up to date with Stripe, and say whether it is paid. It may be called any number of times."""
    # The lock is held over the fetch, so that an older answer cannot overwrite a newer one.
    with transaction() as db:
        order = db.execute("select * from orders where id = ? and session is not null", [order_id]).fetchone()
        if not order:
            return False
        expand = {"expand[]": "payment_intent.latest_charge"}
        payment = stripe("GET", f"checkout/sessions/{order['session']}", **expand)["payment_intent"]
        if not payment or payment["status"] != "succeeded":
            return False
        paid, refunded = payment["amount_received"], payment["latest_charge"]["amount_refunded"]
        db.execute(
            "update orders set payment = ?, paid = ?, refunded = ? where id = ?",
            [payment["id"], paid, refunded, order_id],
        )
        granted = 0 if FLAW == "credits-with-receipt" else paid - order["paid"]
        credit(db, order["user_id"], granted - (refunded - order["refunded"]))
        if not order["paid"]:
            db.executemany(
                "insert into outbox (order_id, kind) values (?, ?)", [(order_id, "receipt"), (order_id, "ship")]
            )
    return True


def credit(db: sqlite3.Connection, user_id: int, amount: int) -> None:
    db.execute("update users set credits = credits + ? where id = ?", [amount, user_id])


if __name__ == "__main__":
    with closing(sqlite3.connect(os.environ["DATABASE"])) as new:
        new.executescript(TABLES)
