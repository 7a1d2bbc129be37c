"""What was seen of an app: its tables after each step, beside what the ledger said of each order."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from paylab.observe.stories import Way
from paylab.trace.case import Case

Row = dict[str, Any]


class Table:
    """One table at one moment. Moments between which it did not change share the object."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self._indexes: dict[str, dict[str, list[int]]] = {}

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []

    def index(self, column: str) -> dict[str, list[int]]:
        """The places of the rows, by that column's value as text."""
        if column not in self._indexes:
            places = defaultdict(list)
            for place, row in enumerate(self.rows):
                if row.get(column) not in (None, ""):
                    places[str(row[column])].append(place)
            self._indexes[column] = dict(places)
        return self._indexes[column]


Tables = dict[str, Table]


@dataclass(eq=False)
class Reading:
    """One order at one moment."""

    story: str
    way: Way
    order: str
    # The last change that it went through, as its step is named.
    after: str
    status: str
    # What queries would be given.
    ids: Row
    # What the placeholders of a rule would be. There are several where an app may rightly count in several ways.
    values: list[Row]
    tables: Tables
    # Whether the app itself started that last change.
    by_app: bool = False
    # The counts of the config's `effects`, where they can be told from another order's.
    effects: dict[str, int] = field(default_factory=dict)
    # Those of the other orders at the same moment.
    beside: list[Row] = field(default_factory=list)
    # In a trial, what each drafted query gave. One that could not be run is missing.
    answers: dict[str, list[Any]] = field(default_factory=dict)


@dataclass
class Played:
    """One story on one stage."""

    # Those that a run would judge, and those of an unpaid order.
    readings: list[Reading] = field(default_factory=list)
    # After each single event that the app acted on.
    moments: list[Tables] = field(default_factory=list)
    sent: set[str] = field(default_factory=set)
    event_ids: set[str] = field(default_factory=set)
    # The types after which it wrote, called the provider or sent something.
    acted_on: set[str] = field(default_factory=set)
    changed_tables: set[str] = field(default_factory=set)
    # How long after its last reply it was still writing.
    late_s: float = 0
    # Why it ended early: the app failed, or a step did not apply to it.
    failure: str = ""
    unfit: str = ""
    output: str = ""
    case: Case = field(default_factory=lambda: Case([]))

    @property
    def is_whole(self) -> bool:
        return not (self.failure or self.unfit)
