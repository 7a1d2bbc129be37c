"""Steps that call the target: `call`, `retry` and `lookup`."""

import itertools
import time
from collections.abc import Iterator
from concurrent.futures import wait

from paylab.config.ask import Ask
from paylab.config.steps import Call
from paylab.errors import NotApplicable, TargetError
from paylab.faults.witness import took_nothing
from paylab.play.stage_context import StageContext
from paylab.play.steps.ask import send_ask
from paylab.play.steps.call_orders import prepare_held_orders, prepare_order
from paylab.play.steps.under_faults import under_faults
from paylab.play.steps.writes import LONGEST_STALL_S, every_table, failing_writes, stalling_writes
from paylab.play.waiting import polls
from paylab.trace.attribution import readings
from paylab.trace.case import Case
from paylab.trace.gaps import lab_gaps
from paylab.trace.intent_status import intent_status

# A caller that is told "unknown" asks again a few times. After that the doubt is lasting.
_RETRY_PAUSES_S = (0.05, 0.2, 0.5)
# Unlike a delivery, a call on stdio cannot be seen to arrive, so this covers its way in too.
_LEAST_STALL_S = 0.15


def call(context: StageContext, settings: Call, *, lookup: bool = False) -> None:
    prepare_order(context, settings)
    prepare_held_orders(context, settings.faults)
    if settings.copies > 1:
        _call_together(context, settings, lookup=lookup)
        return
    context.ensure_ready(settings.instance)
    tables = every_table(context) if settings.fail_writes else {}
    with under_faults(context, settings.faults, settings.instance) as armed, failing_writes(context, tables):
        lost_to = next((each.id for each in armed if each.fault.on_hop == "caller" and not each.lane), None)
        sent = send_ask(context, settings, lookup=lookup, lost_to=lost_to)
        context.attend([sent.ended])
        if (how := sent.ended.result().how) == "cancelled":
            context.faults.drain_unheld()
        elif how == "no-reply" and context.is_baseline:
            for _ in polls(1):
                context.host.check_alive(settings.instance, "during the call")
            raise TargetError("with no fault, the target closed the connection without a reply")
    if settings.may_refuse and (unsent := [each.id for each in armed if each.fault.if_unsent == "skipped"]):
        case = Case(context.recorder.events)
        if any(took_nothing(case, each) for each in unsent):
            raise NotApplicable("the target turned this input down, so no request was left to fault")


def _call_together(context: StageContext, settings: Call, *, lookup: bool) -> None:
    asks = [settings.model_copy(update={"instance": 1 + each % settings.instance}) for each in range(settings.copies)]
    for ask in asks:
        context.ensure_ready(ask.instance)
    earlier = {each.sent.intent for each in context.caller.calls if each.sent.together}
    with stalling_writes(context, len(earlier) + 1) as is_stalled:
        ends = [send_ask(context, ask, lookup=lookup, together=True).ended for ask in asks]
        if is_stalled:
            wait(ends, min(max(_LEAST_STALL_S, 2 * context.baseline.call_s), LONGEST_STALL_S))
    context.attend([*ends])


def lookup(context: StageContext, settings: Call) -> None:
    call(context, settings, lookup=True)


def retry(context: StageContext, settings: Call) -> None:
    settings = settings.model_copy(update={"must_complete": True})
    call(context, settings)
    for pause_s in _retry_pauses(context):
        context.settle()
        if not _is_worth_retrying(context, settings):
            return
        time.sleep(pause_s)
        if _is_worth_retrying(context, settings):
            call(context, settings.model_copy(update={"faults": [], "copies": 1, "fail_writes": False}))


def _retry_pauses(context: StageContext) -> Iterator[float]:
    if (within_s := context.target.recovers_within) is None:
        yield from _RETRY_PAUSES_S
        return
    deadline = time.monotonic() + within_s
    for pause_s in itertools.chain(_RETRY_PAUSES_S, itertools.repeat(max(_RETRY_PAUSES_S[-1], within_s / 20))):
        if context.caller.calls[-1].began > deadline:
            return
        yield min(pause_s, max(deadline - time.monotonic(), 0) + 0.01)


def _is_worth_retrying(context: StageContext, ask: Ask) -> bool:
    last = Case(context.recorder.events).intents[ask.intent_name][-1]
    if last.outcome in ("succeeded", "unmatched"):
        return False
    context.lab.sync()
    # After a timeout of the lab's own making, one more call could only double a payment that is on its way.
    if lab_gaps(case := Case(context.recorder.events)):
        return False
    state = intent_status(next(readings(case)), ask.intent_name).state
    return state in ("in-doubt", "faulted") or (state == "stuck" and last.outcome == "failed")
