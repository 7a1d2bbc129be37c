"""The faults that can be placed on a target's statements to PostgreSQL, in a schedule that was played."""

import math
from collections.abc import Iterator

from paylab.config.fault import StepFault
from paylab.config.target import Target
from paylab.explore.moves import ON_STATEMENTS
from paylab.explore.schedule import Placed
from paylab.play.faults import StatementFilter
from paylab.runner.statement_choice import choose_among
from paylab.trace.case import Case
from paylab.trace.events import StepBegan
from paylab.trace.statements import DatabaseFacts, own_statements

# Suite `database` goes through a step's statements. A search spends its time on combinations.
_MOST_WHEN_PRUNED = 2


class Statements:
    def __init__(self, target: Target, facts: DatabaseFacts, prunes: bool) -> None:
        most = min(target.most_statements, _MOST_WHEN_PRUNED) if prunes else target.most_statements
        self._target, self._facts = target.model_copy(update={"most_statements": most}), facts

    def in_step(self, case: Case, part: int, sent_ms: float) -> Iterator[Placed]:
        """`sent_ms` is when the step sent its first request."""
        until_ms = next((step.ms for step in case.of(StepBegan) if step.ms > sent_ms), math.inf)
        own = [] if self._facts.unfollowed else own_statements(case, sent_ms, until_ms)
        for name, move in ON_STATEMENTS.items() if own else []:
            choice = choose_among(own, StepFault(**move.fault), self._target, self._facts.default_isolation)
            for each in choice.chosen:
                yield Placed(name, part, part, statement=StatementFilter(**each.pattern.model_dump()))
