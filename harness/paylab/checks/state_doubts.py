"""What keeps the deliveries and the storage of a case from being a pass."""

import math
from collections.abc import Iterator
from itertools import pairwise

from paylab.checks.findings import Doubt, Judgement
from paylab.trace import app_events as ae
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case, lines
from paylab.trace.timeline import Delivery, Timeline, contents
from paylab.trace.vocabulary import OUTGOING_HOPS


def unjudged_state(timeline: Timeline) -> Iterator[Doubt]:
    case = timeline.case
    for read in filter(timeline.lacks_underpaid_rule, (reads[-1] for reads in timeline.reads.values())):
        yield Doubt(
            code="unfinished",
            message=f"the payment for {read.order} is not its price, and `expect` does not say what should follow",
            lines=lines(read),
            next_step="Declare the rule `underpaid`. If the app takes its price from the payment, set `amount: any`.",
        )
    if end := _without_rule(timeline):
        if case.started.baseline and end.ledger:
            message = f"with no fault {end.order} is `{end.ledger.order_status}`, and `expect` has no rule for that"
            yield Doubt(code="baseline", message=message, lines=lines(end), next_step="Declare that rule.")
        return
    # A refund's baseline may be of a payment that the target never stored.
    shows_storage = (
        case.started.baseline and timeline.rules.queries and case.started.operation != "refund" and case.movements
    )
    if not (timeline.judged or timeline.turned_down) and (shows_storage or not case.calls):
        yield Doubt(code="unfinished", message="the target's storage was never read at a point where it can be judged")
    for order in dict.fromkeys([*(opened.order for opened in case.of(oe.OrderOpened)), *timeline.reads]):
        last = next(reversed(timeline.reads.get(order, [])), None)
        since = (each for each in timeline.deliveries if last and each.sent.order == order and each.sent.ms > last.ms)
        # After a call, a target may rightly be left in doubt.
        for_call = timeline.calls_for(order) or (order in timeline.opened and timeline.opened[order].for_call)
        due = order not in (*timeline.unknown_orders, *timeline.turned_down) and not for_call
        if due and (timeline.judged or case.calls) and (last not in timeline.judged or any(since)):
            yield Doubt(code="unfinished", message=f"the final state of {order} was not judged", lines=lines(last))
    for read in timeline.judged:
        if missing := sorted((read.expected or {}).keys() - contents(read).keys()):
            yield Doubt(code="unfinished", message=f"the snapshot lacks {', '.join(missing)}", lines=lines(read))
            break
    for delivery in timeline.deliveries:
        if delivery.forged and not _forgery_proves_something(timeline, delivery):
            message = "the forgery proves nothing, since no well-signed payment was seen to work after it"
            yield Doubt(code="unsent", message=message, lines=lines(delivery.sent))
            break


def _without_rule(timeline: Timeline) -> oe.StateRead | None:
    lasts = (reads[-1] for order, reads in timeline.reads.items() if not timeline.calls_for(order))
    return next(filter(timeline.lacks_rule, lasts), None)


def _forgery_proves_something(timeline: Timeline, forged: Delivery) -> bool:
    if timeline.reads_around(forged) is None:
        return False
    if not timeline.case.of(oe.OrderOpened):
        # A sequence has no ledger. Its handler must at least be seen to act on something that is well signed.
        return any(contents(one) != contents(next_) for own in timeline.reads.values() for one, next_ in pairwise(own))
    delivered_ms = timeline.delivered_ms.get(forged.sent.event, math.inf)
    later = (read for read in timeline.judged if read.order == forged.sent.order and read.ms >= delivered_ms)
    return any(read.ledger and read.ledger.is_bought for read in later)


def add_coverage(timeline: Timeline, judgement: Judgement) -> None:
    case = timeline.case
    if any(delivery.sent.together for delivery in timeline.deliveries):
        judgement.tries = tries = _tries_that_overlapped(timeline)
        if not tries:
            judgement.doubts.append(Doubt(code="unfired", message="the tap never saw two deliveries open at once"))
    elif together := {call.intent for call in case.all_calls if call.sent.together}:
        judgement.tries = len(together)
    elif raced := _steps_with_copies(case):
        judgement.tries = len(raced)
    elif timeline.turned_down:
        judgement.skipped_because = f"the app turned this price down: it booked nothing for {timeline.turned_down[0]}"
    elif timeline.unknown_orders:
        judgement.skipped_because = f"the app has no row for {timeline.unknown_orders[0]}"
    if (read := _without_rule(timeline)) and read.ledger:
        judgement.skipped_because = f"`expect` has no rule for `{read.ledger.order_status}`"
    for failing, restored in zip(case.of(oe.WritesFailing), case.of(oe.WritesRestored), strict=False):
        during = [each for each in timeline.genuine if failing.ms <= each.sent.ms <= restored.ms]
        calls = [call for call in case.calls if case.writes_failed_during(call)]
        all_taken = all(each.acknowledged or each.sent.event in timeline.given_up for each in during)
        if all_taken and all(call.outcome == "succeeded" for call in calls):
            what, tables = "call" if calls else "delivery", ", ".join(failing.tables)
            judgement.skipped_because = f"no {what} was seen to fail while writes to {tables} did"


def _steps_with_copies(case: Case) -> set[int]:
    """Those in which a click, a visit or a job was sent several times at once."""
    sent_ms = [each.ms for each in case.of(ae.FlowSent) if each.together]
    sent_ms += [each.ms for each in case.of(oe.CheckoutSent) if each.clicks > 1]
    return {sum(step.ms <= ms for step in case.of(ev.StepBegan)) for ms in sent_ms}


def _tries_that_overlapped(timeline: Timeline) -> int:
    steps = timeline.case.of(ev.StepBegan)
    seen = (each for each in timeline.case.exchanges.values() if each.request.hop not in OUTGOING_HOPS)
    spans = sorted((each.passed.ms, each.answered.ms) for each in seen if each.passed and each.answered)
    tries = set()
    for (_, answered_ms), (passed_ms, _) in pairwise(spans):
        sent = [each.sent for each in timeline.deliveries if each.sent.ms <= passed_ms][-1:]
        if passed_ms < answered_ms and sent and sent[0].together and sent[0].order not in timeline.unknown_orders:
            tries.add(next((step.try_number for step in reversed(steps) if step.ms <= passed_ms), None))
    return len(tries)
