"""Steps about an order, in which the lab acts as the buyer, as somebody at the provider's dashboard, or as time."""

import time

from paylab.config.changes import LATER_CHANGES, TRIES
from paylab.config.steps import ChangePlan, Forge, OfCheckout, OfOrder, OfPayment, Pay, Refund, Startable
from paylab.errors import NotApplicable
from paylab.play.order import Json, Order, Purchase
from paylab.play.stage_context import StageContext
from paylab.play.steps.actions import start_change, start_refund
from paylab.play.steps.approval import approve
from paylab.play.steps.changes import Asked, for_later, for_try, if_possible, underpaid
from paylab.play.steps.opening import purchase_of
from paylab.trace.events import ClockAdvanced, Payment

_OUTCOMES = {"pay": "succeeded", "decline": "declined", "processing": "processing"}
# No change takes this long, unless it has moved the provider's clock.
_CLOCK_MOVED_S = 600


def pay(context: StageContext, settings: Pay) -> None:
    order, purchase = purchase_of(context, settings)
    typed: Json = {}
    if order.sale == "payment":
        _amend(context, purchase, settings)
    elif settings.description and not purchase.session:
        raise NotApplicable("its `checkout` makes the subscription itself, so the buyer types nothing in")
    elif settings.description:
        typed["name"] = settings.description
    sessions = context.lab.ledger().sessions if settings.underpay else []
    if any(each.id == purchase.session and (each.amount, each.currency) == order.price for each in sessions):
        raise NotApplicable("a Checkout Session that is open cannot be paid with other money than it asks for")
    attempt(context, order, purchase, settings.change, typed)


def decline(context: StageContext, settings: OfPayment) -> None:
    attempt(context, *purchase_of(context, settings), "decline")


def attempt(
    context: StageContext, order: Order, purchase: Purchase, change: str, typed: Json | None = None, by: str = "buyer"
) -> None:
    """The buyer tries to pay. A target whose checkout pays by itself has left nothing to do."""
    if change == "challenge" and purchase.is_challenged:
        return
    if order.sale != "payment" or purchase.is_challenged or change == "challenge":
        if asked := for_try(context.lab.ledger(), order, purchase, change):
            _make(context, Asked(asked.path, asked.body | (typed or {})), change)
        purchase.is_challenged = change == "challenge"
        return
    payment, outcome = _payment(context, purchase.payment), _OUTCOMES[change]
    is_for_the_app_to_capture = context.lab.dialect.needs_approval and context.target.checkout and payment.request
    if payment.state == "processing":
        if outcome != "processing":
            ending = "failed" if outcome == "declined" else outcome
            context.feed.change("/resolve", {"outcome": ending, "payment": purchase.payment})
    elif payment.state in ("unpaid", "approved") and is_for_the_app_to_capture:
        approve(context, order, purchase, outcome)
    elif payment.state == "unpaid":
        context.feed.change(f"/payments/{purchase.payment}/attempt", {"outcome": outcome, "caused_by": by})
    elif outcome != "succeeded" or payment.state == "voided":
        raise NotApplicable(f"the target left the payment {payment.status}, so the buyer cannot try to pay it")


def refund(context: StageContext, settings: Refund) -> None:
    order, purchase = purchase_of(context, settings)
    payment, percent = _payment(context, purchase.payment), settings.percent
    left, percent_left = payment.paid - payment.refunded, 100 - sum(each for _, each in purchase.refunds)
    amount = left if percent is None or percent == percent_left else payment.paid * percent // 100
    if not 0 < amount <= left - payment.refund_pending:
        raise NotApplicable(
            f"the payment has {left - payment.refund_pending} minor units left, too little for this refund"
        )
    if settings.by == "app":
        earlier = _refunds_of(context, purchase)
        start_refund(context, settings, order, payment.id, amount)
        made = _refunds_of(context, purchase)[len(earlier) :]
    else:
        with if_possible(context):
            made = [context.feed.change("/refunds", {"payment": payment.id, "amount": amount})["id"]]
    purchase.refunds += [(each, percent or percent_left) for each in made[:1]]


