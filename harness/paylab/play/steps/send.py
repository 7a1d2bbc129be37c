"""A step of a sequence: sends the event that its file has."""

from typing import get_args

from paylab.config.sequence import SequenceStep
from paylab.play.adapter_context import AdapterContext
from paylab.play.webhooks import PendingEvent
from paylab.trace.order_events import Forgery
from paylab.trace.timeline import MOST_REFUSALS


def send(context: AdapterContext, step: SequenceStep) -> None:
    if step.event is None:
        return
    event = PendingEvent(step.event["id"], str(step.event.get("type", "event")), step.event, str(step.order), step.name)
    attempts = 1
    if step.signing in get_args(Forgery):
        context.read_state(step, judged=False)
    elif event.id in context.events:
        event.sent = event.acknowledged = True
    else:
        context.events.add(event.id)
        context.recorder.record(event.caused())
        attempts = MOST_REFUSALS
    for _ in range(attempts):
        context.sender.send(event, step.signing)
        if event.acknowledged:
            return
