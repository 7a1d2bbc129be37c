"""Subscription shops with one planted flaw each. reference.yaml says which scenario catches which."""

import json
import logging
import time
import uuid
from contextlib import closing
from typing import ClassVar

from werkzeug.datastructures import Headers

from paylab_shop.flawed import QueueClearedAtStart
from paylab_shop.shop import Db, Json
from paylab_shop.subscriptions import Subscriptions

_BATCH_DELAY_S = 0.5


def _is_renewal(invoice: Json) -> bool:
    return bool(invoice.get("billing_reason") == "subscription_cycle")


def _stored(db: Db, column: str, subscription: Json) -> object:
    return next(iter(db.execute(f"select {column} from subscriptions where id = ?", [subscription["id"]])), [None])[0]


class CountsBothInvoiceEvents(Subscriptions):
    listens_to: ClassVar = Subscriptions.listens_to | {"invoice.payment_succeeded": "invoice"}

    def credit(self, db: Db, subscription: Json, event: Json) -> None:
        if self.listens_to[event["type"]] == "invoice":
            invoice = event["data"]["object"]
            self.book_invoice(db, f"{event['type']} {invoice['id']}", subscription, invoice)


class RepeatsRenewals(Subscriptions):
    def book_invoice(self, db: Db, under: str, subscription: Json, invoice: Json) -> None:
        super().book_invoice(db, uuid.uuid4().hex if _is_renewal(invoice) else under, subscription, invoice)


class CreditsOnce(Subscriptions):
    def book_invoice(self, db: Db, under: str, subscription: Json, invoice: Json) -> None:
        super().book_invoice(db, subscription["id"], subscription, invoice)


class ChecksRenewalThenActs(RepeatsRenewals):
    def handle(self, event: Json) -> None:
        told = event["data"]["object"]
        with closing(self.connect()) as db:
            is_known = db.execute("select 1 from applied where change = ?", [told["id"]]).fetchone()
        if not (is_known and _is_renewal(told)):
            super().handle(event)

    def book_invoice(self, db: Db, under: str, subscription: Json, invoice: Json) -> None:
        super().book_invoice(db, under, subscription, invoice)
        db.execute("insert or ignore into applied values (?)", [under])


class TrustsEvents(Subscriptions):
    def store(self, db: Db, subscription: Json, event: Json) -> None:
        if self.listens_to[event["type"]] == "subscription":
            super().store(db, event["data"]["object"], event)


class OrdersEventsByTime(TrustsEvents):
    """An event from an earlier second is kept from overwriting. One from the same second is not."""

    def store(self, db: Db, subscription: Json, event: Json) -> None:
        newer = db.execute("select 1 from orders where id = ? and as_of > ?", [subscription["id"], event["created"]])
        if self.listens_to[event["type"]] == "subscription" and not newer.fetchone():
            db.execute("replace into orders (id, as_of) values (?, ?)", [subscription["id"], event["created"]])
            super().store(db, subscription, event)


class InvoiceActivates(Subscriptions):
    """It asks the provider on the other events, so one of those mends what a late invoice has broken."""

    listens_to: ClassVar = Subscriptions.listens_to | {"checkout.session.completed": "session"}

    def store(self, db: Db, subscription: Json, event: Json) -> None:
        is_paid = event["type"] == "invoice.paid" and event["data"]["object"]["amount_paid"]
        super().store(db, subscription | ({"status": "active"} if is_paid else {}), event)


class TrialAsActive(Subscriptions):
    def store(self, db: Db, subscription: Json, event: Json) -> None:
        super().store(db, subscription | {"status": subscription["status"].replace("trialing", "active")}, event)


class IgnoresPastDue(Subscriptions):
    def store(self, db: Db, subscription: Json, event: Json) -> None:
        if subscription["status"] != "past_due":
            super().store(db, subscription, event)


class StaysPastDue(Subscriptions):
    def store(self, db: Db, subscription: Json, event: Json) -> None:
        if (_stored(db, "status", subscription), subscription["status"]) != ("past_due", "active"):
            super().store(db, subscription, event)


class KeepsFirstPlan(Subscriptions):
    def store(self, db: Db, subscription: Json, event: Json) -> None:
        first = _stored(db, "price", subscription)
        super().store(db, subscription, event)
        db.execute("update subscriptions set price = coalesce(?, price) where id = ?", [first, subscription["id"]])


class EndsOnNotice(Subscriptions):
    def store(self, db: Db, subscription: Json, event: Json) -> None:
        super().store(db, subscription | ({"status": "canceled"} if subscription["cancel_at"] else {}), event)


class MissesTheEnd(Subscriptions):
    listens_to: ClassVar = {name: kind for name, kind in Subscriptions.listens_to.items() if "deleted" not in name}


class OneSubscriptionPerOrder(Subscriptions):
    def store(self, db: Db, subscription: Json, event: Json) -> None:
        db.execute("delete from subscriptions where order_id = ?", [subscription["metadata"]["order_id"]])
        super().store(db, subscription, event)


class WaitsForTheSession(Subscriptions):
    """It knows a subscription only from its session's event, and drops what comes before that."""

    listens_to: ClassVar = Subscriptions.listens_to | {"checkout.session.completed": "session"}

    def handle(self, event: Json) -> None:
        named = self.subscription_named(event["data"]["object"])
        with self.transaction() as db:
            if self.listens_to[event["type"]] == "session":
                db.execute("insert or ignore into applied values (?)", [named])
                return
            is_known = db.execute("select 1 from applied where change = ?", [named]).fetchone()
        if is_known:
            super().handle(event)


class HidesErrors(Subscriptions):
    def handle(self, event: Json) -> None:
        try:
            super().handle(event)
        except Exception:
            logging.exception("The event could not be handled")


class BelievesAnyEnd(TrustsEvents):
    def is_genuine(self, body: bytes, headers: Headers) -> bool:
        return json.loads(body)["type"] == "customer.subscription.deleted" or super().is_genuine(body, headers)


class LosesQueuedEvents(QueueClearedAtStart, Subscriptions):
    def run(self, job: int, event: Json) -> None:
        time.sleep(_BATCH_DELAY_S if event["type"] == "customer.subscription.deleted" else 0)
        Subscriptions.handle(self, event)
        with self.transaction() as db:
            db.execute("delete from jobs where id = ?", [job])
