"""A webhook app on PostgreSQL: python app.py migrate | sound | check-then-act

`check-then-act` is flawed on purpose. It passes every duplicate that arrives alone.
"""

import hmac
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import psycopg

TOLERANCE_S = 300
SCHEMA = """
create table payments (id text primary key);
create table credits (order_id text not null, amount integer not null);
"""


def sound(db: psycopg.Connection[Any], payment: dict[str, Any]) -> None:
    if db.execute("insert into payments values (%s) on conflict do nothing", [payment["id"]]).rowcount:
        credit(db, payment)


def check_then_act(db: psycopg.Connection[Any], payment: dict[str, Any]) -> None:
    if not db.execute("select from payments where id = %s", [payment["id"]]).rowcount:
        credit(db, payment)
        db.execute("insert into payments values (%s) on conflict do nothing", [payment["id"]])


def credit(db: psycopg.Connection[Any], payment: dict[str, Any]) -> None:
    db.execute("insert into credits values (%s, %s)", [payment["metadata"]["order_id"], payment["amount"]])


def is_genuine(body: bytes, header: str) -> bool:
    parts = [part.partition("=") for part in header.split(",")]
    timestamp = next((value for name, _, value in parts if name == "t"), "")
    if not (timestamp.isdecimal() and abs(time.time() - float(timestamp)) <= TOLERANCE_S):
        return False
    expected = hmac.digest(os.environ["WEBHOOK_SECRET"].encode(), f"{timestamp}.".encode() + body, "sha256").hex()
    return any(name == "v1" and hmac.compare_digest(value.encode(), expected.encode()) for name, _, value in parts)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer(200)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not is_genuine(body, self.headers.get("Stripe-Signature", "")):
            self.answer(400)
            return
        event = json.loads(body)
        if event["type"] == "payment_intent.succeeded":
            with psycopg.connect(os.environ["DATABASE_URL"]) as db:
                {"sound": sound, "check-then-act": check_then_act}[sys.argv[1]](db, event["data"]["object"])
        self.answer(200)

    def answer(self, status: int) -> None:
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


if sys.argv[1] == "migrate":
    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        connection.execute(SCHEMA)
else:
    ThreadingHTTPServer((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
