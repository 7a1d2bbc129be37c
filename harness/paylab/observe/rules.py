"""Works out what a field holds under each status, and where the app contradicts that.

The app may be flawed, so what it does cannot all be taken for right. A rule comes from the plain stories. What the
others show widens it or takes it away, with two exceptions: a status never takes a paid order for an unpaid one or the
other way round, and a balance follows the money.
"""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

from paylab.config.placeholders import fill
from paylab.config.state import Rules
from paylab.observe.columns import names_a_grant
from paylab.observe.fields import SEVERAL, Field
from paylab.observe.readings import Reading
from paylab.trace.timeline import as_number, same

PRICE = "{price}"
_MONEY = [f"{{{name}{form}}}" for name in ("paid", "net", "refunded", "amount") for form in ("", "_decimal")]
_OF_A_SUBSCRIPTION = ["{paid}", "{paid_decimal}", "{periods}", "{amount}", "{amount_decimal}"]
_NOT_PAID = re.compile(r"pending|incomplete|processing|fail|unpaid|requires|await|inactive", re.IGNORECASE)

Seen = list[tuple[Reading, Any]]


@dataclass(eq=False)
class Fit:
    field: Field
    # By status, the values of which it may hold any.
    rules: dict[str, list[Any]] = dataclasses.field(default_factory=dict)
    # The readings that break those rules. A run will report them.
    conflicts: Seen = dataclasses.field(default_factory=list)
    # The pairs of statuses that it tells apart.
    separates: set[frozenset[str]] = dataclasses.field(default_factory=set)
    is_label: bool = False

    @property
    def placeholders(self) -> set[str]:
        return {each for rule in self.rules.values() for each in rule if str(each).startswith("{")}

    def tells_from(self, status: str, other: str) -> bool:
        return frozenset((status, other)) in self.separates


def meets(rule: Iterable[Any], reading: Reading, value: Any) -> bool:
    return any(same(fill(each, values), value) for each in rule for values in reading.values)


