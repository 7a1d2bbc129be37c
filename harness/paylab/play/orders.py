"""The orders of one case, their payments, and the events that changes to those cause."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from paylab.config.target import Target
from paylab.money import decimal_text
from paylab.play.change_clock import ChangeClock
from paylab.play.lab import Lab
from paylab.play.webhooks import PendingEvent
from paylab.trace.attribution import readings
from paylab.trace.case import Case
from paylab.trace.events import Payment
from paylab.trace.order_events import OrderOpened

Json = dict[str, Any]


@dataclass(eq=False)
class Order:
    number: int
    amount: int
    currency: str
    # What `:order` is bound to.
    stored_as: str | int = ""
    payment: str = ""
    second_payment: str = ""
    # The amount and currency that the target takes it to cost. One that a call is for has none.
    price: tuple[int, str] | None = None
    may_refuse: bool = False
    for_call: bool = False
    # Set if its payment is whatever the calls for this intent make.
    intent: str | None = None
    # False where the queries cannot tell it from another order, or the ledger cannot.
    is_distinct: bool = True
    # A second tenant's events would go to an endpoint of its own.
    is_announced: bool = True
    # The ledger id and the percentage of each refund that the lab made, and that stands.
    refunds: list[tuple[str, int]] = field(default_factory=list)
    second_refunds: list[tuple[str, int]] = field(default_factory=list)
    changes: Counter[str] = field(default_factory=Counter)
    # By change and type, the ids of forged events, which the real ones will have too.
    forged_ids: dict[tuple[str, str], str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.name = f"order-{self.number}"
        self.stored_as = self.stored_as or self.name

    @property
    def values(self) -> Json:
        return {
            "order": self.stored_as,
            "amount": self.amount,
            "amount_decimal": decimal_text(self.amount, self.currency),
            "currency": self.currency,
        }


class Orders:
    def __init__(self, lab: Lab, target: Target, same_second: bool, clock: ChangeClock) -> None:
        self._lab, self._target, self._same_second, self.clock = lab, target, same_second, clock
        self.events: list[PendingEvent] = []
        # The orders up to this number are those of earlier tries.
        self.offset = 0
        # The one that the target was last asked about. A payment that it makes is taken to be this one's.
        self.current: Order | None = None
        self._by_number: dict[int, Order] = {}
        self._by_payment: dict[str, Order] = {}
        self._seen = 0
        self._twins: set[str] = set()
        self._first_created: int | None = None

    @property
    def all(self) -> list[Order]:
        return list(self._by_number.values())

    @property
    def of_this_try(self) -> list[Order]:
        return [order for order in self.all if order.number > self.offset]

    def numbered(self, number: int) -> Order | None:
        return self._by_number.get(self.offset + number)

    def add(self, order: Order) -> Order:
        self._by_number[order.number] = self.current = order
        return order

    def record_opened(self, order: Order) -> None:
        if order.payment:
            self._by_payment[order.payment] = order
        if self._target.has_orders:
            names = ("stored_as", "payment", "amount", "currency", "for_call", "may_refuse")
            self._lab.recorder.record(OrderOpened(order=order.name, **{name: getattr(order, name) for name in names}))

    def change(self, path: str, body: Json | None = None) -> Any:
        """Have the provider make a change, later than the last one."""
        self.clock.before_change()
        answer = self._lab.ask_provider("POST", path, body)
        self.clock.after_change()
        return answer

    def catch_up(self, payments: list[Payment]) -> None:
        """Find the payment of each order that calls are paying, and then take the provider's new events."""
        paid_by_calls = [order for order in self.all if order.intent is not None]
        if paid_by_calls and self._target.has_orders:
            every_reading = list(readings(Case(self._lab.recorder.events)))
            for order in paid_by_calls:
                moved = {
                    next((each.payment for each in reading.of_intent(str(order.intent))), None)
                    for reading in every_reading
                }
                order.is_distinct &= len(moved) == 1
                unpaid = [each.id for each in payments if self._order_of(each.id) is order and not each.paid]
                order.payment = moved.pop() or next(reversed(unpaid), "")
                self._by_payment[order.payment] = order
        self.collect()

    def collect(self, *, announce: bool = True) -> None:
        """Take the provider's new events. The target's own calls may have caused some."""
        if not self._target.webhook:
            return
        counted: set[tuple[str, str]] = set()
        created: dict[str, int] = {}
        for entry in self._lab.ask_provider("GET", "/webhook-events", after=self._seen)["events"]:
            self._seen = entry["seq"]
            # Orders are known by their payments, so an event about a customer or a price belongs to none.
            if entry["payment"] is None:
                continue
            change, order = entry["change"], self._order_of(entry["payment"])
            self.clock.after_change()
            if not (announce and order and order.is_announced) or entry["id"] in self._twins:
                continue
            if (order.name, change) not in counted:
                counted.add((order.name, change))
                order.changes[change] += 1
            if forged_id := order.forged_ids.pop((change, entry["type"]), None):
                entry = self._twin(entry["id"], {"id": forged_id})
            self._first_created = self._first_created or entry["created"]
            event = self.event_of(entry, order, f"{change}-{order.changes[change]}")
            # Siblings share a second on every run, and not only when the clock is kind.
            event.created = self._first_created if self._same_second else created.setdefault(change, event.created)
            self._add_event(event)

    def twin(self, event: PendingEvent) -> PendingEvent:
        """The same change under a new event id."""
        entry = self._twin(event.id, {})
        fresh = replace(event, id=entry["id"], payload=entry["event"], sent=False, acknowledged=False, refusals=0)
        return self._add_event(fresh, twin_of=event.id)

    @staticmethod
    def event_of(entry: Json, order: Order, change: str) -> PendingEvent:
        return PendingEvent(entry["id"], entry["type"], entry["event"], order.name, change, entry["created"])

    def _order_of(self, payment: str) -> Order | None:
        # A checkout or a call that is still open has not told which payment is its own.
        return self._by_payment.setdefault(payment, self.current) if self.current else None

    def _twin(self, event_id: str, settings: Json) -> Json:
        entry: Json = self._lab.ask_provider("POST", f"/webhook-events/{event_id}/twin", settings)
        self._twins.add(entry["id"])
        return entry

    def _add_event(self, event: PendingEvent, twin_of: str | None = None) -> PendingEvent:
        self.events.append(event)
        self._lab.recorder.record(event.caused(twin_of))
        return event
