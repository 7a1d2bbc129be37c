"""Sells credits to a signed-in user through Checkout. Its webhook only queues work for worker.py."""

import hmac
import os
import secrets
import time

from billing import FLAW, credit, queue, stripe, synchronize, transaction
from flask import Flask, abort, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

PRICE = 1000
SIGNATURE_TOLERANCE_S = 300
app = Flask(__name__)
app.secret_key = os.environ["COOKIE_SECRET"]


@app.before_request
def check_csrf() -> None:
    if request.method == "POST" and request.endpoint != "webhook" and request.form["csrf"] != session.get("csrf"):
        abort(403)


@app.get("/sign-up")
def sign_up_form() -> ResponseReturnValue:
    session["csrf"] = secrets.token_hex()
    return f'<form method="post"><input type="hidden" name="csrf" value="{session["csrf"]}"><input name="email"></form>'


@app.post("/sign-up")
def sign_up() -> ResponseReturnValue:
    with transaction() as db:
        session["user"] = db.execute("insert into users (email) values (?)", [request.form["email"]]).lastrowid
    return redirect(url_for("account"))


@app.get("/account")
def account() -> ResponseReturnValue:
    return {"id": session.get("user") or abort(401)}


@app.post("/orders")
def create_order() -> ResponseReturnValue:
    with transaction() as db:
        order_id = db.execute("insert into orders (user_id) values (?)", [session["user"]]).lastrowid
    return {"id": order_id}, 201


@app.post("/orders/<int:order_id>/pay")
def pay(order_id: int) -> ResponseReturnValue:
    fields = {
        "mode": "payment",
        "line_items[0][quantity]": 1,
        "line_items[0][price_data][currency]": "usd",
        "line_items[0][price_data][unit_amount]": PRICE,
        "line_items[0][price_data][product_data][name]": "Credits",
        "metadata[order]": order_id,
        "payment_intent_data[metadata][order]": order_id,
        "success_url": url_for("thanks", order_id=order_id, _external=True),
    }
    with transaction() as db:
        made = stripe("POST", "checkout/sessions", f"pay-{order_id}", **fields)
        db.execute(
            "update orders set session = ? where id = ? and user_id = ?", [made["id"], order_id, session["user"]]
        )
    return redirect(made["url"], 303)


@app.get("/orders/<int:order_id>/thanks")
def thanks(order_id: int) -> ResponseReturnValue:
    is_paid = synchronize(order_id)
    if FLAW == "trusts-return" and not is_paid:
        with transaction() as db:
            credit(db, session["user"], PRICE)
    queue.lpush("jobs", order_id)
    return "Thank you." if is_paid else "We are waiting for your payment."


@app.post("/orders/<int:order_id>/refund")
def refund(order_id: int) -> ResponseReturnValue:
    with transaction() as db:
        order = db.execute("select * from orders where id = ? and user_id = ?", [order_id, session["user"]]).fetchone()
    made = stripe(
        "POST", "refunds", request.form["key"], payment_intent=order["payment"], amount=request.form["amount"]
    )
    if FLAW == "counts-own-refund":
        with transaction() as db:
            credit(db, order["user_id"], -made["amount"])
    return redirect(url_for("account"))


@app.post("/webhook")
def webhook() -> ResponseReturnValue:
    parts = [part.partition("=") for part in request.headers.get("Stripe-Signature", "").split(",")]
    stamp = next((value for name, _, value in parts if name == "t" and value.isdecimal()), "0")
    due = hmac.new(
        os.environ["WEBHOOK_SECRET"].encode(), f"{stamp}.".encode() + request.get_data(), "sha256"
    ).hexdigest()
    is_signed = any(name == "v1" and hmac.compare_digest(value.encode(), due.encode()) for name, _, value in parts)
    if not is_signed or time.time() - int(stamp) > SIGNATURE_TOLERANCE_S:
        abort(400)
    told = request.get_json()["data"]["object"]
    if told["object"] == "refund":
        told = stripe("GET", f"payment_intents/{told['payment_intent']}")
    if order_id := told["metadata"].get("order"):
        queue.lpush("jobs", order_id)
    return "", 204


@app.get("/idle")
def idle() -> ResponseReturnValue:
    return {"idle": not queue.exists("jobs", "working")}


if __name__ == "__main__":
    app.run(os.environ["HOST"], int(os.environ["PORT"]))
