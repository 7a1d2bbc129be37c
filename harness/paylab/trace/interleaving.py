"""The statements round a fault on the database hop, in the order of their effect, and which request sent each.

The wire does not say whose a statement is. But only one request runs until the hold, and only its rivals run in it.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from paylab.trace import app_events as ae
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case
from paylab.trace.database_events import ANY_TABLE, RivalsRan, Statement
from paylab.trace.statements import Ended, Sent, own_statements, requests_of

# The request that the fault hit, and its rivals or else whatever came after it.
Side = Literal[1, 2]


@dataclass(frozen=True)
class Turn:
    side: Side
    statement: Statement
    # When it reached the server.
    ms: float

    @property
    def changed(self) -> set[str]:
        return set(self.statement.writes if self.statement.outcome == "ok" and self.statement.rows != 0 else ())

    @property
    def relies_on(self) -> set[str]:
        """The tables that it read with no lock. To lock or to change a row that is not there locks nothing."""
        statement = self.statement
        # Outside a transaction, a lock ends with its statement.
        if statement.effect in ("read", "insert") or (statement.commits and not statement.writes):
            return set(statement.reads)
        return {*statement.reads, *statement.writes} if statement.rows == 0 else set()


@dataclass(frozen=True)
class StaleRead:
    read: Turn
    write: Turn
    # The write was committed by then, and the read saw its transaction's older snapshot.
    by_snapshot: bool


class Interleaving:
    def __init__(self, case: Case, picked: Statement, armed: ev.FaultArmed) -> None:
        self.case, self.picked, self.armed = case, picked, armed
        self.rivals = next((each for each in case.of(RivalsRan) if each.fault == armed.fault), None)
        self.has_queue = any(rules.settled for rules in case.of(oe.RulesDeclared))
        self._released_ms = next(
            (each.ms for each in case.of(ev.FaultReleased) if each.fault == armed.fault), picked.ms
        )
        sent = [each for each in requests_of(case) if each.ms > armed.ms]
        before = [each for each in sent if each.ms <= picked.ms]
        # With a queue, the work may be that of any event of the step.
        self.first: list[Sent] = before if self.has_queue else before[-1:]
        self.later: list[Sent] = [each for each in sent if picked.ms < each.ms < self._until_ms]

    @property
    def is_killed(self) -> bool:
        return bool({"kill", "kill_worker"} & set(self.armed.while_held))

    @property
    def holds_its_commit(self) -> bool:
        return self.armed.selector.get("at") == "commit"

    @cached_property
    def answer(self) -> Ended | None:
        """To the request that the fault hit."""
        return self.answer_to(self.first[-1]) if self.first else None

    def answer_to(self, sent: Sent) -> Ended | None:
        return next((each for each in self.case.events if isinstance(each, Ended) and _answers(each, sent)), None)

    @cached_property
    def turns(self) -> list[Turn]:
        began_ms = self.first[0].ms if self.first else self.armed.ms
        owners: dict[int, Side] = {}
        turns = []
        for statement in own_statements(self.case, began_ms, self._until_ms):
            side = owners[statement.connection] = self._side_of(statement, owners)
            is_held = (
                self.rivals
                and not self.holds_its_commit
                and statement.connection == self.picked.connection
                and statement.ms >= self.picked.ms
            )
            turns.append(Turn(side, statement, max(statement.ms, self._released_ms) if is_held else statement.ms))
        return sorted(turns, key=lambda turn: turn.ms)

    @cached_property
    def others(self) -> list[Sent]:
        """Those of `later` that sent statements, and in a race only the rivals. Most targets ignore most events."""
        sent_ms = [turn.statement.ms for turn in self.turns if turn.side == 2]
        spans = zip(self.later, [*(each.ms for each in self.later[1:]), math.inf], strict=False)
        active = [each for each, end_ms in spans if any(each.ms < ms < end_ms for ms in sent_ms)]
        if self.has_queue or not active:
            return self.later
        return [each for each in active if not self.rivals or each.ms < self.rivals.ms] or active

    def was_blocked(self, turn: Turn) -> bool:
        statement, is_blocked = turn.statement, self.rivals and self.rivals.how == "blocked"
        return bool(is_blocked and turn.side == 2 and statement.ms < self._released_ms <= statement.ended_ms)

    def committed_ms(self, turn: Turn) -> float:
        own = (each.statement for each in self.turns if each.statement.in_transaction == turn.statement.in_transaction)
        later = [each for each in own if each.ms >= turn.statement.ms]
        savepoints = (each.sql for each in later if each.sql.startswith(("savepoint", "release", "rollback")))
        is_undone = next(savepoints, "").startswith("rollback")
        return next((each.ended_ms for each in later if each.commits and not is_undone), math.inf)

    @cached_property
    def stale_reads(self) -> list[StaleRead]:
        """The other request changed the table after each was read, and before its own request had finished writing."""
        writes = [turn for turn in self.turns if turn.changed and self.committed_ms(turn) < math.inf]
        done_ms = {turn.side: self.committed_ms(turn) for turn in writes}
        return [
            StaleRead(read, write, read.ms > self.committed_ms(write))
            for read in (turn for turn in self.turns if self.rivals and turn.relies_on)
            for write in writes
            if write.side != read.side and (read.relies_on & write.changed or ANY_TABLE in write.changed)
            if self._seen_at_ms(read) < self.committed_ms(write) and write.ms < done_ms.get(read.side, -math.inf)
        ]

    @cached_property
    def lone_writes(self) -> list[Turn]:
        """Those that were committed by the time of a fault that broke their request off."""
        own = [turn for turn in self.turns if turn.side == 1 and turn.changed and turn.ms <= self.picked.ms]
        own = [turn for turn in own if not self.has_queue or turn.statement.connection == self.picked.connection]
        committed = [turn for turn in own if not self.rivals and self.committed_ms(turn) < math.inf]
        met_again = {
            name for turn in self.turns if turn.side == 2 for name in turn.relies_on | {*turn.statement.writes}
        }
        return [turn for turn in committed if turn.changed & met_again] or committed

    def _seen_at_ms(self, read: Turn) -> float:
        if read.statement.isolation != "repeatable read":
            return read.ms
        own = (each for each in self.turns if each.statement.in_transaction == read.statement.in_transaction)
        return next(each.ms for each in own if each.statement.effect != "none")

    @cached_property
    def _until_ms(self) -> float:
        """After a race, the next request belongs to neither side."""
        if self.rivals and not self.has_queue and self.rivals.how == "ended":
            return next((each.ms for each in requests_of(self.case) if each.ms > self._released_ms), math.inf)
        reads = (each.ms for each in self.case.of(oe.StateRead) if each.ms > self._released_ms and each.settled)
        return next(reads, math.inf) if not self.case.calls else math.inf

    def _side_of(self, statement: Statement, owners: dict[int, Side]) -> Side:
        if self.rivals and self.has_queue:
            # Several workers may be at it from the start, so time tells nothing.
            return 1 if statement.connection == self.picked.connection else 2
        if statement.ms <= self.picked.ms or statement.in_transaction == self.picked.in_transaction:
            return 1
        is_over = bool(self.answer and self.answer.ms < statement.ms)
        if not self.rivals:
            return 2 if is_over or self.is_killed else 1
        if statement.ms < self._released_ms:
            return 1 if statement.connection == self.picked.connection else 2
        if self.rivals.how == "ended":
            return 1
        return 2 if is_over else owners.get(statement.connection, 2)


def interleaving_of(case: Case) -> Interleaving | None:
    """That of the last fault which took a statement."""
    armed = {each.fault: each for each in case.of(ev.FaultArmed)}
    for seen in reversed(case.faulted_statements):
        if seen.statement and seen.request.fault in armed:
            return Interleaving(case, seen.statement, armed[seen.request.fault])
    return None


def _answers(ended: Ended, sent: Sent) -> bool:
    match ended, sent:
        case oe.DeliveryEnded(delivery=own), oe.DeliverySent(delivery=other):
            return own == other
        case ev.CallEnded(call=own), ev.CallSent(call=other):
            return own == other
        case ae.FlowEnded(flow=own), ae.FlowSent(flow=other):
            return own == other
    return isinstance(ended, oe.CheckoutEnded) and isinstance(sent, oe.CheckoutSent) and ended.ms > sent.ms
