"""A small shop on Stripe Checkout, for trying `paylab up --forward-to`. It keeps its orders in memory."""

import os
import threading
import uuid

import stripe
from flask import Flask, redirect, render_template_string, request

PAGE = """<!doctype html><html lang="en"><title>Mugs</title>
{% if orders %}<meta http-equiv="refresh" content="1">{% endif %}
<form method="post" action="/buy"><button>Buy a mug</button></form>
{% for order in orders %}<p>Order {{ loop.index }} is {{ order.status }}, with {{ order.shipped }} shipped.</p>
{% endfor %}"""

app = Flask(__name__)
client = stripe.StripeClient(os.environ["STRIPE_SECRET_KEY"], base_addresses={"api": os.environ["STRIPE_API_BASE"]})
orders = {}
lock = threading.Lock()


@app.get("/")
def home():
    return render_template_string(PAGE, orders=list(orders.values()))


@app.post("/buy")
def buy():
    order_id = uuid.uuid4().hex
    orders[order_id] = {"status": "unpaid", "shipped": 0}
    session = client.v1.checkout.sessions.create(
        {
            "mode": "payment",
            "line_items": [{"price": os.environ["STRIPE_PRICE"], "quantity": 1}],
            "metadata": {"order": order_id},
            "payment_intent_data": {"metadata": {"order": order_id}},
            "success_url": request.host_url,
            "cancel_url": request.host_url,
        }
    )
    return redirect(session.url, 303)


@app.post("/webhook")
def webhook():
    signature = request.headers.get("Stripe-Signature")
    try:
        event = client.construct_event(request.get_data(), signature, os.environ["STRIPE_WEBHOOK_SECRET"])
    except (ValueError, stripe.SignatureVerificationError):
        return "bad signature", 400
    subject = event.data.object.to_dict()
    with lock:
        if order := orders.get((subject.get("metadata") or {}).get("order")):
            is_paid = event.type.startswith("checkout.session.") and subject["payment_status"] == "paid"
            # Only an unpaid order ships, so neither a duplicate nor an event that comes after the refund ships one.
            if is_paid and order["status"] == "unpaid":
                order.update(status="paid", shipped=order["shipped"] + 1)
            elif event.type == "charge.refunded" and subject["refunded"]:
                order["status"] = "refunded"
    return "", 200
