"""A case in which the whole database is read after each step, and nothing is judged."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from paylab.clients.storage import Locked, Unreadable
from paylab.config.settling import Delay
from paylab.errors import InputError, TargetError
from paylab.observe.columns import is_time
from paylab.observe.readings import Played, Reading, Row, Table, Tables
from paylab.observe.stories import Story
from paylab.play.baseline import BaselineFacts
from paylab.play.deliveries import DeliveryQueue
from paylab.play.host import Host
from paylab.play.order import Order
from paylab.play.order_ledger import OrderLedger
from paylab.play.stage_context import StageContext
from paylab.play.waiting import polls
from paylab.play.webhooks import PendingEvent
from paylab.trace import events as ev
from paylab.trace.case import Case
from paylab.trace.order_events import Signing
from paylab.trace.timeline import Timeline

_LATE_POLL_S = 0.1
_COUNTED = ("paid", "paid_decimal", "net", "net_decimal", "periods")


class _Placeholders(OrderLedger):
    @property
    def values(self) -> list[Row]:
        return list(self._readings(self.balance.amount, {"subscription_id"}))


class _ObservedQueue(DeliveryQueue):
    def __init__(self, context: "ObserverContext") -> None:
        super().__init__(context)
        self._observer_context = context

    def send(self, event: PendingEvent, signing: Signing = "valid", instance: int = 1) -> None:
        super().send(event, signing, instance)
        self._observer_context.after_delivery(event)


class ObserverContext(StageContext):
    def __init__(
        self,
        host: Host,
        story: Story,
        baseline: BaselineFacts | None,
        at_end: Callable[["ObserverContext"], None],
        queries: Mapping[str, str] | None = None,
    ) -> None:
        """`queries` are tried at each reading."""
        super().__init__(host, story.scenario, None, baseline)
        self.queue = _ObservedQueue(self)
        self.played = Played()
        self._story, self._at_end, self._queries = story, at_end, queries or {}
        self._tables: Tables = {}
        self._effects_seen = 0
        # Of the events that were sent since the tables were last read.
        self._types: set[str] = set()
        self._replied = time.monotonic()

    def open(self) -> None:
        super().open()
        self.read_tables()
        self.played.changed_tables.clear()
        self._at_start = self._tables

    def observe(self, *, patience_s: float | None = None, every_order: bool = False) -> None:
        settled = self.settle(patience_s)
        ledger = self.lab.dump()
        self.orders.follow(ledger)
        self.feed.collect()
        self.read_tables()
        self.effects.record(self.orders.all)
        is_quiet = settled and not self.queue.owed and not Timeline(Case(self.recorder.events)).awaits_a_job
        shares = {each: _Placeholders(each, self.orders.share_of(each, ledger)) for each in self.orders.all}
        for order, share in shares.items():
            # An order is rightly unpaid in the app whether or not the events of its opening have come.
            if share.can_be_judged and (is_quiet or not share.balance.is_bought):
                reading = self._reading(order, share)
                reading.beside = [other.ids for other in shares.values() if other is not share]
                self.played.readings.append(reading)

    def finish(self) -> None:
        """Every story has delivered its events by now."""
        self._at_end(self)
        if self.is_baseline and (readings := self.played.readings) and readings[0].status != "unpaid":
            # Its checkout has paid at once, so the order was unpaid only before that.
            nothing = [each | dict.fromkeys(_COUNTED, 0) for each in readings[0].values]
            unpaid = replace(readings[0], after="open", status="unpaid", values=nothing, tables=self._at_start)
            readings.insert(0, replace(unpaid, effects=dict.fromkeys(unpaid.effects, 0)))
        self.lab.drain()
        self.lab.final_dump()
        calls_ms = [each.ms for each in self.recorder.of(ev.ProviderReceived)]
        deliveries = Timeline(Case(self.recorder.events)).genuine
        self.played.acted_on.update(each.sent.event_type for each in deliveries if any(map(each.open_at, calls_ms)))

    def after_delivery(self, event: PendingEvent) -> None:
        """With a delay to wait out, the events of one step are not told apart."""
        self._replied = time.monotonic()
        self._types.add(event.type)
        self.played.sent.add(event.type)
        self.played.event_ids.add(event.id)
        if not isinstance(self.target.settled, Delay) and self.settle(self.baseline.grace_s):
            self.read_tables()

    def read_tables(self) -> list[str]:
        """Read the tables, and attribute any change to the events since the last read. Returns those that changed."""
        before, contents = self._tables, self._contents()
        changed = [name for name, rows in contents.items() if rows != (before[name].rows if name in before else [])]
        self._tables = {
            name: before[name] if name in before and name not in changed else Table(rows)
            for name, rows in contents.items()
        }
        effects_seen = self.effects.fetch()
        if self._types and (changed or effects_seen != self._effects_seen):
            self.played.acted_on |= self._types
            self.played.moments.append(self._tables)
        self.played.changed_tables.update(changed)
        self._types, self._effects_seen = set(), effects_seen
        return changed

    def watch_for_late_work(self) -> None:
        while not self.target.settled and time.monotonic() < self._replied + self.target.linger:
            time.sleep(_LATE_POLL_S)
            before = self._tables
            changed = self.read_tables()
            if any(_without_times(before.get(name)) != _without_times(self._tables[name]) for name in changed):
                self.played.late_s = time.monotonic() - self._replied

    def _contents(self) -> dict[str, list[Row]]:
        assert self.host.storage is not None
        for _ in polls(self.target.timeout):
            try:
                return self.host.storage.contents()
            except Locked:
                continue
            except Unreadable:
                return {}  # An app may make its database only when it first has something to store.
        raise TargetError(f"the target kept its database locked for {self.target.timeout:g} s")

    def _reading(self, order: Order, share: _Placeholders) -> Reading:
        changes = [step for step in self.scenario.steps[: self.step] if step.about and not step.visit]
        unsure = self.effects.unsure(order)
        return Reading(
            story=self.scenario.name,
            way=self._story.way,
            order=order.name,
            after=changes[-1].change,
            status=share.balance.order_status,
            ids={name: value for name, value in share.ids.items() if name != "now"},
            values=share.values,
            tables=self._tables,
            by_app=changes[-1].is_by_app,
            effects={name: count for name, count in self.effects.counts(order).items() if name not in unsure},
            answers=self._answers(share.ids),
        )

    def _answers(self, ids: Row) -> dict[str, list[Any]]:
        answers: dict[str, list[Any]] = {}
        for name, query in self._queries.items():
            assert self.host.storage is not None
            with suppress(InputError, Unreadable):
                answers |= self.host.storage.read({name: query}, ids)
        return answers


def _without_times(table: Table | None) -> list[Row]:
    rows = table.rows if table else []
    return [{name: value for name, value in row.items() if not is_time(name, [value])} for row in rows]