def _refunds_of(context: StageContext, purchase: Purchase) -> list[str]:
    movements = context.lab.dump(recorded=False).movements
    return [
        each.id
        for each in movements
        if each.kind == "refund" and each.payment == purchase.payment and not each.reversed
    ]


def fail_refund(context: StageContext, settings: OfOrder) -> None:
    _, purchase = purchase_of(context, settings)
    if not (made := _refunds_of(context, purchase)):
        raise NotApplicable(f"step {context.step} finds no refund that could fail")
    context.feed.change(f"/refunds/{purchase.refunds.pop()[0] if purchase.refunds else made[-1]}/fail")


def change_later(verb: str, context: StageContext, settings: OfCheckout) -> None:
    order, purchase = purchase_of(context, settings)
    asked = for_later(context, context.lab.ledger(), purchase, verb)
    if asked and isinstance(settings, Startable) and settings.by == "app":
        start_change(context, settings, order, verb, asked.body.get("price"))
    elif asked:
        at_once = isinstance(settings, ChangePlan) and settings.invoice_now
        _make(context, Asked(asked.path, asked.body | ({"prorate": "now"} if at_once else {})), verb)


def forge(context: StageContext, settings: Forge) -> None:
    """The state must be at rest before and after, or a change could not be laid at the forgery's door."""
    order, purchase = purchase_of(context, settings)
    if context.queue.withheld:
        context.queue.deliver_the_rest()
        context.observe()
    if settings.of in LATER_CHANGES:
        asked = for_later(context, context.lab.ledger(), purchase, settings.of)
    elif settings.of in TRIES and (order.sale != "payment" or purchase.is_challenged):
        asked = for_try(context.lab.ledger(), order, purchase, settings.of)
    else:
        asked = _for_payment(_payment(context, purchase.payment), settings.of)
    with if_possible(context):
        events = list(context.feed.forecast(f"{asked.path}/forecast", asked.body, order, settings.of)) if asked else []
    if not events:
        raise NotApplicable(f"the target would get no event of a `{settings.of}`, so there is none to forge")
    for event in events:
        # A handler may crash on a forgery after it has answered.
        context.host.may_have_died = True
        context.queue.send(event, settings.signing)


def _for_payment(payment: Payment, change: str) -> Asked:
    is_possible = {
        "processing": payment.state == "unpaid",
        "refund": payment.paid > payment.refunded + payment.refund_pending,
        "fail_refund": bool(payment.refunded),
    }
    if not is_possible.get(change, payment.state in ("unpaid", "processing")):
        raise NotApplicable(f"the target left the payment {payment.status}, so there is no `{change}` to forge")
    return Asked(f"/payments/{payment.id}", {"change": change})


def _make(context: StageContext, asked: Asked, change: str) -> None:
    began_s, began_ns = context.lab.ledger().now, time.monotonic_ns()
    with if_possible(context):
        context.feed.change(f"{asked.path}/change", asked.body, named=change)
    context.orders.follow(ledger := context.lab.ledger())
    if ledger.now - began_s > _CLOCK_MOVED_S:
        context.feed.clock.is_ahead = True
        context.recorder.record(ClockAdvanced(seconds=ledger.now - began_s), began_ns)


def _amend(context: StageContext, purchase: Purchase, settings: Pay) -> None:
    if not (settings.description or settings.underpay):
        return
    payment = _payment(context, purchase.payment)
    changes: Json = {"description": settings.description} if settings.description else {}
    changes |= underpaid(payment.amount, payment.currency, settings.underpay) if settings.underpay else {}
    if payment.state not in ("unpaid", *([] if settings.underpay else ["processing"])) or payment.amount < 2:
        raise NotApplicable(f"the target left the payment {payment.status}, so it cannot be changed")
    context.lab.ask_provider("POST", f"/payments/{payment.id}", changes)


def _payment(context: StageContext, payment_id: str) -> Payment:
    if not (payment := next((each for each in context.lab.ledger().payments if each.id == payment_id), None)):
        raise NotApplicable(f"step {context.step} needs a payment for its order, and none was made")
    return payment
