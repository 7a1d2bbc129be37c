"""A case with an app, indexed for the checks: its deliveries, and the readings of its storage that may be judged."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, get_args

from paylab.checks.findings import ComparedField, Comparison
from paylab.trace import app_events as app
from paylab.trace.case import Case

# An event that was refused this often with no fault counts as delivered.
MOST_REFUSALS = 5
# Nobody's `setup` need make more orders than any scenario without `tries` uses.
_ORDERS_SURELY_KNOWN = 2
_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?")


@dataclass(frozen=True)
class Delivery:
    sent: app.DeliverySent
    ended: app.DeliveryEnded | None

    @property
    def acknowledged(self) -> bool:
        return self.ended is not None and self.ended.acknowledged

    @property
    def forged(self) -> bool:
        return self.sent.signing in get_args(app.Forgery)


def as_number(value: Any) -> Decimal | None:
    is_numeric = isinstance(value, int | float) or (isinstance(value, str) and _NUMBER.fullmatch(value))
    return Decimal(str(int(value) if isinstance(value, bool) else value)) if is_numeric else None


def same(expected: Any, stored: Any) -> bool:
    """SQLite has no booleans and keeps numbers in text columns, so 1, true and "1" are one value. Null is not 0."""
    number = as_number(expected)
    return bool(expected == stored) or (number is not None and number == as_number(stored))


def options(expected: Any) -> list[Any]:
    return expected if isinstance(expected, list) else [expected]


def satisfies(state: dict[str, Any], rule: dict[str, Any]) -> bool:
    return all(name in state and any(same(each, state[name]) for each in options(rule[name])) for name in rule)


def contents(read: app.StateRead) -> dict[str, Any]:
    return read.state | read.several


def is_blank(read: app.StateRead) -> bool:
    return not any(contents(read).values())


def shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


class Timeline:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.rules = next(iter(case.of(app.RulesDeclared)), app.RulesDeclared())
        self.caused = {event.event: event for event in case.of(app.WebhookCaused)}
        ended = {event.delivery: event for event in case.of(app.DeliveryEnded)}
        self.deliveries = [Delivery(sent, ended.get(sent.delivery)) for sent in case.of(app.DeliverySent)]
        self.genuine = [delivery for delivery in self.deliveries if not delivery.forged]
        self.reads: dict[str, list[app.StateRead]] = {}
        for read in case.of(app.StateRead):
            self.reads.setdefault(read.order, []).append(read)

    @cached_property
    def delivered_ms(self) -> dict[str, float]:
        """When each event was acknowledged, or refused for the last time that counts."""
        delivered: dict[str, float] = {}
        refusals: Counter[str] = Counter()
        for delivery in self.genuine:
            event = delivery.sent.event
            refusals[event] += not (delivery.acknowledged or delivery.sent.faulted)
            if delivery.ended and (delivery.acknowledged or refusals[event] >= MOST_REFUSALS):
                delivered[event] = min(delivery.ended.ms, delivered.get(event, math.inf))
        return delivered

    @cached_property
    def refused_for_good(self) -> list[Delivery]:
        """The last delivery of each event that the app never acknowledged."""
        taken = {delivery.sent.event for delivery in self.genuine if delivery.acknowledged}
        last = {delivery.sent.event: delivery for delivery in self.genuine}
        return [delivery for event, delivery in last.items() if event not in taken and event in self.delivered_ms]

    def is_quiet(self, read: app.StateRead) -> bool:
        """Whether the app had settled, with every event so far delivered and no delivery open."""
        owed = (self.delivered_ms.get(event.event, math.inf) for event in self.caused.values() if event.ms <= read.ms)
        ends = (each.ended.ms if each.ended else math.inf for each in self.deliveries if each.sent.ms <= read.ms)
        return read.settled and max([*owed, *ends], default=0) <= read.ms

    @cached_property
    def judged(self) -> list[app.StateRead]:
        reads = (read for read in self.case.of(app.StateRead) if read.order not in self.unknown_orders)
        return [read for read in reads if read.expected is not None and self.is_quiet(read)]

    @cached_property
    def has_rows_beforehand(self) -> bool:
        """Whether the app knew its first order before it was told of it."""
        first = next(iter(self.case.of(app.StateRead)), None)
        return first is not None and not is_blank(first) and all(first.ms < each.sent.ms for each in self.deliveries)

    @cached_property
    def unknown_orders(self) -> list[str]:
        """Where the app's rows are made beforehand, they run out. Orders past the last row say nothing about it."""
        orders = list(self.reads)
        if self.rules.checkout or not self.case.of(app.OrderOpened) or not orders:
            return []
        if self.has_rows_beforehand:
            return [order for order in orders if is_blank(self.reads[order][0])]
        if not any(step.try_number for step in self.case.of(app.StepBegan)):
            return []
        touched = [index for index, order in enumerate(orders) if not all(map(is_blank, self.reads[order]))]
        return orders[max([_ORDERS_SURELY_KNOWN - 1, *touched]) + 1 :]

    def compare(self, read: app.StateRead, expected: dict[str, Any]) -> Comparison:
        fields = [
            ComparedField(
                name=name,
                expected=options(expected.get(name, [])),
                stored=stored,
                agrees=name not in read.several and satisfies(read.state, {name: expected.get(name)}),
            )
            for name, stored in contents(read).items()
            if name in expected or name in read.several
        ]
        label = next((step.label for step in self.case.of(app.StepBegan) if step.step == read.step), "")
        standing = read.ledger.standing if read.ledger else None
        return Comparison(
            step=read.step, label=label, order=read.order, standing=standing, fields=fields, line=read.line
        )

    def first_parting(self) -> app.StateRead | None:
        return next((read for read in self.judged if self.differs(read)), None)

    def differs(self, read: app.StateRead) -> bool:
        present = {name: value for name, value in (read.expected or {}).items() if name in read.state}
        return bool(read.several) or not satisfies(read.state, present)

    def has_excess(self, read: app.StateRead) -> bool:
        """Whether it holds more rows or a greater number than it should."""
        for name, expected in (read.expected or {}).items():
            stored, limits = as_number(read.state.get(name)), [as_number(each) for each in options(expected)]
            if stored is not None and any(limits) and all(limit is None or stored > limit for limit in limits):
                return True
        return bool(read.several)
