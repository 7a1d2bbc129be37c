"""What the search needs to know of one kind of target. `spaces.py` lists the implementations."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from paylab.runner.cases import Played
from paylab.trace.case import Case
from paylab.trace.vocabulary import EXPLORED_SUITE

_LABEL_CHARACTERS = 80


class Schedule(ABC):
    """Immutable and small: the search holds a whole depth of them at once."""

    __slots__ = ()

    @property
    @abstractmethod
    def faults(self) -> list[str]:
        """A short name for each fault, in order. Their number is the schedule's depth."""

    @property
    def rank(self) -> int:
        """Within a depth, lower ranks go first. It matters only when the budget runs out."""
        return 0

    @abstractmethod
    def content(self) -> dict[str, Any]:
        """The scenario, as its file has it, but for `name` and `suite`. `asks` says in words what happens."""

    @abstractmethod
    def smaller(self) -> Iterable["Schedule"]:
        """Schedules that are simpler by one fault or one step."""

    def document(self) -> dict[str, Any]:
        """The whole scenario. Its name depends on its content alone, so it is the same in every run and shard."""
        content = self.content()
        digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]
        label = "-then-".join(self.faults)[:_LABEL_CHARACTERS].rstrip("-") or "no-fault"
        return {"name": f"{label}-{digest}", "suite": EXPLORED_SUITE, **content}


class Space(ABC):
    """The schedules that one target can be put through, given its baseline."""

    def __init__(self, baseline: Played, prunes: bool) -> None:
        """Without `prunes`, schedules that are known to be equivalent are all tried."""
        self.target, self.operation = baseline.plan.target, baseline.plan.operation
        self.prunes = prunes

    @abstractmethod
    def root(self) -> Schedule:
        """The schedule with no fault."""

    @abstractmethod
    def deeper(self, schedule: Schedule, case: Case) -> Iterable[Schedule]:
        """Every way to add one fault to a schedule that was played as `case`. The search drops repeats."""

    @abstractmethod
    def turn(self, first: Schedule) -> int:
        """Deals a schedule with one fault to a shard. Shards must agree on it, whatever else each saw the target do."""

    def beside(self, schedule: Schedule, case: Case) -> Iterable[Schedule]:
        """Schedules of the same depth, which `case` has shown not to be equivalent to this one."""
        return ()
