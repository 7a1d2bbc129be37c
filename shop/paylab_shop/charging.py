"""Shops that move money themselves: one that takes calls as well as events, and flawed ones."""

import hashlib
from dataclasses import replace
from typing import Any

import requests

from paylab_shop.shop import Change, Db, Json, Shop


class Charging(Shop):
    """A call and its event are booked by one function, so whichever comes second changes nothing."""

    def charge(self, key: str, amount: Any, currency: str) -> str:
        form = {"currency": currency, "confirm": "true", "payment_method": "pm_card_visa", "metadata[order_id]": key}
        return self._move("/v1/payment_intents", "paid", key, amount, form)

    def refund(self, key: str, amount: Any, payment: str) -> str:
        return self._move("/v1/refunds", "refunded", key, amount, {"payment_intent": payment})

    def provider_key(self, path: str, key: str) -> str:
        return hashlib.sha256(f"{path} {key}".encode()).hexdigest()

    def record(self, change: Change) -> None:
        with self.transaction() as db:
            self.apply(db, [change])

    def _move(self, path: str, kind: str, key: str, amount: Any, form: Json) -> str:
        if type(amount) is not int or not 0 < amount < 10**8:
            return "failed"
        try:
            made = self.ask_provider("POST", path, self.provider_key(path, key), data=form | {"amount": amount})
            if made["status"] != "succeeded":
                # A replayed answer is the first one, however the payment has ended since.
                made = self.ask_provider("GET", f"{path}/{made['id']}")
        except requests.HTTPError as error:
            is_conflict = error.response.status_code == 400 and "idempotency_error" in error.response.text
            return "conflict" if is_conflict else "failed" if error.response.status_code == 402 else "unknown"
        except requests.RequestException:
            return "unknown"
        if made["status"] != "succeeded":
            return "pending" if made["status"] in ("processing", "pending") else "failed"
        self.record(self.change(kind, made, {"id": "", "created": 0}))
        return "succeeded"


class CountsCallAndEvent(Charging):
    """What a call has booked counts as another change than its event, but only if the event came first."""

    def record(self, change: Change) -> None:
        with self.transaction() as db:
            seen = db.execute("select 1 from applied where change = ?", [f"event {change.subject}"]).fetchone()
            if self.claim(db, change) or (seen and self.claim(db, replace(change, subject=f"call {change.subject}"))):
                self.book(db, change)

    def apply(self, db: Db, changes: list[Change]) -> None:
        for change in changes:
            if self.claim(db, change):
                self.book(db, change)
                db.execute("insert or ignore into applied values (?)", [f"event {change.subject}"])


class ChargesAgainOnDuplicate(Shop):
    """It takes a payment's event for a reminder to collect, once it has seen that event before."""

    def handle(self, event: Json) -> None:
        with self.transaction() as db:
            is_new = db.execute("insert or ignore into applied values (?)", [event["id"]]).rowcount
        if not is_new and event["type"] == "payment_intent.succeeded":
            self.pay(event["data"]["object"]["amount"], event["data"]["object"]["currency"], {})
        super().handle(event)


class RetriesCheckoutWithoutKey(Shop):
    def pay(self, amount: int, currency: str, more: Json) -> str:
        try:
            return super().pay(amount, currency, more)
        except requests.ConnectionError:
            return super().pay(amount, currency, more)
