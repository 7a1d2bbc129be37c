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
class JoinPath:
    """From a query's parameter, through one table after another, to the rows of an order."""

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


def find_join_paths(readings: Sequence[Reading], changed: set[str]) -> list[JoinPath]:
    """To the tables that changed. Of those that find the same rows, only the best."""
    # One last reading of each order is enough to find where its values are.
    samples = list({(each.story, each.order): each for each in readings if each.way == "plain"}.values())
    samples += [each for each in readings if each.way == "plain" and each.after == "pay"][:1]
    best: dict[str, list[JoinPath]] = {}
    found = _with_lone_keys_trusted({path for reading in samples for path in _direct(reading)}, changed)
    known: set[JoinPath] = set()
    for _ in range(_MOST_LINKS):
        known |= found
        for table in {path.table for path in found}:
            fitting = [path for path in found if path.table == table and _separates_orders(path, readings)]
            best[table] = _distinct([*best.get(table, []), *fitting], readings)
        new = [path for paths in best.values() for path in paths if path in found]
        found = {longer for path in new for each in samples for longer in _longer(path, each)} - known
    return [path for table in sorted(best.keys() & changed) for path in best[table] if _follows(path, readings)]


def _direct(reading: Reading) -> Iterator[JoinPath]:
    for parameter, value in reading.ids.items():
        for table, column in _places_of(value, reading):
            if as_number(value) is None or _is_named_for(table, column, set(words(parameter))):
                yield JoinPath(parameter, (Link(table, column),))
            elif is_id(column):
                yield JoinPath(parameter, (Link(table, column),), doubts=1)


def _with_lone_keys_trusted(paths: set[JoinPath], changed: set[str]) -> set[JoinPath]:
    """A number that `checkout` saved is the key of some row. If only one table can have that row, it is that one."""
    keys = [
        path for path in paths if path.table in changed and (not path.doubts or len(words(path.links[0].column)) == 1)
    ]
    lone = {path for path in keys if sum(each.parameter == path.parameter for each in keys) == 1}
    return paths - lone | {replace(path, doubts=0) for path in lone}


def _longer(path: JoinPath, reading: Reading) -> Iterator[JoinPath]:
    visited = {link.table for link in path.links}
    for source, value in (item for row in path.rows(reading) for item in row.items()):
        is_number = as_number(value) is not None
        if is_time(source, [] if is_id(source) else [value]) or not source.isprintable():
            continue
        if not is_id(source) and (is_number or (is_label(value) and not any(map(str.isdigit, value)))):
            continue
        for table, column in _places_of(value, reading):
            doubts = _doubts_about_numbers(Link(path.table, source), Link(table, column)) if is_number else 0
            if table not in visited and doubts is not None:
                yield replace(path, links=(*path.links, Link(table, column, source)), doubts=path.doubts + doubts)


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


def _separates_orders(path: JoinPath, readings: Sequence[Reading]) -> bool:
    return all(
        set(path.places(each, each.ids)).isdisjoint(path.places(each, other))
        for each in filter(path.applies_to, readings)
        for other in each.beside
    )


def _follows(path: JoinPath, readings: Sequence[Reading]) -> bool:
    """Whether its rows are written after the checkout. A buyer's account is not, though only a payment leads to it."""
    plain = sorted((each for each in readings if each.way == "plain"), key=lambda each: (each.story, each.order))
    return any(
        row not in (other.tables[path.table].rows if path.table in other.tables else [])
        for pair in pairwise(plain)
        if (pair[0].story, pair[0].order) == (pair[1].story, pair[1].order)
        for one, other in (pair, pair[::-1])
        for row in path.rows(one)
    )


def _distinct(paths: list[JoinPath], readings: Sequence[Reading]) -> list[JoinPath]:
    by_rows: dict[object, JoinPath] = {}
    for path in sorted(paths, key=lambda path: (path.rank, path.parameter, path.links)):
        by_rows.setdefault(tuple(path.places(each, each.ids) for each in readings), path)
    # A doubtful path that finds other rows than a sure one has met them by chance.
    is_sure = any(not path.doubts for path in paths)
    return [path for path in by_rows.values() if not (is_sure and path.doubts)][:_MOST_FOR_A_TABLE]
