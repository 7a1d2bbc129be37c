"""The official Python SDK against the provider. contract.cjs takes the same steps."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import stripe

api_url = f"http://127.0.0.1:{os.environ['API_PORT']}"
v1 = stripe.StripeClient("sk_test_lab", base_addresses={"api": api_url}, max_network_retries=0).v1
intents = v1.payment_intents


def control(method, path, body=None):
    headers = {"Authorization": f"Bearer {os.environ['CONTROL_TOKEN']}"}
    answer = requests.request(method, os.environ["CONTROL_URL"] + path, json=body, headers=headers, timeout=30)
    answer.raise_for_status()
    return answer.json()


def pay(amount, key=None, **params):
    card = {"amount": amount, "currency": "usd", "payment_method": "pm_card_visa", "confirm": True}
    return intents.create(card | params, {"idempotency_key": key} if key else {})


# Pay.
paid = pay(1000, "pay", metadata={"order": "it's 1"}, expand=["latest_charge.balance_transaction"])
assert isinstance(paid, stripe.PaymentIntent)
assert (paid.status, paid.latest_charge.balance_transaction) == ("succeeded", None)
later = intents.retrieve(paid.id, {"expand": ["latest_charge.balance_transaction"]})
assert later.latest_charge.balance_transaction.net == 1000

# Decline.
with pytest.raises(stripe.CardError) as declined:
    pay(1100, payment_method="pm_card_chargeDeclined")
assert (declined.value.code, declined.value.error.payment_intent.status) == ("card_declined", "requires_payment_method")

# Capture.
held = pay(2000, capture_method="manual")
assert held.status == "requires_capture"
assert intents.capture(held.id, {"amount_to_capture": 1500}).amount_received == 1500

# Refund.
assert v1.refunds.create({"payment_intent": paid.id, "amount": 300}).status == "succeeded"
with pytest.raises(stripe.InvalidRequestError, match="greater than unrefunded"):
    v1.refunds.create({"payment_intent": paid.id, "amount": 701})
assert v1.refunds.create({"charge": paid.latest_charge.id}).amount == 700

# Search.
assert [found.id for found in intents.search({"query": """metadata['order']:"it's 1\""""})] == [paid.id]

# Paging.
for pages in (intents.list({"limit": 1}), intents.search({"query": "amount>0", "limit": 2})):
    assert [found.amount for found in pages.auto_paging_iter()] == [2000, 1100, 1000]

# Replay.
first, again = pay(3000, "replay"), pay(3000, "replay")
assert (again.id, again.last_response.headers["Idempotent-Replayed"]) == (first.id, "true")

# Conflict.
with pytest.raises(stripe.IdempotencyError):
    pay(3001, "replay")

# In flight.
control("PUT", "/faults/hold", {"kind": "hold-in-provider", "scope": "all"})
seen = len(control("GET", "/events")["events"])
with ThreadPoolExecutor() as pool:
    waiting = pool.submit(pay, 4000, "flight")
    assert control("GET", f"/events?after={seen + 1}&wait=20")["events"][0]["type"] == "provider.fault"
    with pytest.raises(stripe.StripeError) as clash:
        pay(4000, "flight")
    control("POST", "/faults/hold/release")
assert (clash.value.http_status, clash.value.error.code) == (409, "idempotency_key_in_use")
assert waiting.result().status == "succeeded"

# A subscription, from Checkout through a renewal to its end.
price = v1.prices.create(
    {"currency": "usd", "unit_amount": 1500, "recurring": {"interval": "month"}, "product_data": {"name": "Basic"}}
)
lines = [{"price": price.id, "quantity": 1}]
session = v1.checkout.sessions.create(
    {"mode": "subscription", "line_items": lines, "success_url": "https://shop.example"}
)
control("POST", f"/sessions/{session.id}/change", {"change": "pay"})
subscription = v1.checkout.sessions.retrieve(session.id, {"expand": ["subscription"]}).subscription
assert isinstance(subscription, stripe.Subscription)
assert subscription.status == "active"
control("POST", f"/subscriptions/{subscription.id}/change", {"change": "renew"})
invoices = v1.invoices.list({"subscription": subscription.id, "status": "paid"})
assert [invoice.billing_reason for invoice in invoices] == ["subscription_cycle", "subscription_create"]
ending = v1.subscriptions.update(subscription.id, {"cancel_at_period_end": True})
control("POST", "/clock", {"advance_s": 40 * 24 * 60 * 60})
ended = v1.subscriptions.retrieve(subscription.id)
assert (ended.status, ended.ended_at) == ("canceled", ending["items"].data[0].current_period_end)

# A gap in the lab.
with pytest.raises(stripe.InvalidRequestError, match="does not model"):
    v1.payouts.list()
