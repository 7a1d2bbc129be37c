"""Steps about an order, in which the lab acts as the buyer, or as somebody at the provider's dashboard."""

from collections.abc import Sequence

from paylab.config.fault import Fault
from paylab.config.placeholders import fill_text
from paylab.config.state import AMOUNT_PLACEHOLDERS
from paylab.config.steps import Forge, OfOrder, OfPayment, Open, Pay, Refund
from paylab.config.target import Target
from paylab.errors import NotApplicable
from paylab.play.orders import Json, Order
from paylab.play.stage_context import StageContext
from paylab.play.steps.checkout import check_out
from paylab.trace.events import Payment

# As the control API words a payment that the buyer can try to pay.
_UNPAID = ("requires_payment_method", "requires_confirmation")
# Few apps sell in these, and the same number of them is worth far less than of most others.
_OTHER_CURRENCIES = ("mxn", "inr")


def open_order(context: StageContext, settings: Open) -> None:
    if context.orders.numbered(settings.order):
        raise NotApplicable(f"step {context.step} opens order {settings.order}, which a call has opened")
    opened(context, settings.order, settings)


def pay(context: StageContext, settings: Pay) -> None:
    is_usual = not (settings.processing or settings.underpay or settings.description)
    order = _order(context, settings, pays=is_usual, faults=settings.faults)
    payment = _payment(context, _payment_id(context, order, settings))
    changes: Json = {"description": settings.description} if settings.description else {}
    if settings.underpay == "amount":
        changes["amount"] = payment.amount // 2
    elif settings.underpay == "currency":
        changes["currency"] = next(each for each in _OTHER_CURRENCIES if each != payment.currency)
    if changes:
        if payment.status not in (_UNPAID if settings.underpay else (*_UNPAID, "processing")) or payment.amount < 2:
            raise NotApplicable(f"the target left the payment {payment.status}, so it cannot be changed")
        context.lab.ask_provider("POST", f"/payments/{payment.id}", changes)
    attempt(context, payment.id, "processing" if settings.processing else "succeeded")


def decline(context: StageContext, settings: OfPayment) -> None:
    attempt(context, _payment_id(context, _order(context, settings), settings), "declined")


def refund(context: StageContext, settings: Refund) -> None:
    order = _order(context, settings)
    payment, percent = _payment(context, _payment_id(context, order, settings)), settings.percent
    earlier = order.refunds if settings.payment == 1 else order.second_refunds
    left, percent_left = payment.paid - payment.refunded, 100 - sum(each for _, each in earlier)
    amount = left if percent is None or percent == percent_left else payment.paid * percent // 100
    if not 0 < amount <= left - payment.refund_pending:
        raise NotApplicable(
            f"the payment has {left - payment.refund_pending} minor units left, too little for this refund"
        )
    made = context.orders.change("/refunds", {"payment": payment.id, "amount": amount})
    earlier.append((made["id"], percent or percent_left))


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
    payment = _payment(context, order.payment)
    is_possible = {
        "processing": payment.status in _UNPAID,
        "refund": payment.paid > payment.refunded + payment.refund_pending,
        "fail_refund": bool(payment.refunded),
    }
    if not is_possible.get(settings.of, payment.status in (*_UNPAID, "processing")):
        raise NotApplicable(f"the target left the payment {payment.status}, so there is no `{settings.of}` to forge")
    for entry in context.lab.ask_provider("POST", f"/payments/{payment.id}/forecast", {"change": settings.of})[
        "events"
    ]:
        event = context.orders.event_of(entry, order, settings.of)
        event.id = order.forged_ids.setdefault((settings.of, event.type), event.id)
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
    amount, currency = asked.amount or target.price, asked.currency or target.currency
    order = orders.add(Order(orders.offset + number, amount, currency, for_call=for_call, is_announced=tenant == 1))
    order.may_refuse = asked.may_refuse
    if target.checkout and tenant == 1:
        check_out(context, order, target.checkout, pays, faults)
    else:
        order.payment = _new_payment(context, order, tenant)
    order.price = None if for_call else _price(target, order)
    orders.record_opened(order)
    orders.collect(announce=asked.announce)
    return order


def _price(target: Target, order: Order) -> tuple[int, str]:
    """An app with a price of its own keeps to it, whatever a scenario opens, unless it is told of another."""
    is_told = target.checkout or target.amount == "any" or target.order_placeholders & AMOUNT_PLACEHOLDERS
    return (order.amount, order.currency) if is_told else (target.price, target.currency)


def _new_payment(context: StageContext, order: Order, tenant: int = 1) -> str:
    seed = {
        "amount": order.amount,
        "currency": order.currency,
        "metadata": {key: fill_text(text, order.values) for key, text in context.target.metadata.items()},
        "account": f"tenant-{tenant}",
        "outcome": "none",
    }
    return str(context.orders.change("/payments", seed)["id"])


def _payment_id(context: StageContext, order: Order, settings: OfPayment) -> str:
    if settings.payment > 1 and not order.second_payment:
        order.second_payment = _new_payment(context, order)
    return order.second_payment if settings.payment > 1 else order.payment


def attempt(context: StageContext, payment_id: str, outcome: str, caused_by: str = "buyer") -> None:
    """The buyer pays. A target whose checkout pays by itself has left nothing to do."""
    status = _payment(context, payment_id).status
    if status == "processing":
        if outcome != "processing":
            ending = "failed" if outcome == "declined" else outcome
            context.orders.change("/resolve", {"outcome": ending, "payment": payment_id})
    elif status in _UNPAID:
        context.orders.change(f"/payments/{payment_id}/attempt", {"outcome": outcome, "caused_by": caused_by})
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


def _payment(context: StageContext, payment_id: str) -> Payment:
    if not (payment := next((each for each in context.lab.payments() if each.id == payment_id), None)):
        raise NotApplicable(f"step {context.step} needs a payment for its order, and the calls have made none")
    return payment
