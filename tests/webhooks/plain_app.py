"""An app unlike the shops: one request at a time, running totals, rows made by `setup`. QUIRK changes one thing."""

import hmac
import json
import os
import sqlite3
import sys
import time
import urllib.request
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

QUIRK = os.environ.get("QUIRK")


def connect():
    return closing(sqlite3.connect(os.environ["DB"]))


def setup():
    with open("setup.count", "a") as count:
        count.write("ran\n")
    with connect() as db, db:
        db.execute("create table orders (id, status, paid default 0, refunded default 0)")
        db.executemany("insert into orders (id, status) values (?, 'pending')", [["order-1"], ["order-2"], ["order-3"]])


def check_out(db):
    request = urllib.request.Request(f"{os.environ['STRIPE_URL']}/v1/payment_intents")
    request.add_header("Authorization", f"Bearer {os.environ['STRIPE_KEY']}")
    (order,) = db.execute("select count(*) + 100 from orders").fetchone()
    db.execute("insert into orders (id, status) values (?, 'pending')", [order])
    with urllib.request.urlopen(request, f"amount=2599&currency=eur&metadata[order_id]={order}".encode()) as answer:
        return {"id": order, "secret": json.load(answer)["client_secret"]}


def apply(db, event):
    charge = event["data"]["object"]
    if event["type"] not in ("charge.succeeded", "charge.refunded") or QUIRK == "stores-nothing":
        return
    values = {"order": charge["metadata"]["order_id"], "paid": charge["amount"], "back": charge["amount_refunded"]}
    own = "where cast(id as text) = :order"
    db.execute(f"update orders set paid = :paid, refunded = max(refunded, :back) {own}", values)
    db.execute(f"update orders set status = iif(refunded = paid, 'refunded', 'paid') {own}", values)
    if QUIRK == "second-row":
        db.execute(f"insert into orders select * from orders {own}", values)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/checkout":
            with connect() as db, db:
                made = check_out(db)
            return self.answer(200, made)
        if "Stripe-Signature" not in self.headers:
            os._exit(1)
        stamp, *offered = (part.partition("=")[2] for part in self.headers["Stripe-Signature"].split(","))
        expected = hmac.digest(os.environ["SECRET"].encode(), f"{stamp}.".encode() + body, "sha256").hex()
        if expected not in offered or time.time() - int(stamp) > 300:
            return self.answer(400)
        with connect() as db, db:
            apply(db, json.loads(body))
        return self.answer(200)

    def answer(self, status, body=None):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if sys.argv[1:] == ["setup"]:
    setup()
else:
    HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
