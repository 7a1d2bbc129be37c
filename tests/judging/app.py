"""An app whose two orders cost USD 10.00 each, unless its price is `any`. It books each payment and refund once."""

import hmac
import json
import os
import threading
import time

from plumbing import FLAW, database, provider, serve

DECIMALS = {"jpy": 0, "kwd": 3}
last_of_type = {}


def is_genuine(body, headers):
    parts = [part.partition("=") for part in headers.get("Stripe-Signature", "t=0").split(",")]
    stamp, text = parts[0][2], body.decode().encode("ascii", "replace") if FLAW == "ascii-body" else body
    expected = hmac.digest(os.environ["SECRET"].encode(), f"{stamp}.".encode() + text, "sha256").hex()
    return ("v1", "=", expected) in parts and time.time() - int(stamp) < 300


def major_units(amount, currency):
    if FLAW == "whole-units":
        return amount // 100
    return amount / 10 ** (2 if FLAW == "always-cents" else DECIMALS.get(currency, 2))


def book(db, name, order, amount, currency):
    db.execute("insert or ignore into entries values (?, ?, ?)", [name, order, major_units(amount, currency)])
    (net,) = db.execute("select round(sum(amount), 3) from entries where order_id = ?", [order]).fetchone()
    is_refunded = amount < 0 if FLAW == "any-refund-ends-order" else net <= 0
    db.execute("update orders set status = ? where id = ?", ["refunded" if is_refunded else "paid", order])


def paid(db, event, payment):
    order, money = payment["metadata"]["order_id"], (payment["amount_received"], payment["currency"])
    if FLAW == "oldest-open-order":
        (order,) = db.execute("select min(id) from orders where status = 'open'").fetchone()
    is_wrong = os.environ.get("PRICE") != "any" and money != (1000, "usd") and FLAW != "any-payment-pays"
    if is_wrong or (FLAW == "dollars-only" and money[1] != "usd"):
        db.execute("update orders set status = 'review' where id = ?", [order])
        return
    book(db, payment["id"], order, *money)


def book_again():
    with database() as db:
        book(db, "again", "order-1", 1000, "usd")


def refunded(db, event, charge):
    """The charge has a running total, so one refund is the step from the total before."""
    before = event["data"]["previous_attributes"]["amount_refunded"]
    order, name, amount = charge["metadata"]["order_id"], f"{charge['id']} {before}", charge["amount_refunded"] - before
    if FLAW == "refunds-latest-order":
        (order,) = db.execute("select order_id from entries where amount > 0 order by rowid desc").fetchone()
    if FLAW == "pays-refund-out" and not before:
        provider("/v1/refunds", {"charge": charge["id"], "amount": amount}, name)
    if FLAW == "knows-last-event-only":
        name = None
    book(db, name, order, -amount, charge["currency"])


def failed(db, event, payment):
    db.execute(
        "update orders set status = 'failed' where id = ? and status = 'open'", [payment["metadata"]["order_id"]]
    )


HANDLERS = {"payment_intent.succeeded": paid, "charge.refunded": refunded, "payment_intent.payment_failed": failed}


def check_out(asked):
    amount = int(float(asked["price"]) * 100) if FLAW == "float-checkout" else round(float(asked["price"]) * 100)
    provider("/v1/payment_intents", {"amount": amount, "currency": "usd", "metadata[order_id]": asked["order"]})
    return 200, "{}"


def is_stale(event):
    """For the flaw that orders events by `created`, and drops the later of two in one second."""
    is_tie = event["created"] <= last_of_type.get("created", 0)
    last_of_type["created"] = event["created"]
    return is_tie


def handle(path, body, headers):
    event = json.loads(body)
    if path == "/checkout":
        return check_out(event)
    handler = None if FLAW == "other-events" else HANDLERS.get(event["type"])
    if not (is_genuine(body, headers) or (handler and f"unsigned-{handler.__name__}" == FLAW)):
        return 400, "bad signature"
    if event["created"] > time.time():
        return 400, "this event has not happened yet"
    if FLAW == "old-sdk" and event["api_version"] != "2024-06-20":
        return 400, f"Received event with API version {event['api_version']}, but this SDK expects 2024-06-20"
    if FLAW == "crashes-on-refund" and handler is refunded:
        return 500, "no such column: refunded_at"
    if FLAW.endswith("-large") and event["data"]["object"]["amount"] > 2**24:
        return (500, "overflow") if FLAW == "crashes-on-large" else (200, "")
    is_repeat = last_of_type.get(event["type"]) == event["id"]
    if is_repeat and FLAW == "books-again-later":
        threading.Timer(0.5, book_again).start()
    if handler and not (is_repeat or (FLAW == "drops-ties" and is_stale(event))):
        with database() as db:
            handler(db, event, event["data"]["object"])
        last_of_type[event["type"]] = event["id"]
    if FLAW == "declines-other-types":
        return (200, "") if handler else (400, "")
    return (int(FLAW[-3:]), "") if FLAW.startswith("never-acknowledges") and handler else (200, "")


with database() as db:
    db.execute("create table if not exists orders (id primary key, status)")
    db.execute("create table if not exists entries (name unique, order_id, amount)")
    db.execute("insert or ignore into orders values ('order-1', 'open'), ('order-2', 'open')")
serve(handle)
