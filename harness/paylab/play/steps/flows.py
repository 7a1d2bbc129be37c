"""Plays one of the target's flows: all of its requests in turn, and the last of them perhaps several times at once."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from paylab.clients.http import new_cookies
from paylab.config.flows import Flow, FlowRequest
from paylab.play.caller import caller_hop
from paylab.play.order import Json, Order
from paylab.play.replies import Reply
from paylab.play.stage_context import StageContext
from paylab.play.steps.together import send_together
from paylab.play.visitor import Visitor
from paylab.play.webhooks import PendingEvent
from paylab.trace import app_events as ae


class Played(NamedTuple):
    # The last that was sent, which is the flow's last unless an earlier one failed.
    request: FlowRequest
    # How a message names that request.
    name: str
    replies: list[Reply]

    @property
    def best(self) -> Reply:
        return next((reply for reply in self.replies if reply.succeeded), self.replies[0])

    @property
    def failure(self) -> str:
        return f"the app answered {self.name} with {self.best.answer}: {self.best.shown}".removesuffix(": ")


def visitor_for(context: StageContext, values: Json, order: Order | None = None, instance: int = 1) -> Visitor:
    """With `order`, it has the cookies of that order's buyer."""
    context.ensure_ready(instance)
    endpoint = context.host.endpoint(caller_hop(instance), instance) if context.target.listens else None
    return Visitor(context.host, endpoint, values, order.cookies if order else None)


def values_of(context: StageContext, order: Order) -> Json:
    return order.values | context.orders.ledger_of(order).ids


def play_flow(
    context: StageContext,
    visitor: Visitor,
    flow: Flow,
    key: str,
    copies: int = 1,
    events: Sequence[PendingEvent] = (),
) -> Played:
    """`key` is the flow's in the config. `events` come with its last request, whose values are not saved."""
    for number, request in enumerate(flow, 1):
        name = f"`{key}`" if len(flow) == 1 else f"request {number} of `{key}` ({request})"
        if request.signed_out:
            visitor.cookies = new_cookies()
        send = partial(visitor.send, request)
        if number == len(flow) and (copies > 1 or events):
            replies = send_together(context, events, requests=[send] * copies, are_commands=bool(request.command))
        else:
            context.attend([asked := context.pool.submit(send)])
            replies = [asked.result()]
        if number == len(flow) or not replies[0].succeeded:
            break
        visitor.saved |= visitor.values_in(request, replies[0], name)
    return Played(request, name, replies)


def play_recorded(
    context: StageContext,
    sent: ae.FlowSent,
    visitor: Visitor,
    flow: Flow,
    key: str,
    copies: int = 1,
    events: Sequence[PendingEvent] = (),
) -> Played:
    sent.flow, sent.together = len(context.recorder.of(ae.FlowSent)) + 1, copies > 1 or bool(events)
    context.recorder.record(sent)
    played = play_flow(context, visitor, flow, key, copies, events)
    answer = " and ".join(reply.answer for reply in played.replies)
    context.recorder.record(ae.FlowEnded(flow=sent.flow, succeeded=played.best.succeeded, answer=answer))
    return played
