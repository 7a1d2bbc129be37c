"""A shop with no dependencies: python app.py [setup | FLAW]

On each event it fetches the payment, and stores what the provider says of it. The flaws show on a repeated event:
`credits-again` adds to the order, and `charges-again` charges the card.
"""

import hmac
import json
import os
import sqlite3
import sys
import threading
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode, urlsplit

TOLERANCE_S = 300
ONE_EVENT_AT_A_TIME = threading.Lock()


def connect():
    return closing(sqlite3.connect(os.environ["DB"], timeout=30))


def ask_provider(path, form=None, key=None):
    headers = {"Authorization": f"Bearer {os.environ['KEY']}", "Content-Type": "application/x-www-form-urlencoded"}
    headers |= {"Idempotency-Key": key} if key else {}
    with closing(HTTPConnection(urlsplit(os.environ["URL"]).netloc, timeout=30)) as provider:
        provider.request("POST" if form else "GET", path, form and urlencode(form), headers)
        answer = provider.getresponse()
        if answer.status != 200:
            raise HTTPException(answer.status)
        return json.load(answer)


def check_out(request):
    form = {"amount": request["amount"], "currency": request["currency"], "metadata[order]": request["order"]}
    form |= {"payment_method": request["card"], "confirm": "true"}
    return {"order": request["order"], "payment": ask_provider("/v1/payment_intents", form, request["key"])["id"]}


def apply(db, event):
    thing = event["data"]["object"]
    payment = ask_provider(f"/v1/payment_intents/{thing.get('payment_intent') or thing['id']}?expand[]=latest_charge")
    if not (order := payment["metadata"].get("order")):
        return
    paid, refunded = payment["amount_received"], (payment["latest_charge"] or {}).get("amount_refunded", 0)
    is_new = db.execute("insert or ignore into seen values (?)", [event["id"]]).rowcount
    if not is_new and event["type"] == "payment_intent.succeeded":
        if "credits-again" in sys.argv:
            db.execute("insert into gifts values (?, ?)", [order, paid])
        if "charges-again" in sys.argv:
            again = {"amount": paid, "currency": payment["currency"], "payment_method": "pm_card_visa"}
            ask_provider("/v1/payment_intents", again | {"confirm": "true"})
    status = "unpaid" if not paid else "refunded" if refunded == paid else "paid"
    charge = (payment["latest_charge"] or {}).get("id")
    row = [order, status, payment["amount"], paid, refunded, payment["currency"], payment["id"], charge]
    db.execute("insert or replace into orders values (?, ?, ?, ?, ?, ?, ?, ?)", row)


def is_genuine(body, header):
    parts = [part.partition("=") for part in header.split(",")]
    stamp = next((value for name, _, value in parts if name == "t"), "")
    expected = hmac.digest(os.environ["SECRET"].encode(), f"{stamp}.".encode() + body, "sha256").hex()
    return ("v1", "=", expected) in parts and abs(time.time() - int(stamp)) <= TOLERANCE_S


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            if self.path == "/checkout":
                return self.answer(200, check_out(json.loads(body)))
            if not is_genuine(body, self.headers.get("Stripe-Signature", "")):
                return self.answer(400)
            with ONE_EVENT_AT_A_TIME, connect() as db, db:
                apply(db, json.loads(body))
        except (OSError, HTTPException, ValueError, sqlite3.Error):
            return self.answer(500)
        return self.answer(200)

    def answer(self, status, document=None):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """A caller that hangs up is part of the scenarios."""


if "setup" in sys.argv:
    with connect() as db:
        db.execute("create table orders (id primary key, status, amount, paid, refunded, currency, payment, charge)")
        db.execute("create table seen (id primary key)")
        db.execute("create table gifts (order_id, amount)")
else:
    Server((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
