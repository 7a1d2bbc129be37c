"""Shops that grant the credits as soon as the buyer comes back, or else when the event comes."""

from flask import Flask, request
from shop import Change, Db, Shop
from stripe_api import fetch_payment


class ReturnUrl(Shop):
    def start(self, app: Flask) -> None:
        super().start(app)
        app.get("/thanks")(self.thank)

    def thank(self) -> str:
        payment = fetch_payment(request.args["payment_intent"])
        if payment["status"] != "succeeded":
            return "We are waiting for your payment."
        with self.transaction() as db:
            self.grant(db, Change.of("paid", payment))
        return "Thank you."

    def grant(self, db: Db, change: Change) -> None:
        self.apply(db, change)


class ReturnChecksThenActs(ReturnUrl):
    """Flawed: the webhook claims the payment after the return URL has found it unclaimed."""

    def grant(self, db: Db, change: Change) -> None:
        if not self.is_claimed(db, change):
            self.book(db, change)
            self.claim(db, change.id)
