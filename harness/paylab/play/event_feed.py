"""Has the provider make changes, and takes the events that those and the target's own calls cause."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from paylab.play.change_clock import ChangeClock
from paylab.play.lab import Lab
from paylab.play.order import Json, Order
from paylab.play.orders import Orders
from paylab.play.webhooks import PendingEvent

# Events that are further apart than this were set off by different timers.
_SIBLINGS_WITHIN_S = 600


class EventFeed:
    def __init__(self, lab: Lab, orders: Orders, clock: ChangeClock, *, is_heard: bool, same_second: bool) -> None:
        """`is_heard` says that the target has a webhook."""
        self._lab, self._orders, self.clock = lab, orders, clock
        self._is_heard, self._same_second = is_heard, same_second
        self.events: list[PendingEvent] = []
        # The `seq` of the last that the provider has told of.
        self.seen = 0
        self._twins: set[str] = set()

    def change(self, path: str, body: Json | None = None, named: str | None = None) -> Any:
        """Later than the last one. With `named`, all its events tell of that one change, whatever they are about."""
        if named:
            self.collect()
        self.clock.before_change()
        answer = self._lab.ask_provider("POST", path, body)
        self.clock.after_change()
        if named:
            self.collect(named=named)
        return answer

    def stay_in_this_second(self) -> None:
        self._same_second = True
        self.clock.stop_spacing()

    def collect(self, *, announce: bool = True, named: str | None = None) -> None:
        if not self._is_heard:
            return
        current = self._orders.current
        # A change keeps its number even if the target's `events` lets none of its events through.
        places: Counter[tuple[Order, str, str]] = Counter()
        counted = {(current, named)} if named else set()
        if current and named:
            current.changes[named] += 1
        seconds: dict[str, int] = {}
        for entry in self._lab.ask_provider("GET", "/webhook-events", after=self.seen)["events"]:
            self.seen = entry["seq"]
            self.clock.after_change()
            about = {name: entry[name] for name in ("session", "subscription", "payment", "customer")}
            change, order = named or entry["change"], self._orders.owner(**about)
            if not (announce and order and order.tenant == 1) or entry["id"] in self._twins:
                continue
            if (order, change) not in counted:
                counted.add((order, change))
                order.changes[change] += 1
            places[order, change, entry["type"]] += 1
            if forged_id := order.forged_ids.pop((change, entry["type"], places[order, change, entry["type"]]), None):
                entry = self._twin(entry["id"], {"id": forged_id})
            event = _event_of(entry, order, f"{change}-{order.changes[change]}")
            # Siblings share a second on every run, and not only when the clock is kind.
            if event.created - seconds.get(change, 0) > _SIBLINGS_WITHIN_S:
                seconds[change] = event.created
            event.created = self.events[-1].created if self._same_second and self.events else seconds[change]
            self._add(event)

    def forecast(self, path: str, body: Json, order: Order, change: str) -> Iterator[PendingEvent]:
        """The events that a change would cause. Once it is made, its real events get the same ids."""
        entries: Iterable[Json] = self._lab.ask_provider("POST", path, body)["events"]
        places: Counter[str] = Counter()
        for event in (_event_of(entry, order, change) for entry in entries):
            places[event.type] += 1
            event.id = order.forged_ids.setdefault((change, event.type, places[event.type]), event.id)
            yield event

    def twin(self, event: PendingEvent) -> PendingEvent:
        """The same change under a new event id."""
        entry = self._twin(event.id, {})
        fresh = replace(event, id=entry["id"], payload=entry["event"], sent=False, acknowledged=False, refusals=0)
        return self._add(fresh, twin_of=event.id)

    def _twin(self, event_id: str, settings: Json) -> Json:
        entry: Json = self._lab.ask_provider("POST", f"/webhook-events/{event_id}/twin", settings)
        self._twins.add(entry["id"])
        return entry

    def _add(self, event: PendingEvent, twin_of: str | None = None) -> PendingEvent:
        self.events.append(event)
        self._lab.recorder.record(event.caused(twin_of))
        return event


def _event_of(entry: Json, order: Order, change: str) -> PendingEvent:
    return PendingEvent(entry["id"], entry["type"], entry["event"], order.name, change, entry["created"])
