"""Delivers events, and kills a worker or the whole app once the work on them has got to a chosen point."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial

from paylab.config.steps import Kill
from paylab.errors import NotApplicable
from paylab.play.stage_context import StageContext
from paylab.play.steps.writes import stalling_writes
from paylab.play.waiting import polls
from paylab.play.webhooks import PendingEvent
from paylab.trace.order_events import Signing

# SQLite's clients give up on a lock after 5 s, and the kill must come before that.
_LONGEST_STALL_S = 2

Send = Callable[[], Future[None]]


def deliver_and_kill(context: StageContext, events: list[PendingEvent], signing: Signing, kill: Kill) -> None:
    at = {"queued": _while_queued, "write": _at_first_write, "effect": _at_first_effect}[kill.at]
    # The work on a later event may make up for a job that was lost, so each one's is cut short in turn.
    for batch in [[event] for event in events] if kill.at == "write" else [events]:
        context.settle(context.baseline.grace_s)
        at(context, partial(context.queue.sender.send_in_turn, context.pool, batch, signing), kill.worker)
        context.faults.drain_unheld()
        context.queue.connect()


def _while_queued(context: StageContext, send: Send, worker: str | None) -> None:
    with context.host.workers.stopped(worker):
        context.attend([send()])
        context.kill(worker=worker)


def _at_first_write(context: StageContext, send: Send, worker: str | None) -> None:
    """Nothing shows that a write is waiting, so the worker gets several times as long as its baseline took."""
    stall_s = min(context.baseline.grace_s, _LONGEST_STALL_S)
    # One that is still starting would be killed before it had taken anything.
    time.sleep(context.host.workers.still_starting_s(context.host.start_s))
    with stalling_writes(context, 1) as is_stalled:
        sending = send()
        if is_reached := is_stalled and bool(wait([sending], stall_s).done or not worker):
            time.sleep(stall_s if sending.done() else 0)
            context.kill(worker=worker)
    context.attend([sending])
    if not is_reached:
        why = "the app writes before it answers" if is_stalled else "the target has no `database`"
        raise NotApplicable(f"{why}, so a worker cannot be stopped at its own first write")


def _at_first_effect(context: StageContext, send: Send, worker: str | None) -> None:
    earlier = context.effects.fetch()
    with context.effects.held():
        sending = send()
        for _ in polls(context.target.timeout):
            is_over = sending.done() and context.settle(0)
            if (is_reached := context.effects.fetch() > earlier) or is_over:
                break
        if is_reached:
            context.kill(worker=worker)
    context.attend([sending])
    if not is_reached:
        raise NotApplicable("the target sends nothing about these events, so it cannot be killed as it sends")
