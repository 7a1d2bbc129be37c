"""`visit`: the buyer opens the return URL, with the cookies of the checkout."""

from paylab.config.flows import FlowRequest
from paylab.config.steps import Visit
from paylab.errors import NotApplicable, TargetError
from paylab.play.order import Order, Purchase
from paylab.play.stage_context import StageContext
from paylab.play.steps.flows import play_recorded, values_of, visitor_for
from paylab.play.steps.opening import purchase_of
from paylab.play.steps.under_faults import under_faults
from paylab.trace import app_events as ae

_BOUGHT = ("paid", "active", "trialing")
_UNSERVED = (401, 403, 404, 405, 501)


def visit(context: StageContext, settings: Visit) -> None:
    come_back(context, *purchase_of(context, settings), settings)


def come_back(context: StageContext, order: Order, purchase: Purchase, settings: Visit, name: str = "") -> None:
    values, flow = values_of(context, order), context.target.return_url
    values["session_id"] = purchase.session or values["session_id"]
    if not flow:
        if not (url := context.lab.return_url(purchase.session)):
            raise NotApplicable("its checkout names no return URL, and the config has no `return_url`")
        values["return_url"], flow = url, [FlowRequest(method="GET", path="{return_url}")]
    context.queue.connect()
    events = context.queue.withheld if settings.with_events else []
    sent = ae.FlowSent(flow=0, purpose="visit", name=name, order=order.name)
    visitor = visitor_for(context, values, order, settings.instance)
    with under_faults(context, settings.faults, settings.instance):
        played = play_recorded(context, sent, visitor, flow, "return_url", settings.copies, events)
    context.queue.retry(events)
    is_bought = context.orders.ledger_of(order).balance.order_status in _BOUGHT
    # An app may turn away one who has not paid, and a request may lose a race.
    may_fail = sent.together or context.race or settings.faults
    is_unserved = played.best.status in _UNSERVED if may_fail else not played.best.succeeded
    if is_bought and is_unserved:
        context.observe()
        if context.target.return_url:
            raise TargetError(played.failure)
        # A session's return URL may well be a page of another server's.
        raise NotApplicable(f"the app answers its session's return URL with {played.best.answer}")
