"""Picks the statements of a step at which a fault could make a difference. The others get no case."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from paylab.config.fault import Fault, StatementPattern
from paylab.config.statement_faults import rivals_of
from paylab.config.steps import Step
from paylab.config.target import Target
from paylab.trace import app_events as ae
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case
from paylab.trace.database_events import ANY_TABLE, Isolation, Statement, StatementKey
from paylab.trace.statements import own_statements

_BEGINS_WITH: dict[str, type[ev.Event]] = {
    **dict.fromkeys(("call", "retry", "lookup"), ev.CallSent),
    **dict.fromkeys(("deliver", "redeliver"), oe.DeliverySent),
    "pay": oe.CheckoutSent,
}
_MOST_OCCURRENCES = 1000


@dataclass(frozen=True)
class Candidate:
    seen: Statement
    # Which of the step's statements with its key.
    nth: int
    # Whether a transaction that wrote is committed with it, and the tables of that transaction.
    committed: frozenset[str]
    at: Literal["start", "commit", "rows"] = "start"

    @property
    def pattern(self) -> StatementPattern:
        return StatementPattern(sql=self.seen.sql, after=self.seen.after, nth=self.nth, at=self.at)

    @property
    def writes(self) -> set[str]:
        return {*self.seen.writes, *self.committed}


class Choice(NamedTuple):
    chosen: list[Candidate]
    statements: int
    unplayed: int


def choose_statements(
    case: Case, steps: Sequence[Step], index: int, fault: Fault, target: Target, isolation: Isolation
) -> Choice:
    """`case` is a play of `steps`, in which the step at `index` met no such fault."""
    own = _of_step(case, steps, index)
    if not fault.has_rivals:
        return choose_among(own, fault, target, isolation)
    rivals = _of_rivals(case, steps, index)
    until_ms = math.inf if rivals else _rivals_within_step_until(case, steps, index, own, target)
    return choose_among(own, fault, target, isolation, rivals, until_ms)


def choose_among(
    own: Sequence[Statement],
    fault: Fault,
    target: Target,
    isolation: Isolation,
    rivals: Sequence[Statement] = (),
    until_ms: float = math.inf,
) -> Choice:
    """`own` are a step's statements. A rival may do all that they do, too. None is left for those after `until_ms`."""
    every = _candidates(own)
    written = {name for each in (*rivals, *own) for name in each.writes}
    if fault.has_rivals:
        fitting = [each for each in every if each.seen.ms < until_ms and _can_race(each, written)]
        fitting = [place for each in fitting for place in (each, *_before_its_own_commit(each, fault))]
    else:
        fitting = [each for each in every if _can_suffer(each, fault, each.seen.isolation or isolation)]
        fitting += _polls_that_took_work(own) if fault.type.stops == "response" else []
    ranks = _ranks(fitting, written, " ".join(target.queries.values()))
    worth_playing = sorted((each for each in range(len(fitting)) if ranks[each] < math.inf), key=ranks.__getitem__)
    chosen = sorted(worth_playing[: target.most_statements])
    return Choice([fitting[each] for each in chosen], len(every), len(worth_playing) - len(chosen))


def _span_ms(case: Case, index: int) -> tuple[float, float]:
    began_ms = [*(step.ms for step in case.of(ev.StepBegan)), math.inf, math.inf]
    return began_ms[min(index, len(began_ms) - 2)], began_ms[min(index + 1, len(began_ms) - 1)]


def _of_step(case: Case, steps: Sequence[Step], index: int) -> list[Statement]:
    """From its first request on, since the fault is armed only once the target has started and the order is ready."""
    began_ms, until_ms = _span_ms(case, index)
    sent = case.of(_BEGINS_WITH.get(steps[index].verb, ae.FlowSent))
    return own_statements(case, next((each.ms for each in sent if each.ms > began_ms), until_ms), until_ms)


def _of_rivals(case: Case, steps: Sequence[Step], index: int) -> list[Statement]:
    numbers = range(index + 1, index + 1 + len(rivals_of(steps, index)))
    return [each for number in numbers for each in own_statements(case, *_span_ms(case, number))]


