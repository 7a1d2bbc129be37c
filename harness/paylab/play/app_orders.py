"""The orders of one case: the payments and refunds that paylab makes for them, and the events that those cause."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from paylab.config.placeholders import fill
from paylab.errors import NotApplicable
from paylab.money import decimal_text
from paylab.play.lab import Lab
from paylab.trace import app_events as app

Json = dict[str, Any]

# `created` is in whole seconds, so one change needs this much to be later than the last.
_SECONDS_BETWEEN_CHANGES = 1
_CHANGE_OF = {
    "payment_intent.created": "open",
    "charge.pending": "processing",
    "payment_intent.processing": "processing",
    "charge.failed": "decline",
    "payment_intent.payment_failed": "decline",
    "refund.created": "refund",
    "charge.refunded": "refund",
    "refund.updated": "fail_refund",
    "charge.refund.updated": "fail_refund",
    "refund.failed": "fail_refund",
}


@dataclass
class Order:
    name: str
    stored_as: str | int
    amount: int
    currency: str
    payment: str = ""
    # The ledger id and the percentage of each refund that stands.
    refunds: list[tuple[str, int]] = field(default_factory=list)
    changes: Counter[str] = field(default_factory=Counter)
    # By type, the ids of forged events, which the real ones will have too.
    forged_ids: dict[str, str] = field(default_factory=dict)

    @property
    def values(self) -> Json:
        return {
            "order": self.stored_as,
            "amount": self.amount,
            "amount_decimal": decimal_text(self.amount, self.currency),
            "currency": self.currency,
        }

    def expected(self, rules: dict[Any, Json], balance: app.Balance) -> Json | None:
        """The product rule for what the ledger says, filled in from the ledger."""
        money = {"paid": balance.paid, "refunded": balance.refunded, "net": balance.paid - balance.refunded}
        decimals = {f"{name}_decimal": decimal_text(amount, balance.currency) for name, amount in money.items()}
        filled: Json | None = fill(rules.get(balance.standing), self.values | money | decimals | self.ids(balance))
        return filled

    def ids(self, balance: app.Balance) -> Json:
        return {"order": self.stored_as, "payment_id": balance.payment_id, "charge_id": balance.charge_id}


@dataclass(eq=False)
class Parcel:
    """One event, and how its delivery stands."""

    event: Json
    order: Order
    change: str
    sent: bool = False
    acknowledged: bool = False
    refusals: int = 0


class Orders:
    def __init__(self, lab: Lab, same_second: bool) -> None:
        self._lab, self._same_second = lab, same_second
        self.by_number: dict[int, Order] = {}
        self.parcels: list[Parcel] = []
        self._seen = 0
        self._twins: set[str] = set()
        self._first_created: int | None = None

    def payments(self) -> dict[str, Json]:
        return {payment["id"]: payment for payment in self._lab.ask_provider("GET", "/ledger")["payments"]}

    def open(self, order: Order, metadata: dict[str, str]) -> None:
        seed = {"amount": order.amount, "currency": order.currency, "metadata": metadata, "outcome": "none"}
        order.payment = self._change("/payments", seed)["id"]

    def attempt(self, order: Order, outcome: str) -> None:
        """The customer pays. An app whose checkout pays by itself has left nothing to do."""
        status = self.payments()[order.payment]["status"]
        if status == "processing":
            if outcome != "processing":
                ending = "failed" if outcome == "declined" else outcome
                self._change("/resolve", {"outcome": ending, "payment": order.payment})
        elif status in ("requires_payment_method", "requires_confirmation"):
            self._change(f"/payments/{order.payment}/attempt", {"outcome": outcome})
        elif outcome != "succeeded" or status == "canceled":
            raise NotApplicable(f"the app left the payment {status}, so the customer cannot try to pay it")

    def refund(self, order: Order, percent: int | None) -> None:
        payment = self.payments()[order.payment]
        left, percent_left = payment["paid"] - payment["refunded"], 100 - sum(each for _, each in order.refunds)
        amount = left if percent in (None, percent_left) else payment["paid"] * percent // 100
        if not 0 < amount <= left:
            raise NotApplicable(f"the payment has {left} minor units left, too little for this refund")
        made = self._change("/refunds", {"payment": order.payment, "amount": amount})
        order.refunds.append((made["id"], percent or percent_left))

    def fail_refund(self, order: Order) -> None:
        self._change(f"/refunds/{order.refunds.pop()[0]}/fail", None)

    def forecast(self, order: Order) -> list[Parcel]:
        """The events that paying would cause."""
        if self.payments()[order.payment]["paid"]:
            raise NotApplicable("the app's checkout leaves no order unpaid")
        events = [each["event"] for each in self._ask(f"/payments/{order.payment}/forecast", None)["events"]]
        for event in events:
            event["id"] = order.forged_ids.setdefault(event["type"], event["id"])
        return [Parcel(event, order, "pay") for event in events]

    def twin(self, parcel: Parcel) -> Parcel:
        event = self._twin(parcel.event, {}) | {"created": parcel.event["created"]}
        return self._add(Parcel(event, parcel.order, parcel.change), twin_of=parcel.event["id"])

    def collect(self, *, announce: bool = True) -> None:
        """Take the provider's new events. The app's own calls may have caused some."""
        counted: set[tuple[str, str]] = set()
        created: dict[str, int] = {}
        for entry in self._lab.ask_provider("GET", "/webhook-events", after=self._seen)["events"]:
            self._seen, event = entry["seq"], entry["event"]
            if not announce or event["id"] in self._twins or not self.by_number:
                continue
            # A checkout that is still open has not told which payment is its own.
            orders = list(self.by_number.values())
            order = next((each for each in orders if each.payment == entry["payment"]), orders[-1])
            change = _CHANGE_OF.get(event["type"], "pay")
            if (order.name, change) not in counted:
                counted.add((order.name, change))
                order.changes[change] += 1
            if change == "pay" and (forged_id := order.forged_ids.pop(event["type"], None)):
                event = self._twin(event, {"id": forged_id})
            self._first_created = self._first_created or event["created"]
            # Siblings share a second on every run, and not only when the clock is kind.
            event["created"] = (
                self._first_created if self._same_second else created.setdefault(change, event["created"])
            )
            self._add(Parcel(event, order, f"{change}-{order.changes[change]}"))

    def _twin(self, event: Json, settings: Json) -> Json:
        twin: Json = self._ask(f"/webhook-events/{event['id']}/twin", settings)["event"]
        self._twins.add(twin["id"])
        return twin

    def _add(self, parcel: Parcel, twin_of: str | None = None) -> Parcel:
        self.parcels.append(parcel)
        self._lab.recorder.record(
            app.WebhookCaused(
                event=parcel.event["id"],
                event_type=parcel.event["type"],
                order=parcel.order.name,
                change=parcel.change,
                created=parcel.event["created"],
                twin_of=twin_of,
            )
        )
        return parcel

    def _change(self, path: str, body: Json | None) -> Any:
        if not self._same_second:
            self._ask("/clock", {"advance_s": _SECONDS_BETWEEN_CHANGES})
        return self._ask(path, body)

    def _ask(self, path: str, body: Json | None) -> Any:
        return self._lab.ask_provider("POST", path, body)