class Fitter:
    def __init__(
        self, readings: Sequence[Reading], bought: str, prices: set[str], first_payment: list[Reading]
    ) -> None:
        """`first_payment` has a reading after each single event of one plain payment."""
        self._readings, self._bought, self._prices, self._first_payment = readings, bought, prices, first_payment
        self._templates = _OF_A_SUBSCRIPTION if bought == "active" else _MONEY

    def fit(self, field: Field, *, as_status: bool = False) -> Fit | None:
        """None unless it has a rule for an order that is bought. `as_status` says that the field grants the goods."""
        seen: dict[str, Seen] = defaultdict(list)
        for reading in filter(field.applies_to, self._readings):
            seen[reading.status].append((reading, field.read(reading)))
        values = [value for each in seen.values() for _, value in each]
        if SEVERAL in values or self._bought not in seen:
            return None
        # In the order of the config's keys, so that a rule can follow the one before it.
        seen = {status: seen[status] for status in Rules.model_fields if status in seen}
        is_money = any(isinstance(each, str) and as_number(each) is not None for each in values)
        fit = Fit(field, is_label=field.kind == "value" and not is_money)
        fit.rules = self._of_labels(seen, as_status) if fit.is_label else self._of_numbers(field, seen)
        if self._bought not in fit.rules:
            return None
        if field.kind == "value" and None not in fit.rules.get("unpaid", [None]):
            fit.rules["unpaid"].insert(0, None)  # Its row may be made only by an event.
        fit.conflicts = [each for status, rule in fit.rules.items() for each in seen[status] if not meets(rule, *each)]
        fit.separates = {
            frozenset(pair)
            for pair in combinations(fit.rules, 2)
            for one, other in (pair, pair[::-1])
            if not any(meets(fit.rules[one], *each) for each in _plain(seen[other]))
        }
        return fit

    def varies(self, field: Field) -> bool:
        """Whether it has more values than one, beside nothing."""
        return len({field.read(each) for each in self._readings} - {0, None}) > 1

    def _of_labels(self, seen: dict[str, Seen], as_status: bool) -> dict[str, list[Any]]:
        def labels(some: Seen) -> list[Any]:
            """A price that is not the order's has no place in any rule."""
            own = (PRICE if value and value == each.values[0]["price"] else value for each, value in some)
            return list(dict.fromkeys(each for each in own if each not in self._prices))

        rules = {status: labels(some) for status, some in seen.items()}
        plain = {status: labels(_plain(some)) for status, some in seen.items()}
        if as_status and self._bought in plain[self._bought]:
            # The app has the very word, so a plain story that left the order as unpaid does not show a second one.
            plain[self._bought] = [
                each for each in plain[self._bought] if each == self._bought or each not in plain.get("unpaid", [])
            ]
        granted = plain[self._bought]
        if as_status and all(granted) and set(granted).isdisjoint(plain.get("unpaid", [])):
            denied = {None, *(each for status in plain for each in plain[status]), *rules.get("unpaid", [])}
            denied |= {each for each in rules[self._bought] if _NOT_PAID.search(str(each))}
            for status, rule in rules.items():
                barred = denied if status == self._bought else granted
                rules[status] = [each for each in rule if each in plain[status] or each not in barred]
        return {status: rule for status, rule in rules.items() if rule}

    def _of_numbers(self, field: Field, seen: dict[str, Seen]) -> dict[str, list[Any]]:
        if once := self._booked_once(field):
            return {"unpaid": [0], self._bought: [once]}
        rules: dict[str, list[Any]] = {}
        is_balance = self._is_balance(field, seen)
        for status, some in seen.items():
            earlier = [rule[0] for rule in reversed(rules.values())]
            options = self._options(_plain(some), earlier)
            in_order = [each for each in some if each[0].way != "disordered"]
            chosen = [each for each in options if _all_meet(each, some)]
            if is_balance and status in ("unpaid", "paid", "part_refunded", "refunded"):
                chosen = options or ["{net}"]
            elif field.kind == "effect" or (field.kind == "sum" and names_a_grant(f"{field.table} {field.column}")):
                chosen += [each for each in options if _all_meet(each, in_order)]
            if chosen:
                rules[status] = chosen[:1]
        return rules

    def _options(self, plain: Seen, earlier: list[Any]) -> list[Any]:
        """Those that fit, the likeliest first."""
        first = plain[0][1]
        templates = sorted(self._templates, key=lambda each: each not in earlier)
        options = [*templates, first] if first else [first, *templates]
        return [each for each in options if _all_meet(each, plain)]

    def _is_balance(self, field: Field, seen: dict[str, Seen]) -> bool:
        """It holds what was paid, and a refund takes its own amount off, or more than there was."""
        if field.kind != "sum" or not seen.keys() >= {"paid", "part_refunded"}:
            return False
        paid, after = _plain(seen["paid"]), _plain(seen["part_refunded"])
        if _all_meet("{paid}", paid) and all(value < 0 for _, value in after):
            return True
        return any(
            _all_meet(f"{{paid{form}}}", paid) and _all_meet(f"{{net{form}}}", after) for form in ("", "_decimal")
        )

    def _booked_once(self, field: Field) -> Any:
        """What a payment should come to, if several of its events have each booked the same."""
        if field.kind != "sum" or field.only or field.times != field.per or not self._first_payment:
            return None
        totals = [0, *map(field.read, self._first_payment)]
        rises = [later - total for total, later in pairwise(totals) if later != total]
        if len(rises) < 2 or len(set(rises)) > 1 or rises[0] <= 0:
            return None
        if meets(["{paid}"], self._first_payment[-1], rises[0]):
            return "{paid}"
        return rises[0] if self._bought == "paid" and names_a_grant(field.column) else None


def _plain(some: Seen) -> Seen:
    """Or else all, for a status that no plain story reaches."""
    return [each for each in some if each[0].way == "plain"] or some


def _all_meet(option: Any, some: Seen) -> bool:
    return all(meets([option], *each) for each in some)
