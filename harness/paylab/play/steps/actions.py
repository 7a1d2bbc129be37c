"""A change with `by: app`: somebody has the app refund or cancel, and the app asks the provider."""

from typing import cast

from paylab.config.flows import placeholders_of
from paylab.config.state import AMOUNT_PLACEHOLDERS
from paylab.config.steps import Startable
from paylab.errors import NotApplicable, TargetError
from paylab.money import decimal_text
from paylab.play.order import Json, Order
from paylab.play.stage_context import StageContext
from paylab.play.steps.flows import play_recorded, values_of, visitor_for
from paylab.play.steps.under_faults import under_faults
from paylab.trace import app_events as ae
from paylab.trace.vocabulary import Action


def start_refund(context: StageContext, settings: Startable, order: Order, payment: str, amount: int) -> None:
    is_told = placeholders_of(context.target.actions["refund"]) & AMOUNT_PLACEHOLDERS
    money = {"amount": amount, "amount_decimal": decimal_text(amount, order.currency)}
    sent = ae.FlowSent(flow=0, purpose="action", name="refund", payment=payment, amount=amount if is_told else None)
    _start(context, settings, order, sent, money)
    context.feed.collect()


def start_change(context: StageContext, settings: Startable, order: Order, verb: str, price: str | None) -> None:
    _start(
        context, settings, order, ae.FlowSent(flow=0, purpose="action", name=verb), {"price": price} if price else {}
    )
    context.feed.collect(named=verb)


def _start(context: StageContext, settings: Startable, order: Order, sent: ae.FlowSent, given: Json) -> None:
    """Under a fault the app may fail, and then the ledger says what its storage must hold."""
    sent.order, key = order.name, f"actions.{sent.name}"
    values = values_of(context, order) | given | {"key": f"{order.name}-step-{context.step}"}
    visitor, before = visitor_for(context, values, order), context.lab.ledger().objects
    context.feed.collect()
    is_behind = context.queue.owed
    context.feed.clock.before_change()
    with under_faults(context, settings.faults):
        played = play_recorded(context, sent, visitor, context.target.actions[cast(Action, sent.name)], key)
    context.settle()
    # A fault on the answer lets the request through, so the change should still be there.
    if all(fault.type.stops == "response" for fault in settings.faults) and context.lab.ledger().objects == before:
        if is_behind:
            raise NotApplicable(f"`{key}` changed nothing while the app had yet to hear of an earlier change")
        idle = f"`{key}` changed nothing at the provider: {played.best.shown}"
        raise TargetError(idle if played.best.succeeded else played.failure)
