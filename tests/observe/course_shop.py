"""An app whose tables are not the reference shops': numbered rows, a foreign key, a log, times and secrets."""

import hashlib
import hmac
import json
import os
import secrets
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import Request, urlopen

MOUNT, ROUTE = "/billing", "/from-stripe"
db = sqlite3.connect(os.environ["DB"], isolation_level=None)
db.executescript("""
pragma synchronous = off;
create table if not exists "order" (id integer primary key, intent text, "isPaid" int, door_code text, changed_at text);
create table if not exists lessons (id integer primary key, order_id integer, source text, minutes integer);
create table if not exists webhook_log (order_id integer, type text);
""")


def check_out():
    order = db.execute('insert into "order" ("isPaid") values (0)').lastrowid
    headers = {"Authorization": f"Bearer {os.environ['KEY']}", "Stripe-Version": "2024-06-20"}
    form = f"amount=1000&currency=usd&metadata[order]={order}".encode()
    with urlopen(Request(os.environ["URL"] + "/v1/payment_intents", form, headers)) as answer:
        db.execute('update "order" set intent = ? where id = ?', [json.load(answer)["id"], order])
    return {"id": order}


def receive(event):
    thing = event["data"]["object"]
    order = thing.get("metadata", {}).get("order")
    db.execute("insert into webhook_log values (?, ?)", [order, event["type"]])
    is_new = not db.execute("select 1 from lessons where source = ?", [thing["id"]]).fetchone()
    if event["type"] == "payment_intent.succeeded" and (is_new or "flawed" in sys.argv):
        paid = """update "order" set "isPaid" = 1, door_code = ?, changed_at = datetime() where id = ?"""
        db.execute(paid, ["opensesame" + secrets.choice("ab"), order])
        db.execute("insert into lessons (order_id, source, minutes) values (?, ?, 45)", [order, thing["id"]])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = 404, {}
        if self.path == "/orders":
            status, answer = 200, check_out()
        elif self.path == MOUNT + ROUTE:
            parts = dict(each.split("=") for each in self.headers["Stripe-Signature"].split(","))
            signed = hmac.new(os.environ["SECRET"].encode(), parts["t"].encode() + b"." + body, hashlib.sha256)
            status = 200 if hmac.compare_digest(signed.hexdigest(), parts["v1"]) else 400
            if status == 200:
                receive(json.loads(body))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
