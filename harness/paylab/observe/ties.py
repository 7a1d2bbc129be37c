"""Finds the ways in which a query can get from an order to its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from paylab.observe.columns import is_id, is_label, is_log, is_time, words
from paylab.observe.readings import Reading, Row
from paylab.trace.timeline import as_number

_MOST_LINKS = 3
_MOST_FOR_A_TABLE = 6
# These name one purchase. The others also find what an order's earlier purchase has left, or a forgery.
_NARROW = ("subscription_id", "session_id", "payment_id", "charge_id")
_OF_THE_BUYER = ("email", "customer_id")


class Link(NamedTuple):
    table: str
    column: str
    # The column of the link before it whose values it has.
    source: str = ""


@dataclass(frozen=True)
class Tie:
    parameter: str
    links: tuple[Link, ...]
    # The links that rest only on two small numbers being equal.
    doubts: int = 0

    @property
    def table(self) -> str:
        return self.links[-1].table

    @property
    def rank(self) -> tuple[int, bool, int, int]:
        """The least is the best."""
        order = ("order", "", *_OF_THE_BUYER, *_NARROW)
        place = order.index(self.parameter if self.parameter in order else "")
        return self.doubts, self.parameter in _NARROW, len(self.links), place

    def applies_to(self, reading: Reading) -> bool:
        """A run skips a case with two orders that the query cannot tell apart."""
        own = reading.ids.get(self.parameter)
        return own is None or all(other.get(self.parameter) != own for other in reading.beside)

    def rows(self, reading: Reading) -> list[Row]:
        table = reading.tables.get(self.table)
        return [table.rows[place] for place in self.places(reading, reading.ids)] if table else []

    def places(self, reading: Reading, ids: Row) -> tuple[int, ...]:
        rows: list[Row] = [{"": ids.get(self.parameter)}]
        places: list[int] = []
        for link in self.links:
            if link.table not in reading.tables:
                return ()
            table = reading.tables[link.table]
            wanted = {str(row[link.source]) for row in rows if row.get(link.source) is not None}
            places = sorted(place for value in wanted for place in table.index(link.column).get(value, ()))
            rows = [table.rows[place] for place in places]
        return tuple(places)

    def condition(self, quoted: Callable[[str], str]) -> str:
        sql = f"{quoted(self.links[0].column)} = :{self.parameter}"
        for before, link in zip(self.links, self.links[1:], strict=False):
            sql = f"{quoted(link.column)} in (select {quoted(link.source)} from {before.table} where {sql})"
        return sql


def find_ties(readings: Sequence[Reading], changed: set[str]) -> list[Tie]:
    """To the tables that changed. Of those that find the same rows, only the best."""
    # One last reading of each order is enough to find where its values are.
    samples = list({(each.story, each.order): each for each in readings if each.way == "plain"}.values())
    samples += [each for each in readings if each.way == "plain" and each.after == "pay"][:1]
    best: dict[str, list[Tie]] = {}
    found = _with_lone_keys_trusted({tie for reading in samples for tie in _direct(reading)}, changed)
    known: set[Tie] = set()
    for _ in range(_MOST_LINKS):
        known |= found
        for table in {tie.table for tie in found}:
            fitting = [tie for tie in found if tie.table == table and _separates_orders(tie, readings)]
            best[table] = _distinct([*best.get(table, []), *fitting], readings)
        new = [tie for ties in best.values() for tie in ties if tie in found]
        found = {longer for tie in new for each in samples for longer in _longer(tie, each)} - known
    return [tie for table in sorted(best.keys() & changed) for tie in best[table] if _follows(tie, readings)]


def _direct(reading: Reading) -> Iterator[Tie]:
    for parameter, value in reading.ids.items():
        for table, column in _places_of(value, reading):
            if as_number(value) is None or _is_named_for(table, column, set(words(parameter))):
                yield Tie(parameter, (Link(table, column),))
            elif is_id(column):
                yield Tie(parameter, (Link(table, column),), doubts=1)


def _with_lone_keys_trusted(ties: set[Tie], changed: set[str]) -> set[Tie]:
    """A number that `checkout` saved is the key of some row. If only one table can have that row, it is that one."""
    keys = [tie for tie in ties if tie.table in changed and (not tie.doubts or len(words(tie.links[0].column)) == 1)]
    lone = {tie for tie in keys if sum(each.parameter == tie.parameter for each in keys) == 1}
    return ties - lone | {replace(tie, doubts=0) for tie in lone}


def _longer(tie: Tie, reading: Reading) -> Iterator[Tie]:
    visited = {link.table for link in tie.links}
    for source, value in (item for row in tie.rows(reading) for item in row.items()):
        is_number = as_number(value) is not None
        if is_time(source, [] if is_id(source) else [value]) or not source.isprintable():
            continue
        if not is_id(source) and (is_number or (is_label(value) and not any(map(str.isdigit, value)))):
            continue
        for table, column in _places_of(value, reading):
            doubts = _doubts_about_numbers(Link(tie.table, source), Link(table, column)) if is_number else 0
            if table not in visited and doubts is not None:
                yield replace(tie, links=(*tie.links, Link(table, column, source)), doubts=tie.doubts + doubts)


def _places_of(value: object, reading: Reading) -> Iterator[tuple[str, str]]:
    for name, table in reading.tables.items() if value is not None else ():
        for column in table.columns if name.isprintable() and not is_log(name) else ():
            if column.isprintable() and str(value) in table.index(column):
                yield name, column


def _subject(table: str, column: str) -> set[str]:
    """What a key is the key of: `user` for both `users.id` and `orders.user_id`."""
    own = words(column)[:-1] if is_id(column) else words(column)
    return set((own or words(table))[-1:])


def _is_named_for(table: str, column: str, subject: set[str]) -> bool:
    return not subject.isdisjoint(_subject(table, column))


def _doubts_about_numbers(one: Link, other: Link) -> int | None:
    """None if they can hardly be a key and its foreign key."""
    if _is_named_for(other.table, other.column, _subject(one.table, one.column)):
        return 0
    own_keys = [len(words(each.column)) == 1 for each in (one, other)]
    return 1 if is_id(other.column) and own_keys.count(True) == 1 else None


def _separates_orders(tie: Tie, readings: Sequence[Reading]) -> bool:
    return all(
        set(tie.places(each, each.ids)).isdisjoint(tie.places(each, other))
        for each in filter(tie.applies_to, readings)
        for other in each.beside
    )


def _follows(tie: Tie, readings: Sequence[Reading]) -> bool:
    """Whether its rows are written after the checkout. A buyer's account is not, though only a payment leads to it."""
    plain = sorted((each for each in readings if each.way == "plain"), key=lambda each: (each.story, each.order))
    return any(
        row not in (other.tables[tie.table].rows if tie.table in other.tables else [])
        for pair in pairwise(plain)
        if (pair[0].story, pair[0].order) == (pair[1].story, pair[1].order)
        for one, other in (pair, pair[::-1])
        for row in tie.rows(one)
    )


def _distinct(ties: list[Tie], readings: Sequence[Reading]) -> list[Tie]:
    by_rows: dict[object, Tie] = {}
    for tie in sorted(ties, key=lambda tie: (tie.rank, tie.parameter, tie.links)):
        by_rows.setdefault(tuple(tie.places(each, each.ids) for each in readings), tie)
    # A doubtful tie that finds other rows than a sure one has met them by chance.
    is_sure = any(not tie.doubts for tie in ties)
    return [tie for tie in by_rows.values() if not (is_sure and tie.doubts)][:_MOST_FOR_A_TABLE]
