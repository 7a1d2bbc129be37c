"""What a case shows of a target's statements: which are a step's own, and which it sends by itself."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from paylab.trace import app_events as ae
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case
from paylab.trace.database_events import DatabaseUnfollowed, DatabaseWatched, Isolation, Statement, StatementKey

# A request from the lab to the target.
Sent = oe.DeliverySent | oe.CheckoutSent | ev.CallSent | ae.FlowSent
Ended = oe.DeliveryEnded | oe.CheckoutEnded | ev.CallEnded | ae.FlowEnded


@dataclass(frozen=True)
class DatabaseFacts:
    has_statements: bool = False
    # Why some passed unread.
    unfollowed: str | None = None
    background: frozenset[StatementKey] = frozenset()
    default_isolation: Isolation = "read committed"
    # The longest that the target took to send its next statement, while at work or between two polls.
    longest_pause_s: float = 0

    @classmethod
    def of(cls, baseline: Case) -> "DatabaseFacts":
        watched = next(iter(baseline.of(DatabaseWatched)), None)
        polls_ms: dict[StatementKey, list[float]] = defaultdict(list)
        for statement in (each for each in baseline.of(Statement) if watched and each.ms > watched.ms):
            polls_ms[statement.key].append(statement.ms)
        has_queue = any(rules.settled for rules in baseline.of(oe.RulesDeclared))
        pauses_ms = [later - ms for times in polls_ms.values() for ms, later in pairwise(times) if has_queue]
        return cls(
            has_statements=bool(baseline.of(Statement)),
            unfollowed=next((each.reason for each in baseline.of(DatabaseUnfollowed)), None),
            background=frozenset(polls_ms),
            default_isolation=watched.isolation if watched else "read committed",
            longest_pause_s=max(longest_pause_s(baseline, polls_ms), max(pauses_ms, default=0) / 1000),
        )


def longest_pause_s(case: Case, background: Iterable[StatementKey] = ()) -> float:
    """Before a statement of a request's own, since that request or the last such statement."""
    keys = set(background)
    own = [each for each in case.of(Statement) if not each.is_background and each.key not in keys]
    marks = sorted([*requests_of(case), *own], key=lambda each: each.ms)
    began_ms = next((each.ms for each in requests_of(case)), math.inf)
    pauses = (
        later.ms - mark.ms for mark, later in pairwise(marks) if isinstance(later, Statement) and mark.ms >= began_ms
    )
    return max(pauses, default=0) / 1000


def requests_of(case: Case) -> list[Sent]:
    return [each for each in case.events if isinstance(each, Sent)]


def own_statements(case: Case, from_ms: float, until_ms: float = math.inf) -> list[Statement]:
    """Whole transactions, but for those in which the target only did its background work or touched no table."""
    between = [each for each in case.of(Statement) if from_ms <= each.ms < until_ms]
    wanted = {each.in_transaction for each in between if each.request or _is_work(each)}
    return [each for each in between if each.in_transaction in wanted]


def _is_work(statement: Statement) -> bool:
    """A poll counts if it has changed a row."""
    return bool(statement.writes and statement.rows) if statement.is_background else statement.effect != "none"
