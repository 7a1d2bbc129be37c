"""An app whose own checkout makes a session or a subscription, in the way that its first argument names.

It stores what the provider says now of the buyer, whatever an event is about. Signatures are tested elsewhere.
"""

import json

from plumbing import FLAW, database, provider, serve

ONCE = {"mode": "payment", "line_items[0][price]": "price_mug", "line_items[0][quantity]": 1}
MONTHLY = ONCE | {"mode": "subscription", "line_items[0][price]": "price_basic"}
SESSIONS = {
    "cards-only": ONCE | {"payment_method_types[0]": "card"},
    "captures": ONCE | {"payment_method_types[0]": "card", "payment_intent_data[capture_method]": "manual"},
    "trial": MONTHLY | {"subscription_data[trial_period_days]": 7},
    "one-buyer": MONTHLY | {"customer": "cus_paylab"},
}


def check_out(asked):
    if FLAW in SESSIONS:
        path, form = "/v1/checkout/sessions", SESSIONS[FLAW] | {"success_url": "http://localhost/done"}
    else:
        path, form = "/v1/subscriptions", {"customer": asked["customer"], "items[0][price]": "price_basic"}
        form |= {"payment_behavior": "default_incomplete"} if FLAW == "incomplete" else {}
    key = None if FLAW == "no-key" else asked["key"]
    made = next(body for status, body in (provider(path, form, key) for _ in range(3)) if status == 200)
    if FLAW == "grants-at-once":
        with database() as db:
            db.execute("replace into paid values (?, ?, 1500)", [made["latest_invoice"], made["customer"]])
    return 200, ""


def sync(told):
    if told["object"] == "checkout.session" and told["payment_intent"]:
        if FLAW == "captures":
            provider(f"/v1/payment_intents/{told['payment_intent']}/capture", {"expand[0]": "customer"}, told["id"])
        with database() as db:
            db.execute("insert or ignore into paid values (?, ?, ?)", [told["id"], told["id"], told["amount_total"]])
    elif buyer := told.get("customer"):
        with database() as db:
            for each in provider(f"/v1/subscriptions?status=all&customer={buyer}")[1]["data"]:
                end = each["items"]["data"][0]["current_period_end"]
                db.execute("replace into plans values (?, ?, ?)", [each["id"], each["status"], end])
            for each in provider(f"/v1/invoices?status=paid&customer={buyer}")[1]["data"]:
                db.execute("insert or ignore into paid values (?, ?, ?)", [each["id"], buyer, each["amount_paid"]])


def handle(path, body, headers):
    if path == "/checkout":
        return check_out(json.loads(body))
    sync(json.loads(body)["data"]["object"])
    return 200, ""


with database() as db:
    db.execute("create table if not exists plans (id primary key, status, period_end)")
    db.execute("create table if not exists paid (id primary key, owner, amount)")
serve(handle)