def _rivals_within_step_until(
    case: Case, steps: Sequence[Step], index: int, own: list[Statement], target: Target
) -> float:
    """For rivals that sent nothing in the rehearsal. A repeat, or a sibling, would do what the step itself did."""
    step, rivals = steps[index], rivals_of(steps, index)
    if any(rival.redeliver or (rival.verb == step.verb and not rival.deliver) for rival in rivals):
        return math.inf
    if not (step.deliver and own and any(rival.deliver and rival.deliver.of == step.deliver.of for rival in rivals)):
        return -math.inf
    # Only the events before the last one that had statements have a sibling left to meet.
    last_sent_ms = max(each.ms for each in case.of(oe.DeliverySent) if each.ms < own[-1].ms)
    return math.inf if target.settled else last_sent_ms


def _candidates(statements: Iterable[Statement]) -> list[Candidate]:
    counts: Counter[StatementKey] = Counter()
    written: dict[tuple[int, int], set[str]] = {}
    found = []
    for each in statements:
        counts[each.key] += 1
        tables = written.setdefault(each.in_transaction, set())
        tables.update(each.writes if each.outcome == "ok" and each.rows != 0 else ())
        committed = frozenset(tables if each.commits else ())
        if (each.effect != "none" or committed) and not each.is_background and counts[each.key] <= _MOST_OCCURRENCES:
            found.append(Candidate(each, counts[each.key], committed))
    return found


def _before_its_own_commit(each: Candidate, fault: Fault) -> list[Candidate]:
    """One statement can check and then act, as `insert ... where not exists` does, and so race with itself."""
    checks_and_acts = each.committed and each.seen.reads and each.seen.writes and "; " not in each.seen.sql
    return [replace(each, at="commit")] if checks_and_acts and fault.type.stops == "request" else []


def _polls_that_took_work(own: Sequence[Statement]) -> list[Candidate]:
    """Only its answer tells such a poll from the idle ones. It may claim a job for good."""
    claimed = {each.in_transaction: frozenset(each.writes) for each in own if each.writes and each.rows}
    took = {each.key: each for each in own if each.is_background and each.commits and each.in_transaction in claimed}
    return [Candidate(each, 1, claimed[each.in_transaction], "rows") for each in took.values()]


def _is_contested(read: Statement, written: set[str]) -> bool:
    return ANY_TABLE in written or not written.isdisjoint(read.reads)


def _can_race(each: Candidate, written: set[str]) -> bool:
    """To hold a read of what nobody writes comes to the same as to hold the next statement."""
    return each.seen.effect != "read" or _is_contested(each.seen, written)


def _can_suffer(each: Candidate, fault: Fault, isolation: Isolation) -> bool:
    effect = each.seen.effect
    if fault.kind == "deadlock":
        return effect in ("lock", "insert", "write")
    if fault.kind == "serialization-failure":
        may_meet_a_newer_row = (
            effect == "write" or " on conflict " in each.seen.sql or (effect != "read" and each.seen.reads)
        )
        return isolation == "serializable" or (isolation == "repeatable read" and bool(may_meet_a_newer_row))
    # A kill anywhere in a transaction leaves what a kill at its commit does. An error may be caught in any place.
    is_about_commits = fault.type.stops == "response" or any(step.kill for step in fault.held_steps)
    return bool(each.committed) or not is_about_commits


def _ranks(fitting: list[Candidate], written: set[str], state_queries: str) -> list[float]:
    """The lowest are played first. The middle rounds of a loop are not played at all."""
    judged = set(re.findall(r"\w+", state_queries.lower()))
    last = {each.seen.key: each.nth for each in fitting}
    ranks: list[float] = []
    has_read = False
    for number, each in enumerate(fitting):
        is_read = each.seen.effect == "read"
        is_judged = not judged.isdisjoint(name.lower() for name in each.writes)
        acts_on_a_read = has_read and not is_read
        has_read = is_read and (has_read or _is_contested(each.seen, written))
        if is_judged or acts_on_a_read:
            tier = 0.0
        elif each.nth in (1, last[each.seen.key]):
            tier = 2 if is_read else 1
        else:
            tier = math.inf
        # Within a tier, a limit then leaves statements from all over the step.
        ranks.append(tier + int(f"{number:016b}"[::-1], 2) / 2**16)
    return ranks
