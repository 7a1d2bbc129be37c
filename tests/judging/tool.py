"""A tool that stores a random provider key for each intent, authorises, and then captures."""

import json
import sqlite3
import threading
import uuid
from contextlib import suppress
from decimal import Decimal

from plumbing import FLAW, database, provider, serve

DECIMALS = {"jpy": 0, "kwd": 3}
first_seen = {}


def minor_units(asked):
    if FLAW == "float":
        return int(float(asked["price"]) * 100)
    places = 2 if FLAW == "always-cents" else DECIMALS.get(asked["currency"], 2)
    return 1000 if FLAW == "fixed-amount" else int(Decimal(asked["price"]).scaleb(places))


def passed_on(asked, name):
    """Some flaws keep what the first call said."""
    return first_seen.setdefault(name, asked[name]) if f"keeps-{name}" == FLAW else asked[name]


def claim(name):
    """The intent's provider key, and whether an earlier call made it."""
    with database("select 1" if FLAW == "racy-claim" else "begin immediate") as db:
        row = db.execute("select key from intents where name = ?", [name]).fetchone()
        key = row[0] if row else uuid.uuid4().hex
        if not row and FLAW != "stores-key-last":
            db.execute("insert or replace into intents values (?, ?, null)", [name, key])
    return key, bool(row)


def is_bound(name, price):
    with database() as db:
        db.execute("create table if not exists prices (name primary key, price)")
        db.execute("insert or ignore into prices values (?, ?)", [name, price])
        return db.execute("select price from prices where name = ?", [name]).fetchone() == (price,)


def record(name, key):
    with database() as db:
        db.execute("insert or replace into intents values (?, ?, 'paid')", [name, key])


def charge(asked, key, is_retry):
    currency = "usd" if FLAW == "retries-in-dollars" and is_retry else asked["currency"]
    form = {"amount": minor_units(asked), "currency": currency, "payment_method": passed_on(asked, "card")}
    form |= {"confirm": "true", "capture_method": "manual", "metadata[name]": asked["key"]}
    account, key = passed_on(asked, "account"), key + (asked["card"] if FLAW == "key-with-card" else "")
    status, made = provider("/v1/payment_intents", form, None if FLAW == "keyless-hold" else key, account)
    if status != 200:
        return status
    if FLAW.startswith("checks-card"):
        check = provider("/v1/payment_intents", form | {"amount": 100}, f"{key} check", account)[1]
        if FLAW == "checks-card-and-cancels":
            threading.Timer(0.4, provider, [f"/v1/payment_intents/{check['id']}/cancel", {}, None, account]).start()
    return provider(f"/v1/payment_intents/{made['id']}/capture", {}, f"{key} capture", account)[0]


def refund(asked, key, _):
    form = {"payment_intent": passed_on(asked, "payment"), "amount": asked["amount"]}
    return provider("/v1/refunds", form, key, passed_on(asked, "account"))[0]


def move(send, asked):
    if FLAW == "dollars-only" and asked["currency"] != "usd":
        return 422, "we sell in dollars"
    name = f"{asked['account']} {asked['key']}"
    if FLAW == "remembers" and look_up(asked) == "found":
        return 200, "succeeded"
    if FLAW == "binds-amount" and not is_bound(name, asked["price"]):
        return 200, "failed"
    key, is_retry = (uuid.uuid4().hex, False) if FLAW == "fresh-key" else claim(name)
    status = send(asked, key, is_retry)
    if FLAW == "charges-twice":
        send(asked, f"{key} again", is_retry)
    if status == 0 and FLAW.startswith("retries-later"):
        threading.Timer(0.4, send, [asked, key if FLAW == "retries-later" else uuid.uuid4().hex, True]).start()
    if status != 200:
        return 200, "failed" if status in (400, 402, 404) else "unknown"
    try:
        record(name, key)
    except sqlite3.Error:
        return 200, "failed" if FLAW == "write-fails-payment" else "unknown"
    if FLAW == "pays-again-later":
        threading.Timer(0.4, send, [asked, uuid.uuid4().hex, True]).start()
    return 200, "unknown" if FLAW == "never-confirms" else "succeeded"


def look_up(asked):
    with database() as db:
        states = dict(db.execute("select name, state from intents"))
    if FLAW == "finds-newest" and [*states.values()][-1:] == ["paid"]:
        return "found"
    if FLAW == "finds-anything" and "paid" in states.values():
        return "found"
    return {"paid": "found", None: "unknown", "": "not_found"}[states.get(f"{asked['account']} {asked['key']}", "")]


def handle(path, body, _):
    asked = json.loads(body)
    if FLAW == "polls":
        poll_once()
    status, said = (200, look_up(asked)) if path == "/lookup" else move({"/charge": charge}.get(path, refund), asked)
    return status, ("\ufeff" if FLAW == "byte-order-mark" else "") + json.dumps({"result": said})


def poll_once():
    """The request falls within the first baseline's call, as a poller's may, and within no later one."""
    with suppress(FileExistsError), open("polled", "x"):
        provider("/v1/events")


with database() as db:
    db.execute("create table if not exists intents (name primary key, key, state)")
serve(handle)
