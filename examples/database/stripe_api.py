"""The little that the shops need of Stripe: its signatures, and requests to its API."""

import hmac
import os
import time
from typing import Any

import requests

Json = dict[str, Any]

TOLERANCE_S = 300
TIMEOUT_S = 20


def is_genuine(body: bytes, header: str) -> bool:
    parts = [part.partition("=") for part in header.split(",")]
    timestamp = next((value for name, _, value in parts if name == "t"), "")
    if not (timestamp.isdecimal() and abs(time.time() - float(timestamp)) <= TOLERANCE_S):
        return False
    expected = hmac.digest(os.environ["WEBHOOK_SECRET"].encode(), f"{timestamp}.".encode() + body, "sha256").hex()
    return any(name == "v1" and hmac.compare_digest(value.encode(), expected.encode()) for name, _, value in parts)


def create_payment(key: str, form: Json) -> Json:
    return _ask("POST", "/v1/payment_intents", {"Idempotency-Key": key}, form | {"confirm": "true"})


def fetch_payment(payment: str) -> Json:
    return _ask("GET", f"/v1/payment_intents/{requests.utils.quote(payment, safe='')}", {}, {})


def _ask(method: str, path: str, headers: Json, form: Json) -> Json:
    headers = headers | {"Authorization": f"Bearer {os.environ['STRIPE_KEY']}"}
    response = requests.request(method, os.environ["STRIPE_URL"] + path, headers=headers, data=form, timeout=TIMEOUT_S)
    response.raise_for_status()
    return response.json()
