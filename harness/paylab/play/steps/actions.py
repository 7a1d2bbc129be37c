"""A change with `by: app`: somebody has the app refund or cancel, and the app asks the provider."""

from typing import cast

from paylab.clients.http import new_cookies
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
from paylab.trace.events import Subscription
from paylab.trace.vocabulary import Action


def start_refund(context: StageContext, settings: Startable, order: Order, payment: str, amount: int) -> None:
    is_told = placeholders_of(context.target.actions["refund"]) & AMOUNT_PLACEHOLDERS
    money = {"amount": amount, "amount_decimal": decimal_text(amount, order.currency)}
    sent = ae.FlowSent(flow=0, purpose="action", name="refund", payment=payment, amount=amount if is_told else None)
    _start(context, settings, order, sent, money)
    context.feed.collect()


def start_change(context: StageContext, settings: Startable, order: Order, verb: str, price: str | None) -> None:
    sent = ae.FlowSent(flow=0, purpose="action", name=verb)
    has_changed = _start(context, settings, order, sent, {"price": price} if price else {})
    context.feed.collect(named=verb)
    made = context.orders.ledger_of(order).subscription
    if has_changed and made and not _is_as_asked(context, verb, made, price):
        # Either the app does the wrong thing, or the config gives its request the wrong name.
        ending = ", to end with its period" if made.ends_at and made.status != "canceled" else ""
        left = f"{made.status} on {made.price} at {decimal_text(made.amount, made.currency)} a period{ending}"
        raise TargetError(f"`actions.{verb}` made another change than that: it left the subscription {left}")


def _is_as_asked(context: StageContext, verb: str, made: Subscription, price: str | None) -> bool:
    if verb == "cancel_now" or made.status == "canceled":
        return (verb, made.status) == ("cancel_now", "canceled")
    if price:
        return made.price == price and not made.amount % context.target.cost_of(price)[0]
    return (made.ends_at is not None) == (verb == "cancel_at_period_end")


def _start(context: StageContext, settings: Startable, order: Order, sent: ae.FlowSent, given: Json) -> bool:
    """Returns whether anything changed. Under a fault it need not, and the ledger says what the storage must hold."""
    sent.order, key = order.name, f"actions.{sent.name}"
    flow = context.target.actions[cast(Action, sent.name)]
    values = values_of(context, order) | given | {"key": f"{order.told_as}-step-{context.step}"}
    visitor, before = visitor_for(context, values, order), context.lab.ledger().objects
    if flow[1:]:
        # It may sign in as somebody else, and the buyer must stay who they are.
        visitor.cookies = new_cookies(order.cookies)
    context.feed.collect()
    is_behind = context.queue.owed
    context.feed.clock.before_change()
    with under_faults(context, settings.faults):
        played = play_recorded(context, sent, visitor, flow, key)
    context.settle()
    has_changed = context.lab.ledger().objects != before
    # A fault on the answer lets the request through, so the change should still be there.
    if not has_changed and all(fault.type.stops == "response" for fault in settings.faults):
        if is_behind:
            raise NotApplicable(f"`{key}` changed nothing while the app had yet to hear of an earlier change")
        idle = f"`{key}` changed nothing at the provider: {played.best.shown}".removesuffix(": ")
        raise TargetError(idle if played.best.succeeded else played.failure)
    return has_changed
