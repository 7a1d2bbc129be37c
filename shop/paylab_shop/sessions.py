"""A sound shop that sells through Checkout and follows disputes, and its twins with one planted flaw each."""

from dataclasses import replace
from typing import ClassVar

from paylab_shop.shop import Change, Db, Json, Shop


class Sessions(Shop):
    """A session's event and its payment's tell of one change. A dispute's end stands, whenever its start is told."""

    listens_to: ClassVar = {
        **{name: kind for name, kind in Shop.listens_to.items() if kind not in ("pending", "failed")},
        "checkout.session.completed": "paid",
        "checkout.session.async_payment_succeeded": "paid",
        "charge.dispute.created": "disputed",
        "charge.dispute.closed": "closed",
    }

    def changes(self, event: Json) -> list[Change]:
        told, kind = event["data"]["object"], self.listens_to[event["type"]]
        if told["object"] == "checkout.session":
            return [self.change(kind, told | {"amount": told["amount_total"]}, event)] if self.is_due(told) else []
        return [self.change(told["status"] if kind == "closed" else kind, told, event)]

    def is_due(self, session: Json) -> bool:
        """With a delayed method, a session completes before it is paid."""
        return bool(session["payment_status"] == "paid")

    def status(self, db: Db, change: Change) -> str:
        kinds = {kind for (kind,) in db.execute("select kind from credits where payment = ?", [change.payment])}
        if "lost" in kinds:
            return "charged_back"
        return "disputed" if "disputed" in kinds and "won" not in kinds else super().status(db, change)


class GrantsOnCompletion(Sessions):
    def is_due(self, session: Json) -> bool:
        return True


class MissesDelayedSuccess(Sessions):
    listens_to: ClassVar = {name: kind for name, kind in Sessions.listens_to.items() if "succeeded" not in name}


class CountsSessionAndPayment(Sessions):
    def changes(self, event: Json) -> list[Change]:
        return [replace(each, subject=event["data"]["object"]["id"]) for each in super().changes(event)]


class ExpiryEndsOrder(Sessions):
    """It takes the end of any session for the end of its order."""

    listens_to: ClassVar = Sessions.listens_to | {"checkout.session.expired": "failed"}

    def handle(self, event: Json) -> None:
        super().handle(event)
        if event["type"] == "checkout.session.expired":
            with self.transaction() as db:
                order = event["data"]["object"]["metadata"]["order_id"]
                db.execute("update orders set status = 'failed' where id = ?", [order])


class GrantsOnAnySessionEvent(Sessions):
    listens_to: ClassVar = Sessions.listens_to | {"checkout.session.expired": "paid"}

    def is_due(self, session: Json) -> bool:
        return session["status"] == "expired" or super().is_due(session)


class IgnoresDisputes(Sessions):
    listens_to: ClassVar = {name: kind for name, kind in Sessions.listens_to.items() if kind != "disputed"}


class ClosedMeansLost(Sessions):
    def change(self, kind: str, thing: Json, event: Json) -> Change:
        return super().change(kind.replace("won", "lost"), thing, event)


class ClosedMeansWon(Sessions):
    def change(self, kind: str, thing: Json, event: Json) -> Change:
        return super().change(kind.replace("lost", "won"), thing, event)


class ReopensDisputes(Sessions):
    def status(self, db: Db, change: Change) -> str:
        return "disputed" if change.kind == "disputed" else super().status(db, change)
