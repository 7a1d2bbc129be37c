"""Sends deliveries, requests and commands to the target at the same instant."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from paylab.play.stage_context import StageContext
from paylab.play.steps.writes import LONGEST_STALL_S, stalling_writes
from paylab.play.waiting import polls
from paylab.play.webhooks import PendingEvent
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.vocabulary import OUTGOING_HOPS

T = TypeVar("T")
_LEAST_STALL_S = 0.05
# Two programs that are started together may come to their first write this far apart. SQLite's clients wait for 5 s.
_STALL_OF_COMMANDS_S = 2


def send_together(
    context: StageContext,
    events: Sequence[PendingEvent],
    signing: oe.Signing = "valid",
    requests: Sequence[Callable[[], T]] = (),
    *,
    are_commands: bool = False,
) -> list[T]:
    """Returns what the `requests` gave."""
    with stalling_writes(context, context.try_number or 1) as is_stalled:
        began_ms = max(each.ms for each in context.recorder.events)
        futures: list[Future[Any]] = [*context.queue.sender.send_together(context.pool, events, signing)]
        futures += (asked := [context.pool.submit(request) for request in requests])
        if is_stalled and are_commands:
            _await(context, futures, lambda: context.lab.requests_since(began_ms) > 0, _STALL_OF_COMMANDS_S)
            wait(futures, _STALL_OF_COMMANDS_S)
        elif is_stalled:
            _await(context, futures, lambda: _arrived_since(context, began_ms) >= len(futures), LONGEST_STALL_S)
            usual_s = LONGEST_STALL_S if requests else 2 * context.baseline.delivery_s
            wait(futures, min(max(_LEAST_STALL_S, usual_s), LONGEST_STALL_S))
    context.attend(futures)
    context.queue.kill_if_acknowledged()
    return [each.result() for each in asked]


def _await(context: StageContext, futures: list[Future[Any]], has_begun: Callable[[], bool], limit_s: float) -> None:
    for _ in polls(limit_s):
        context.lab.sync()
        if has_begun() or all(each.done() for each in futures):
            return


def _arrived_since(context: StageContext, ms: float) -> int:
    sent = {
        seen.request for seen in context.recorder.of(ev.TapRequest) if seen.hop not in OUTGOING_HOPS and seen.ms > ms
    }
    return sum(passed.request in sent for passed in context.recorder.of(ev.TapPassed))
