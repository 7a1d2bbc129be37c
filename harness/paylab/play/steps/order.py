"""Steps about an order, in which the lab acts as the buyer, or as somebody at the provider's dashboard."""

from collections.abc import Sequence

from paylab.config.fault import Fault
from paylab.config.placeholders import fill_text
from paylab.config.steps import Forge, OfOrder, Open, Pay, Refund
from paylab.errors import NotApplicable
from paylab.play.orders import Order
from paylab.play.stage_context import StageContext
from paylab.play.steps.checkout import check_out
from paylab.trace.events import Payment

# As the control API words a payment that the buyer can try to pay.
_UNPAID = ("requires_payment_method", "requires_confirmation")


def open_order(context: StageContext, settings: Open) -> None:
    if context.orders.numbered(settings.order):
        raise NotApplicable(f"step {context.step} opens order {settings.order}, which a call has opened")
    opened(context, settings.order, settings)


def pay(context: StageContext, settings: Pay) -> None:
    order = _order(context, settings, pays=not settings.processing, faults=settings.faults)
    attempt(context, order, "processing" if settings.processing else "succeeded")


def decline(context: StageContext, settings: OfOrder) -> None:
    attempt(context, _order(context, settings), "declined")


def refund(context: StageContext, settings: Refund) -> None:
    order = _order(context, settings)
    payment, percent = _payment(context, order), settings.percent
    left, percent_left = payment.paid - payment.refunded, 100 - sum(each for _, each in order.refunds)
    amount = left if percent is None or percent == percent_left else payment.paid * percent // 100
    if not 0 < amount <= left - payment.refund_pending:
        raise NotApplicable(
            f"the payment has {left - payment.refund_pending} minor units left, too little for this refund"
        )
    made = context.orders.change("/refunds", {"payment": order.payment, "amount": amount})
    order.refunds.append((made["id"], percent or percent_left))


def fail_refund(context: StageContext, settings: OfOrder) -> None:
    order, ledger = _order(context, settings), context.lab.dump("step", recorded=False)
    made = [
        each.id
        for each in ledger.movements
        if each.kind == "refund" and each.payment == order.payment and not each.reversed
    ]
    if not made:
        raise NotApplicable(f"step {context.step} finds no refund that could fail")
    context.orders.change(f"/refunds/{order.refunds.pop()[0] if order.refunds else made[-1]}/fail")


def forge(context: StageContext, settings: Forge) -> None:
    """The state must be at rest before and after, or a change could not be laid at the forgery's door."""
    order = _order(context, settings)
    if context.queue.withheld:
        context.queue.deliver_the_rest()
        context.observe()
    if _payment(context, order).paid:
        raise NotApplicable("the target's checkout leaves no order unpaid")
    for entry in context.lab.ask_provider("POST", f"/payments/{order.payment}/forecast")["events"]:
        event = context.orders.event_of(entry, order, "pay")
        event.id = order.forged_ids.setdefault(event.type, event.id)
        # A handler may crash on a forgery after it has answered.
        context.host.may_have_died = True
        context.queue.send(event, settings.signing)


def opened(
    context: StageContext,
    number: int,
    asked: Open,
    *,
    pays: bool = False,
    faults: Sequence[Fault] = (),
    for_call: bool = False,
    tenant: int = 1,
) -> Order:
    """A new order with its payment. `pays` says that it is about to be paid."""
    orders, target = context.orders, context.target
    amount, currency = asked.amount or target.amount, asked.currency or target.currency
    order = orders.add(Order(orders.offset + number, amount, currency, for_call=for_call, is_announced=tenant == 1))
    if target.checkout and tenant == 1:
        check_out(context, order, target.checkout, pays, faults)
    else:
        metadata = {key: fill_text(text, order.values) for key, text in target.metadata.items()}
        seed = {
            "amount": amount,
            "currency": currency,
            "metadata": metadata,
            "account": f"tenant-{tenant}",
            "outcome": "none",
        }
        order.payment = orders.change("/payments", seed)["id"]
    orders.record_opened(order)
    orders.collect(announce=asked.announce)
    return order


def attempt(context: StageContext, order: Order, outcome: str, caused_by: str = "buyer") -> None:
    """The buyer pays. A target whose checkout pays by itself has left nothing to do."""
    status = _payment(context, order).status
    if status == "processing":
        if outcome != "processing":
            ending = "failed" if outcome == "declined" else outcome
            context.orders.change("/resolve", {"outcome": ending, "payment": order.payment})
    elif status in _UNPAID:
        context.orders.change(f"/payments/{order.payment}/attempt", {"outcome": outcome, "caused_by": caused_by})
    elif outcome != "succeeded" or status == "canceled":
        raise NotApplicable(f"the target left the payment {status}, so the buyer cannot try to pay it")


def _order(context: StageContext, settings: OfOrder, *, pays: bool = False, faults: Sequence[Fault] = ()) -> Order:
    if order := context.orders.numbered(settings.order):
        if faults:
            raise NotApplicable(f"step {context.step} needs a new order, and a call has opened order {settings.order}")
        context.orders.current = order
        return order
    order = opened(context, settings.order, Open(), pays=pays, faults=faults)
    # What the order looks like before anything is told of it.
    context.observe(patience_s=0)
    return order


def _payment(context: StageContext, order: Order) -> Payment:
    if not (payment := next((each for each in context.lab.payments() if each.id == order.payment), None)):
        raise NotApplicable(f"step {context.step} needs a payment for {order.name}, and the calls have made none")
    return payment
