"""A sound shop that sells subscriptions. It is the pattern that we recommend.

1. An event only says which subscription to look at. So duplicates, order and timestamps do not matter.
2. It asks the provider while it holds the write lock, so an older answer cannot overwrite a newer one.
3. Each subscription and each paid invoice has a row under its own id. What an order may use is a query over those.
4. Any error becomes a 500, and the provider sends the event again.
"""

from typing import ClassVar

from paylab_shop.shop import Db, Json, Shop

_SCHEMA = """
begin;
create table if not exists subscriptions (id text primary key, order_id text, status text, price text, created integer);
create table if not exists invoices (id text primary key, order_id text, amount integer);
commit;
"""


class Subscriptions(Shop):
    # By the type of an event, what it carries.
    listens_to: ClassVar = {
        **{f"customer.subscription.{what}": "subscription" for what in ("created", "updated", "deleted")},
        "invoice.paid": "invoice",
    }

    def __init__(self) -> None:
        super().__init__()
        self._anchor.executescript(_SCHEMA)

    def handle(self, event: Json) -> None:
        if subscription_id := self.subscription_named(event["data"]["object"]):
            with self.transaction() as db:
                subscription = self.ask_provider("GET", f"/v1/subscriptions/{subscription_id}")
                self.store(db, subscription, event)
                self.credit(db, subscription, event)

    def subscription_named(self, told: Json) -> str | None:
        if told["object"] == "subscription":
            return str(told["id"])
        # Before API version 2025-03-31.basil, an invoice named it at its top level.
        named: str | None = ((told.get("parent") or {}).get("subscription_details") or told).get("subscription")
        return named

    def store(self, db: Db, subscription: Json, event: Json) -> None:
        price, order = subscription["items"]["data"][0]["price"]["id"], subscription["metadata"]["order_id"]
        row = [subscription["id"], order, subscription["status"], price, subscription["created"]]
        db.execute("insert or replace into subscriptions values (?, ?, ?, ?, ?)", row)

    def credit(self, db: Db, subscription: Json, event: Json) -> None:
        if self.listens_to[event["type"]] == "invoice":
            self.book_invoice(db, event["data"]["object"]["id"], subscription, event["data"]["object"])

    def book_invoice(self, db: Db, under: str, subscription: Json, invoice: Json) -> None:
        row = [under, subscription["metadata"]["order_id"], invoice["amount_paid"]]
        db.execute("insert or ignore into invoices values (?, ?, ?)", row)

    def subscribe(self, order: str, price: str) -> str:
        """The address of the Checkout page. The metadata goes on the subscription, where its events will find it."""
        form = {
            "mode": "subscription",
            "line_items[0][price]": price,
            "line_items[0][quantity]": 1,
            "subscription_data[metadata][order_id]": order,
            "success_url": "http://localhost/thanks",
        }
        return str(self.ask_provider("POST", "/v1/checkout/sessions", data=form)["url"])
