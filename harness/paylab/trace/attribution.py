"""Which call does a movement belong to?"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from paylab.trace import events as ev
from paylab.trace.case import Call, Case

# Past this many readings of one case, they are not all tried and the case cannot hold.
MAX_READINGS = 256


@dataclass(frozen=True)
class Reading:
    """One way to assign every movement to a call. Money that nobody asked for has none."""

    case: Case
    owners: dict[str, Call | None]

    def of_call(self, call: Call) -> list[ev.Moved]:
        return [movement for movement in self.case.movements if self.owners[movement.id] is call]

    def of_intent(self, intent: str) -> list[ev.Moved]:
        owned = ((movement, self.owners[movement.id]) for movement in self.case.movements)
        return [movement for movement, call in owned if call and call.intent == intent]

    def by_policy(self) -> list[ev.Moved]:
        """What no call asked for, of the kinds that the target lists under `may_move`."""
        return [movement for movement in self._unowned() if movement.kind in self.case.started.may_move]

    def unasked(self) -> list[ev.Moved]:
        return [movement for movement in self._unowned() if movement.kind not in self.case.started.may_move]

    def _unowned(self) -> list[ev.Moved]:
        return [movement for movement in self.case.movements if self.owners[movement.id] is None]


def readings(case: Case) -> Iterator[Reading]:
    choices = [_owners(case, movement) for movement in case.movements]
    for chosen in itertools.islice(itertools.product(*choices), MAX_READINGS):
        yield Reading(case, {movement.id: call for movement, call in zip(case.movements, chosen, strict=True)})


def too_many_readings(case: Case) -> bool:
    return math.prod(len(_owners(case, movement)) for movement in case.movements) > MAX_READINGS


def calls_behind(case: Case, seen_ms: float) -> list[Call]:
    """The calls that may have caused a request first seen then."""
    if open_calls := [call for call in case.calls if call.open_at(seen_ms)]:
        return open_calls
    earlier = [call for call in case.calls if call.sent.ms <= seen_ms]
    # A target that had settled had no work left from the calls before that.
    settled_ms = max((event.ms for event in case.of(ev.TargetSettled) if event.ms < seen_ms), default=-math.inf)
    return [call for call in earlier if call.sent.ms > settled_ms] or earlier


def _owners(case: Case, movement: ev.Moved) -> list[Call | None]:
    seen_ms = case.origin(movement).ms
    calls = [call for call in calls_behind(case, seen_ms) if call.sent.operation == movement.kind]
    candidates = [call for call in calls if call.asked_for(movement)]
    if movement.kind not in case.started.may_move:
        candidates = candidates or [call for call in calls if call.open_at(seen_ms)]
    elif [each.id for each in case.movements if each.kind == movement.kind].index(movement.id) >= len(case.intents):
        # A call with no amount would match a fee as well. What is more than one for each intent is left to the control.
        candidates = [call for call in candidates if call.sent.amount is not None]
    # Calls that ask the same for one intent are one candidate. Only `conflict` is a claim about the call's own part.
    distinct: dict[tuple[str, str, str | None], Call | None] = {}
    for call in sorted(candidates, key=lambda call: call.outcome == "conflict"):
        distinct.setdefault((call.intent, repr(call.sent.amount), call.sent.currency), call)
    return list(distinct.values()) or [None]
