"""Did the case happen as its scenario says? A fault counts as fired only when its witness recorded it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator

from paylab.checks.findings import Doubt, Judgement, Remark
from paylab.trace import events as ev
from paylab.trace.app_events import DeliverySent
from paylab.trace.case import Case, Exchange, lines
from paylab.trace.vocabulary import FaultKind


def _cut_off(exchange: Exchange, *, partly: bool = False) -> bool:
    return exchange.ended is not None and not exchange.delivered and (exchange.ended.delivered_bytes > 0) == partly


def _reset(exchange: Exchange) -> bool:
    return exchange.ended is not None and exchange.ended.how == "reset" and _cut_off(exchange)


def _after(event: ev.Event | None, ms: float) -> bool:
    return event is not None and event.ms >= ms


def _before(event: ev.Event | None, ms: float) -> bool:
    return event is not None and event.ms <= ms


# What the tap must have seen of a request that the fault took, given the time of the fault's release.
_TAP_PROOFS: dict[FaultKind, Callable[[Exchange, float], bool]] = {
    "lose-request": lambda seen, _: _cut_off(seen) and not seen.passed,
    "lose-response": lambda seen, _: _cut_off(seen) and bool(seen.answered),
    "lose-reply": lambda seen, _: _cut_off(seen) and bool(seen.answered),
    "reset-request": lambda seen, _: _reset(seen) and not seen.passed,
    "reset-response": lambda seen, _: _reset(seen) and bool(seen.answered),
    "cut-response": lambda seen, _: _cut_off(seen, partly=True) and bool(seen.answered),
    "hold-request": lambda seen, released_ms: _after(seen.passed, released_ms),
    "hold-response": lambda seen, released_ms: _before(seen.answered, released_ms) and _after(seen.ended, released_ms),
    "late-commit": lambda seen, released_ms: (
        _cut_off(seen) and _before(seen.ended, released_ms) and _after(seen.passed, released_ms)
    ),
}

_HELD_STEP_WITNESSES: dict[str, Callable[[ev.Event], bool]] = {
    "call": lambda event: isinstance(event, ev.CallSent) and event.operation != "lookup",
    "lookup": lambda event: isinstance(event, ev.CallSent) and event.operation == "lookup",
    "deliver": lambda event: isinstance(event, DeliverySent),
    "kill": lambda event: isinstance(event, ev.PartKilled),
    "cancel": lambda event: isinstance(event, ev.CallEnded) and event.how == "cancelled",
}


def judge_proof(case: Case) -> Judgement:
    judgement = Judgement(doubts=[*_course(case), *(doubt for _, doubt in lab_gaps(case))])
    if case.of(ev.CaseDoubted) or not case.of(ev.CaseFinished):
        return judgement  # It was broken off, so missing faults would only bury the reason.
    for armed in case.of(ev.FaultArmed):
        if not _never_sent(case, armed):
            judgement.doubts += _unproven(case, armed)
        elif armed.if_unsent == "inconclusive":
            message = f"the target never sent the request that {armed.kind} was aimed at, so the fault did not fire"
            judgement.doubts.append(Doubt(code="unsent", message=message, lines=lines(armed)))
        elif armed.if_unsent == "skipped":
            judgement.details["skipped_because"] = f"the target makes no request that {armed.kind} could hit"
        else:
            judgement.notes.append(Remark(message=f"{armed.kind} had no request to hit", lines=lines(armed)))
    seen = Counter(event.type for event in case.events)
    judgement.doubts += [
        Doubt(code="unsent", message=f"the scenario needs {count} of {name}, and the trace has {seen[name]}")
        for name, count in case.started.promised.items()
        if seen[name] < count and not judgement.doubts and not judgement.details
    ]
    return judgement


def witness(case: Case, armed: ev.FaultArmed) -> ev.Event | None:
    """The first event that proves that the fault fired."""
    own: list[ev.ProviderFaulted | ev.ReplyDropped] = [*case.of(ev.ProviderFaulted), *case.of(ev.ReplyDropped)]
    if found := next((event for event in own if event.fault == armed.fault), None):
        return found
    proves = _TAP_PROOFS.get(armed.kind)
    taken = (seen for seen in case.exchanges.values() if seen.request.fault == armed.fault)
    return next((seen.request for seen in taken if proves and proves(seen, _released_ms(case, armed))), None)


def lab_gaps(case: Case) -> list[tuple[float, Doubt]]:
    """Where the lab fell short, and when. From then on only excess movements are held against the target."""
    gaps: list[tuple[float, Doubt]] = []
    for answer in case.of(ev.ProviderAnswered):
        if answer.result == "unmodelled":
            doubt = Doubt(code="unmodelled", message=f"the lab lacks this: {answer.detail}", lines=lines(answer))
            gaps.append((case.first_seen_ms(answer), doubt))
    for refused in case.of(ev.TapRefused):
        message = f"the proxy could not take a request: {refused.detail}"
        gaps.append((refused.ms, Doubt(code="unmodelled", message=message, lines=lines(refused))))
    for seen in case.provider_exchanges:
        if _timed_out_unfaulted(case, seen):
            message = f"the target gave up on {seen.request.method} {seen.request.path}, which had no fault on it"
            doubt = Doubt(code="timeout", message=message, lines=lines(seen.request, seen.left))
            gaps.append((min([seen.request.ms, *_sent_ms_of_last_call(case, seen)]), doubt))
    return gaps


def trusted_until_ms(case: Case) -> float:
    """The time up to which a missing or late event tells against the target."""
    if not case.of(ev.CaseFinished):
        return -math.inf  # The witnesses' last events may never have been fetched.
    return min((ms for ms, _ in lab_gaps(case)), default=math.inf)


def _sent_ms_of_last_call(case: Case, seen: Exchange) -> list[float]:
    """A starved tap may see a request only after the reply that its timeout caused."""
    return [call.sent.ms for call in case.all_calls if call.sent.ms <= seen.request.ms][-1:]


def _timed_out_unfaulted(case: Case, seen: Exchange) -> bool:
    if seen.left is None or seen.request.fault is not None:
        return False
    stops: list[ev.Event] = [*case.of(ev.PartKilled), *(e for e in case.of(ev.CallEnded) if e.how == "cancelled")]
    began_ms = min([seen.request.ms, *_sent_ms_of_last_call(case, seen)])
    if any(began_ms <= stop.ms <= seen.left.ms for stop in stops):
        return False
    # The tap may see the last request of a killed target only after the kill.
    lives: list[ev.PartKilled | ev.PartStarted] = [*case.of(ev.PartKilled), *case.of(ev.PartStarted)]
    earlier = [event for event in lives if event.name == "target" and event.ms <= seen.request.ms]
    if isinstance(max(earlier, key=lambda e: e.ms, default=None), ev.PartKilled):
        return False
    # An unread answer is only a hint of a timeout, and a call that then succeeded refutes it.
    calls = [call for call in case.all_calls if call.open_at(seen.request.ms)]
    return not seen.left.unread or any(call.outcome in ("failed", "unknown", "unmatched") for call in calls)


def _course(case: Case) -> Iterator[Doubt]:
    for event in case.of(ev.CaseDoubted):
        yield Doubt(code="target", message=event.reason, lines=lines(event))
    if not case.of(ev.CaseFinished):
        yield Doubt(code="unfinished", message="the run ended before this case did")


def _never_sent(case: Case, armed: ev.FaultArmed) -> bool:
    return any(event.fault == armed.fault and event.matched == 0 for event in case.of(ev.FaultDisarmed))


def _released_ms(case: Case, armed: ev.FaultArmed) -> float:
    return next((event.ms for event in case.of(ev.FaultReleased) if event.fault == armed.fault), math.inf)


def _unproven(case: Case, armed: ev.FaultArmed) -> Iterator[Doubt]:
    proof = witness(case, armed)
    if proof is None:
        yield Doubt(code="unfired", message=f"no witness saw {armed.kind} take effect", lines=lines(armed))
        return
    during = [event for event in case.events if proof.ms <= event.ms <= _released_ms(case, armed)]
    for verb, count in Counter(armed.while_held).items():
        if verb not in _HELD_STEP_WITNESSES or sum(map(_HELD_STEP_WITNESSES[verb], during)) < count:
            message = f"the {verb} did not happen while {armed.kind} was holding the request"
            yield Doubt(code="unfired", message=message, lines=lines(armed, proof))
