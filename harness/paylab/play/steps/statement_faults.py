"""What a step does about its faults on the database hop, beside arming them."""

import time
from concurrent.futures import Future
from typing import Any

from paylab.errors import NotApplicable
from paylab.play.baseline import LONGEST_GRACE_S, grace_s
from paylab.play.faults import Armed
from paylab.play.race import Race
from paylab.play.stage_context import POLL_S, StageContext
from paylab.play.waiting import polls
from paylab.trace import events as ev
from paylab.trace.database_events import Statement
from paylab.trace.statements import Ended, Sent

# How long a rival that waits inside the app is waited for, at the least.
LEAST_PATIENCE_S = 1
# A target with no `settled` may still send a statement just after its reply, such as a commit.
_AFTER_A_REPLY_S = 0.5


def run_rivals(context: StageContext, hold: Armed) -> list[Future[Any]]:
    """Take the steps up to the next `release`. They end, or the statement is let go so that they can."""
    assert context.host.database is not None
    patience_s = grace_s(context.baseline.database.longest_pause_s, LEAST_PATIENCE_S)
    # The held request must still be answered within its own `timeout`.
    longest_s = min(2 * LONGEST_GRACE_S, context.target.timeout / 2)
    race = context.race = Race(context.faults, hold, context.host.database, patience_s, longest_s)
    earlier = len(context.recorder.events)
    try:
        # The held request may have caused events, which a rival is to deliver.
        context.observe()
        while context.upcoming[0].verb != "release":
            race.begin_step()
            context.take_next_step()
        # With a queue, the rivals' work begins only once they have been answered.
        while context.target.settled and race.is_on:
            context.lab.sync(POLL_S)
            race.watch()
    finally:
        context.race = None
    if not context.target.settled and not any(isinstance(each, Sent) for each in context.recorder.events[earlier:]):
        raise NotApplicable("no rival had anything to send while that statement was held")
    race.end("ended")
    return []


def await_statement(context: StageContext, armed: list[Armed]) -> None:
    """Until each fault has had its statement, or the target has no work left in which that could come."""
    for _ in polls(context.target.timeout if context.target.settled else _AFTER_A_REPLY_S):
        context.lab.sync()
        context.attend([])
        is_waiting = any(hold.armed in armed for hold in context.holds)
        if (all(map(context.faults.taken, armed)) and not is_waiting) or (context.target.settled and context.settle(0)):
            return


def recover(context: StageContext, armed: list[Armed]) -> None:
    """Once the faults have ended, and before the target's storage is read."""
    if not (taken := [request for each in armed for request in context.faults.taken(each)]):
        return
    _await_quiet(context, taken)
    if all(each.fault.type.delays for each in armed):
        return
    context.queue.excuse_refusals()
    if not any(step.kill for each in armed for step in each.fault.held_steps):
        # The error may have ended a worker's thread, or left its only connection unusable.
        if not context.settle(context.baseline.grace_s):
            context.restart()
        else:
            context.queue.may_need_restart = True


def _await_quiet(context: StageContext, taken: list[str]) -> None:
    """A statement that was held past the target's reply has others after it, which nothing else waits for."""
    last_ms, since = 0.0, time.monotonic()
    for _ in polls(LONGEST_GRACE_S):
        context.lab.sync()
        if not {each.request for each in context.recorder.of(ev.TapEnded)}.issuperset(taken):
            continue
        events = context.recorder.events
        newest_ms = max((each.ended_ms for each in context.recorder.of(Statement) if not each.is_background), default=0)
        if context.target.settled or any(
            isinstance(each, Ended | ev.PartKilled) and each.ms > newest_ms for each in events
        ):
            return
        if newest_ms > last_ms:
            last_ms, since = newest_ms, time.monotonic()
        if time.monotonic() > since + _AFTER_A_REPLY_S:
            return
