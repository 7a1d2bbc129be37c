"""Lists the fields that the rows of an order could give."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from paylab.observe import columns
from paylab.observe.fields import Field
from paylab.observe.join_paths import JoinPath
from paylab.observe.readings import Reading
from paylab.trace.timeline import as_number

_MOST_LABELS = 12


@dataclass
class Candidates:
    readings: Sequence[Reading]
    # `paid`, or for a subscription `active`.
    bought: str
    prices: set[str]
    # The types and the ids of the events that were sent.
    events: set[str]
    is_secret: Callable[[str], bool]

    def __post_init__(self) -> None:
        # By reason, as `table.column`.
        self.left_out: dict[str, set[str]] = defaultdict(set)
        self._currencies = {each.values[0]["currency"] for each in self.readings}

    def of(self, path: JoinPath) -> Iterator[Field]:
        seen: dict[str, set[Any]] = defaultdict(set)
        for row in (row for reading in self.readings for row in path.rows(reading)):
            for column, value in row.items():
                seen[column].update(() if value is None else [value])
        usable = {}
        for column, values in seen.items():
            if reason := self._why_left_out(path, column, values):
                self.left_out[reason].add(f"{path.table}.{column}")
                if reason == "time" and column.isprintable():
                    yield Field("count", path, column)
            elif values:
                usable[column] = values
        labels = {name: values for name, values in usable.items() if all(map(columns.is_label, values))}
        filters = [
            None,
            *((name, each) for name, values in labels.items() for each in sorted(values) if len(values) > 1),
        ]
        # A table that keeps events or notes gets a row for a repeated event, however sound the app.
        everything = set().union(*seen.values())
        if self.events.isdisjoint(everything) and not columns.reads_as_a_log(path.table, everything):
            yield from (Field("count", path, only=only) for only in filters)
        for column, values in usable.items():
            is_status = (
                columns.names_a_status(column) and max(map(abs, filter(None, map(as_number, values))), default=0) < 10
            )
            if all(type(each) in (int, float) for each in values):
                fractions = any(isinstance(each, float) for each in values)
                for only in filters if not is_status or columns.names_a_grant(column) or values <= {0, 1} else []:
                    yield from self._in_other_units(Field("sum", path, column, only, has_fractions=fractions))
                if not (is_status or values <= {0, 1}):
                    continue
            yield Field("value", path, column)
            if column in labels and self.prices.isdisjoint(values):
                yield from self._by_price(Field("value", path, column))

    def _why_left_out(self, path: JoinPath, column: str, values: set[Any]) -> str | None:
        texts = {each for each in values if isinstance(each, str)}
        if values and texts & self.prices and all(each in self.prices or columns.is_label(each) for each in values):
            return None
        if column == path.links[-1].column:
            return "id"
        if reason := columns.why_left_out(column, values):
            return reason
        if any(self.is_secret(str(each)) for each in values):
            return "secret"
        if texts & self.events or {each.lower() for each in texts} & self._currencies:
            return "bookkeeping"
        are_words = all(not each or columns.is_label(each) or as_number(each) is not None for each in texts)
        return None if are_words and len(texts) <= _MOST_LABELS and column.isprintable() else "id"

    def _in_other_units(self, field: Field) -> Iterator[Field]:
        """An app may grant 100 credits for a period, or one for each 10 cents."""
        yield field
        first = next((each for each in self.readings if each.status == self.bought and each.values[0]["paid"]), None)
        if first is None or type(value := field.read(first)) is not int or value <= 0:
            return
        paid = first.values[0]["paid"]
        if value != paid and paid % value == 0:
            yield replace(field, times=paid // value)
        if value != paid and value % paid == 0 and value // paid >= 10:
            yield replace(field, per=value // paid)
        if self.bought == "active" and value not in (1, paid):
            yield replace(field, per=value)

    def _by_price(self, field: Field) -> Iterator[Field]:
        own = (each for each in self.readings if each.status == "active" and each.way != "disordered")
        pairs = {(field.read(each), each.values[0]["price"]) for each in own}
        names, prices = {name for name, _ in pairs}, {price for _, price in pairs}
        if 1 < len(pairs) == len(names) == len(prices) and prices <= self.prices and all(map(columns.is_label, names)):
            yield replace(field, prices=tuple(sorted(pairs)))
