"""What a finding says of a fault on a statement: where it was forced, and for a violation the two sides' statements."""

import math
from collections.abc import Iterator

from paylab.checks.breach import Breach
from paylab.checks.causes.choice import name_cause
from paylab.checks.causes.database import explain
from paylab.checks.findings import ForcedSchedule, StatementRow
from paylab.faults.table import FAULTS
from paylab.trace import app_events as ae
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case
from paylab.trace.interleaving import Interleaving, Side, Turn, interleaving_of
from paylab.trace.statements import Sent
from paylab.trace.timeline import Timeline

_MOST_ROWS, _MOST_MARKS, _MOST_NAMES = 24, 4, 2
_BOUNDS = ("begin", "start", "commit", "rollback")
_OUTCOMES = {"rolled-back": "rolled back", "not-run": "not run"}


def forced_schedule(case: Case, breaches: list[Breach]) -> ForcedSchedule | None:
    """It also puts the causes that the statements show before the violations' others."""
    if not (seen := case.view(interleaving_of)):
        return None
    marks: dict[int, str] = {}
    made_by = case.started.forced
    for each in (each for each in breaches if each.violation.invariant in ("expected-state", "at-most-once")):
        causes, own = explain(seen, case.view(Timeline).first_mismatch() if each.comparison else None)
        # A rehearsal that held has ruled the plainer causes out. Without one, only marked statements count.
        if causes and (made_by or own):
            each.violation.candidates = causes if made_by else [*causes, *each.violation.candidates]
            marks = marks or own
            name_cause(each.violation)
    return ForcedSchedule(
        scenario=made_by.scenario if made_by else case.started.scenario,
        family=made_by.family if made_by else case.started.scenario,
        statement=seen.picked.sql,
        fault=_fault_words(seen),
        request=f"its work on {_names(seen, seen.first)}" if seen.has_queue else _names(seen, seen.first),
        others="" if seen.has_queue and seen.rivals else _names(seen, seen.others),
        rivals=seen.rivals.how if seen.rivals else None,
        patience_s=seen.rivals.patience_s if seen.rivals else None,
        needed_restart=restart_after_a_statement(case) is not None,
        unplayed=made_by.unplayed if made_by else 0,
        rows=_rows(seen, marks) if breaches else [],
    )


def restart_after_a_statement(case: Case) -> ev.PartKilled | None:
    """One that no step has asked for."""
    ends = [seen.ended.ms for seen in case.faulted_statements if seen.has_failed and seen.ended]
    next_step_ms = next((step.ms for step in case.of(ev.StepBegan) if ends and step.ms > ends[-1]), math.inf)
    return next((each for each in case.of(ev.PartKilled) if ends and ends[-1] < each.ms < next_step_ms), None)


def _fault_words(seen: Interleaving) -> str:
    kind = FAULTS[seen.armed.kind]
    if seen.is_killed:
        return f"killed {'after' if kind.stops == 'response' else 'before'} it"
    if seen.holds_its_commit and kind.delays:
        return "its commit is held"
    if kind.raises or kind.delays:
        return kind.words if kind.stops == "request" else "its answer is held"
    return "its answer is lost" if kind.stops == "response" else "the connection ends before it"


def _names(seen: Interleaving, requests: list[Sent]) -> str:
    has_several_orders = len(seen.case.of(oe.OrderOpened)) > 1
    names = list(dict.fromkeys(_name(each) + f" of {each.order}" * has_several_orders for each in requests))
    return ", ".join([*names[:_MOST_NAMES], *(["..."] if names[_MOST_NAMES:] else [])])


def _name(sent: Sent) -> str:
    match sent:
        case oe.DeliverySent():
            return sent.event_type
        case ev.CallSent():
            return f"call {sent.call}"
        case ae.FlowSent():
            return "the return URL" if sent.purpose == "visit" else f"{sent.purpose} {sent.name}"
    return "the checkout"


