"""Did the case happen as its scenario says? A fault counts as fired only when its witness recorded it."""

import difflib
from collections import Counter
from collections.abc import Callable, Iterator

from paylab.checks.findings import Doubt, Judgement, Remark
from paylab.faults.witness import released_ms, took_nothing, witness
from paylab.trace import events as ev
from paylab.trace.case import Case, lines
from paylab.trace.database_events import Statement
from paylab.trace.order_events import DeliverySent, WritesFailing
from paylab.trace.vocabulary import DATABASE_HOP

_HELD_STEP_WITNESSES: dict[str, Callable[[ev.Event], bool]] = {
    "call": lambda event: isinstance(event, ev.CallSent) and event.operation != "lookup",
    "lookup": lambda event: isinstance(event, ev.CallSent) and event.operation == "lookup",
    "deliver": lambda event: isinstance(event, DeliverySent),
    "redeliver": lambda event: isinstance(event, DeliverySent),
    "fail_writes": lambda event: isinstance(event, WritesFailing),
    "kill": lambda event: isinstance(event, ev.PartKilled),
    "kill_worker": lambda event: isinstance(event, ev.PartKilled),
    "cancel": lambda event: isinstance(event, ev.CallEnded) and event.how == "cancelled",
}


def add_fault_proofs(case: Case, judgement: Judgement) -> None:
    for armed in case.of(ev.FaultArmed):
        if not took_nothing(case, armed.fault):
            judgement.doubts += _unproven(case, armed)
        elif armed.if_unsent == "inconclusive":
            message = f"the target never sent the {_message_of(armed)} that {armed.kind} was aimed at"
            message += ", so the fault did not fire"
            judgement.doubts.append(
                Doubt(code="unsent", message=message, lines=lines(armed), next_step=_nearest_statement(case, armed))
            )
        elif armed.if_unsent == "skipped":
            judgement.skipped_because = f"the target makes no request that {armed.kind} could hit"
            if _message_of(armed) == "statement":
                judgement.skipped_because = f"the target did not send the statement that {armed.kind} was aimed at"
        else:
            judgement.notes.append(Remark(message=f"{armed.kind} had no request to hit", lines=lines(armed)))
    seen = Counter(event.type for event in case.events)
    judgement.doubts += [
        Doubt(code="unsent", message=f"the scenario needs {count} of {name}, and the trace has {seen[name]}")
        for name, count in case.started.promised.items()
        if seen[name] < count and not judgement.doubts and not judgement.skipped_because
    ]


def _message_of(armed: ev.FaultArmed) -> str:
    return "statement" if armed.selector.get("hop") == DATABASE_HOP else "request"


def _nearest_statement(case: Case, armed: ev.FaultArmed) -> str:
    typed = str(armed.selector.get("sql") or "")
    sent = sorted({each.sql for each in case.of(Statement) if each.ms > armed.ms})
    close = difflib.get_close_matches(typed.lower(), sent, 1, 0.3) if typed else []
    return (
        f"The scenario has `{typed}`. The nearest that was sent is `{close[0]}`. Check `nth` and `after` too."
        if close
        else ""
    )


def _unproven(case: Case, armed: ev.FaultArmed) -> Iterator[Doubt]:
    proof = witness(case, armed)
    if proof is None:
        yield Doubt(code="unfired", message=f"no witness saw {armed.kind} take effect", lines=lines(armed))
        return
    during = [event for event in case.events if proof.ms <= event.ms <= released_ms(case, armed)]
    for verb, count in Counter(armed.while_held).items():
        if verb not in _HELD_STEP_WITNESSES or sum(map(_HELD_STEP_WITNESSES[verb], during)) < count:
            message = f"the {verb} did not happen while {armed.kind} was holding the request"
            yield Doubt(code="unfired", message=message, lines=lines(armed, proof))
