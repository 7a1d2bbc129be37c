"""Schedules for a tool: some calls for one intent, with faults on them, and then a retry with none."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

from paylab.config.target import ToolTarget
from paylab.explore.base import Schedule, Space
from paylab.explore.tool_moves import MOVES, ON_REQUESTS, Move
from paylab.play.faults import RequestFilter
from paylab.play.route import stops_of
from paylab.trace import events as ev
from paylab.trace.case import Case, Exchange


class Placed(NamedTuple):
    name: str
    # None for a fault on the call itself.
    aim: RequestFilter | None = None
    # Whether it spares the target's own repeats of the request.
    once: bool = False

    @property
    def move(self) -> Move:
        return MOVES[self.name]

    def fault(self) -> dict[str, Any]:
        fault = dict(self.move.fault)
        if self.aim:
            nth = {"nth": self.aim.nth} if self.aim.nth > 1 else {}
            # A target need not do the same twice, and a fault that has nothing to hit proves nothing.
            fault |= {"request": {"method": self.aim.method, "path": self.aim.path, **nth}, "if_unsent": "skipped"}
        return fault | ({"attempts": 1} if self.once else {})

    def words(self, call: int) -> str:
        if not self.aim:
            return f"Call {call} {self.move.words}."
        which = f"{self.aim.method} {self.aim.path}{f' number {self.aim.nth}' if self.aim.nth > 1 else ''}"
        return f"In call {call}, {which} {self.move.words}{', once' if self.once else ''}."


Calls = tuple[tuple[Placed, ...], ...]


@dataclass(frozen=True, slots=True)
class ToolSchedule(Schedule):
    operation: str
    looks_up: bool
    calls: Calls

    @property
    def faults(self) -> list[str]:
        return [placed.name for call in self.calls for placed in call]

    @property
    def rank(self) -> int:
        # After a call that went through, most tools only repeat what they stored.
        return sum(MOVES[name].rare for name in self.faults) + (not self.calls[0])

    def content(self) -> dict[str, Any]:
        steps: list[Any] = []
        for call in self.calls:
            faults = [placed.fault() for placed in call if placed.move.fault]
            steps.append({"call": {"faults": faults}} if faults else "call")
            steps += dict.fromkeys(placed.move.then for placed in call if placed.move.then)
        story = [placed.words(number) for number, call in enumerate(self.calls, 1) for placed in call]
        return {
            "asks": " ".join([*story, "The caller retries. Is the money moved once, and is every reply true?"]),
            "operations": [self.operation],
            "steps": [*steps, "retry", *(["lookup"] if self.looks_up else [])],
        }

    def smaller(self) -> Iterator["ToolSchedule"]:
        for index, call in enumerate(self.calls):
            before, after = self.calls[:index], self.calls[index + 1 :]
            if before or after:
                yield self.of((*before, *after))
            for skipped in range(len(call)):
                yield self.of((*before, call[:skipped] + call[skipped + 1 :], *after))

    def of(self, calls: Calls) -> "ToolSchedule":
        return replace(self, calls=calls)

    def ending_in(self, *last_call: Placed) -> "ToolSchedule":
        return self.of((*self.calls[:-1], last_call))


class ToolSpace(Space):
    def root(self) -> ToolSchedule:
        assert self.operation is not None
        return ToolSchedule(self.operation, cast(ToolTarget, self.target).looks_up(self.operation), ((),))

    def deeper(self, schedule: Schedule, case: Case) -> Iterator[ToolSchedule]:
        """A new fault always comes after those that are there, so no set of faults is reached in two orders."""
        assert isinstance(schedule, ToolSchedule)
        *earlier, last = schedule.calls
        number = sum(1 + _overlaps(call) for call in earlier)
        for placed in self._placements(case, last, _requests_of(case, number, 1 + _overlaps(last))):
            yield schedule.ending_in(*last, placed)
        for placed in self._placements(case, (), _requests_of(case, number + 1 + _overlaps(last), 1)):
            yield schedule.of((*schedule.calls, (placed,)))

    def turn(self, first: Schedule) -> int:
        assert isinstance(first, ToolSchedule)
        (placed,) = first.calls[-1]
        where = f"{first.operation} {len(first.calls)} {placed.aim}"
        return zlib.crc32(where.encode()) + list(MOVES).index(placed.name)

    def beside(self, schedule: Schedule, case: Case) -> Iterator[ToolSchedule]:
        """To fault one attempt or all of them is the same, unless the target made more than one."""
        assert isinstance(schedule, ToolSchedule)
        if not schedule.calls[-1]:
            return
        *others, newest = schedule.calls[-1]
        can_repeat = newest.aim and not newest.once and not newest.move.while_held
        if can_repeat and (not self.prunes or len(_taken_by_newest(case)) > 1):
            yield schedule.ending_in(*others, newest._replace(once=True))

    def _placements(self, case: Case, present: tuple[Placed, ...], requests: list[Exchange]) -> Iterator[Placed]:
        verbs = {verb for placed in present for verb in placed.move.while_held}
        if "kill" in verbs or any(placed.name == "restart" for placed in present):
            return
        yield Placed("restart")
        if "cancel" in verbs or any(placed.aim is None for placed in present):
            return  # Nothing of the call is left.
        if not verbs:
            yield Placed("lose-reply")
        after_ms = next((seen.request.ms for seen in _taken_by_newest(case)), math.inf) if present else -math.inf
        for seen, stop in zip(requests, stops_of(case, requests), strict=True):
            if seen.request.ms > after_ms and seen.request.fault is None:
                fitting = (name for name, move in ON_REQUESTS.items() if self._fits(move, case, seen, verbs))
                yield from (Placed(name, stop.aim) for name in fitting)

    def _fits(self, move: Move, case: Case, seen: Exchange, verbs: set[str]) -> bool:
        if self.prunes and seen.request.method == "GET" and not move.on_reads:
            return False
        if move.fault["kind"] == "hold-in-provider":
            # The provider answers a used key at once, so there is no work to hold.
            answers = (each for each in case.of(ev.ProviderAnswered) if each.request == seen.request.request)
            if not any(answer.result == "ok" for answer in answers):
                return False
        if "cancel" in move.while_held and self.target.settled:
            return False  # Its calls are over before it makes a request.
        # Once two calls are open, "the call" to cancel or to overlap is no longer one thing.
        return not verbs or move.while_held in ([], ["kill"])


def _overlaps(call: tuple[Placed, ...]) -> int:
    return sum(placed.move.while_held.count("call") for placed in call)


def _requests_of(case: Case, first: int, count: int) -> list[Exchange]:
    """The requests from the start of a call to the start of the one that comes `count` calls later."""
    starts_ms = [call.sent.ms for call in case.all_calls] + [math.inf] * (first + count + 1)
    return [seen for seen in case.provider_exchanges if starts_ms[first] <= seen.request.ms < starts_ms[first + count]]


def _taken_by_newest(case: Case) -> list[Exchange]:
    newest = [armed.fault for armed in case.of(ev.FaultArmed)][-1:]
    return [seen for seen in case.provider_exchanges if seen.request.fault in newest]