def _rows(seen: Interleaving, marks: dict[int, str]) -> list[StatementRow]:
    rows = [
        StatementRow(side=turn.side, sql=turn.statement.sql, note=_note(seen, turn), line=turn.statement.line)
        for turn in seen.turns
    ]
    marked = [index for index, row in enumerate(rows) if row.line in marks]
    marked = marked if len(marked) <= _MOST_MARKS else [*marked[: _MOST_MARKS // 2], *marked[-_MOST_MARKS // 2 :]]
    for index in marked:
        rows[index].mark = marks[rows[index].line]
    anchors = [*marked, *(index for index, row in enumerate(rows) if row.line == seen.picked.line)]
    tables = {name for index in anchors for name in _tables(seen.turns[index])}
    # Of a long request, only the statements on the tables in question, and the bounds of its transactions.
    wanted = [
        index
        for index, turn in enumerate(seen.turns)
        if len(rows) <= _MOST_ROWS or index in anchors or tables & _tables(turn)
    ]
    transactions = {seen.turns[index].statement.in_transaction for index in wanted}
    bounds = (index for index, turn in enumerate(seen.turns) if turn.statement.sql.startswith(_BOUNDS))
    wanted = sorted(
        {*wanted, *(index for index in bounds if seen.turns[index].statement.in_transaction in transactions)}
    )
    # An event that is refused comes again and again, and the first time shows it.
    wanted = [
        index for index in wanted if seen.rivals or index in anchors or seen.turns[index].ms < _third_try_ms(seen)
    ]
    nearest = sorted(wanted, key=lambda index: min((abs(index - each) for each in anchors), default=index))
    shown, after = [], 0
    for index in sorted(nearest[:_MOST_ROWS]):
        shown.append(rows[index].model_copy(update={"left_out": index - after}))
        after = index + 1
    times_ms = {turn.statement.line: turn.ms for turn in seen.turns}
    for ms, answer in _answers(seen):
        times_ms[answer.line] = ms
        shown.append(answer)
    return sorted(shown, key=lambda row: times_ms[row.line])


def _answers(seen: Interleaving) -> Iterator[tuple[float, StatementRow]]:
    """With a queue, they come before the work and say nothing of it."""
    sides: dict[Side, list[Sent]] = {1: seen.first, 2: seen.others[:1]}
    for side, sent in ((side, each) for side, own in sides.items() for each in own if not seen.has_queue):
        match ended := seen.answer_to(sent):
            case oe.DeliveryEnded() | oe.CheckoutEnded():
                said = f"answers {ended.status}" if ended.status else "gives no answer"
            case ev.CallEnded():
                said = f"says {ended.outcome}" if ended.reply else "gives no answer"
            case ae.FlowEnded():
                said = f"answers {ended.answer}"
            case _:
                continue
        yield ended.ms, StatementRow(side=side, sql="", note=f"the target {said}", line=ended.line)


def _third_try_ms(seen: Interleaving) -> float:
    return seen.others[1].ms if seen.others[1:] and not seen.has_queue else math.inf


def _tables(turn: Turn) -> set[str]:
    return {*turn.statement.reads, *turn.statement.writes}


def _note(seen: Interleaving, turn: Turn) -> str:
    statement = turn.statement
    notes = [_fault_words(seen)] if statement is seen.picked else []
    if notes and seen.rivals:
        notes = ["its commit is held" if seen.holds_its_commit else "held until here"]
    before = [each.statement.connection for each in seen.turns if each.side == turn.side and each.ms < turn.ms][-1:]
    if seen.has_queue and before not in ([], [statement.connection]):
        notes.append(f"connection {statement.connection}")
    notes += ["waits for the lock"] if seen.was_blocked(turn) else []
    notes += [f"error {statement.error}"] if statement.error else []
    notes += [_OUTCOMES[statement.outcome]] if statement.outcome in _OUTCOMES else []
    if statement.rows is not None and statement.effect != "none":
        notes.append(f"{statement.rows} row{'' if statement.rows == 1 else 's'}")
    return ", ".join([*notes, *(["committed"] if statement.commits and turn.changed else [])])
