"""Has the target make an order and its payment, session or subscription, with the request that its config names."""

import json
from functools import partial
from urllib.parse import quote

from jsonpointer import JsonPointerException, resolve_pointer

from paylab.clients.http import Answer
from paylab.config.fault import Fault
from paylab.config.placeholders import fill, fill_text
from paylab.config.state import BUYER_PLACEHOLDERS, Checkout
from paylab.config.steps import Decline, Forge, OfOrder, Open, Pay
from paylab.errors import NotApplicable, TargetError
from paylab.play.baseline import BaselineFacts
from paylab.play.lab import start_of
from paylab.play.order import Order, Purchase
from paylab.play.stage_context import StageContext
from paylab.play.steps.under_faults import under_faults
from paylab.trace import order_events as oe
from paylab.trace.events import LedgerDumped, Payment, Session, Subscription
from paylab.trace.vocabulary import CALLER_HOP


def check_out(context: StageContext, order: Order, number: int, step: OfOrder | None) -> Purchase:
    """`number` is 2 for the order's second checkout. `step` is the one that needs it."""
    checkout = context.target.checkout
    assert checkout is not None
    if "customer_id" in checkout.placeholders:
        context.orders.make_customer(order, with_card=True)
    context.ensure_ready()
    if number > 1:
        # An app may take the later `created` for the newer subscription.
        context.feed.clock.before_change()
    earlier = {each.id for each in context.lab.ledger().objects}
    faults, hindrance = step.faults if isinstance(step, Pay) else [], _hindrance(context.baseline, step)
    delay = context.arm(Fault(kind=hindrance)) if hindrance else None
    with under_faults(context, faults):
        status, body = _ask(context, order, checkout, number)
    if delay:
        context.faults.disarm(delay)
        # A later step pays or declines this one payment, so nothing waits for a `resolve`.
        context.lab.sync()
        context.faults.take_as_resolved()
    if status is None or status >= 400:
        if order.may_refuse or number > 1:
            what = "a second one for the order" if number > 1 else "this price"
            raise NotApplicable(f"its checkout turned {what} down with {status or 'no reply'}")
        if delay or faults:
            raise NotApplicable("its checkout fails unless the payment goes through at once, and names no order")
        raise TargetError(f"the app answered `checkout` with {status or 'no reply'}: {_shown(body)}")
    ledger = context.lab.ledger()
    sold = _newest_sale(ledger, earlier)
    if number > 1:
        if sold is None:
            raise NotApplicable("its checkout makes no second session or subscription for one order")
        _require_same_order(order, checkout, body, sold)
    elif checkout.order is not None:
        order.stored_as = _pointed_at(body, "order", checkout.order)
    made = sold or _new_payment(checkout, body, [each for each in ledger.payments if each.id not in earlier])
    order.amount, order.currency = made.amount or 0, made.currency or order.currency
    if isinstance(made, Payment):
        order.sale = "payment"
        return Purchase(payment=made.id)
    order.sale = "checkout" if isinstance(made, Session) and made.mode == "payment" else "subscription"
    if isinstance(made, Session):
        return Purchase(session=made.id)
    return Purchase(subscription=made.id, is_challenged=hindrance == "challenge" and made.status == "unpaid")


def _hindrance(baseline: BaselineFacts, step: OfOrder | None) -> str | None:
    """The fault that keeps an order unpaid for the step, where the checkout itself pays."""
    is_paid_at_once = isinstance(step, Pay) and step.change == "pay" and not (step.underpay or step.description)
    if is_paid_at_once or not baseline.checkout_pays:
        return None
    if baseline.sale != "subscription":
        return "processing"
    # A checkout may well fail unless it is paid at once, so a step that can do without a hindrance gets none.
    waits = isinstance(step, Forge) or (isinstance(step, Pay) and step.challenge)
    waits |= isinstance(step, Open) and not step.announce
    return "decline" if isinstance(step, Decline) else "challenge" if waits else None


def _newest_sale(ledger: LedgerDumped, earlier: set[str]) -> Session | Subscription | None:
    """An earlier one of the same checkout is one whose answer was lost. No buyer gets to see it."""
    subscriptions = [each for each in ledger.subscriptions if each.amount]
    sales: list[Session | Subscription] = [*subscriptions, *(each for each in ledger.sessions if each.mode != "setup")]
    return next((each for each in reversed(sales) if each.id not in earlier), None)


def _require_same_order(order: Order, checkout: Checkout, body: bytes, sold: Session | Subscription) -> None:
    if checkout.order is not None:
        is_same = _pointed_at(body, "order", checkout.order) == order.stored_as
    else:
        is_same = sold.customer == order.customer or bool(checkout.placeholders & {"order", *BUYER_PLACEHOLDERS})
    if not is_same:
        raise NotApplicable("each `checkout` makes a new order, so none has two")


def _new_payment(checkout: Checkout, body: bytes, made: list[Payment]) -> Payment:
    if checkout.payment_id is not None:
        # A client secret begins with its payment's id.
        named = f"{_pointed_at(body, 'payment_id', checkout.payment_id)}_"
        made = [
            each
            for each in made
            if named.startswith(tuple(f"{name}_" for name in (each.id, each.charge_id, each.charge)))
        ]
    if len(made) != 1:
        wanted = "one new payment" if made else "one new payment, Checkout Session or subscription"
        raise TargetError(f"`checkout` should make and name {wanted} at the provider, and not {len(made)}")
    return made[0]


def _ask(context: StageContext, order: Order, checkout: Checkout, number: int) -> Answer:
    key = order.name if number == 1 else f"{order.name}-{number}"
    values = order.values | {"payment_method": context.lab.payment_methods[1], "key": key}
    headers = {name: fill_text(text, values) for name, text in checkout.headers.items()}
    path, body = fill_text(checkout.path, values, partial(quote, safe="")), ""
    if checkout.json_ is not None:
        headers, body = {"Content-Type": "application/json", **headers}, json.dumps(fill(checkout.json_, values))
    endpoint = context.host.endpoint(CALLER_HOP)
    # A checkout that adds tax or shipping in its baseline does not pass a price on as it is.
    is_exact = order.may_refuse and context.baseline.checkout_price == context.target.price
    amount, currency = (order.amount, order.currency) if is_exact else (None, None)
    context.recorder.record(oe.CheckoutSent(order=order.name, amount=amount, currency=currency))
    asked = context.pool.submit(context.host.request, endpoint, checkout.method, path, headers, body)
    context.attend([asked])
    context.recorder.record(oe.CheckoutEnded(order=order.name, status=asked.result().status))
    return asked.result()


def _pointed_at(body: bytes, name: str, pointer: str) -> str | int:
    try:
        value = resolve_pointer(json.loads(body), pointer)
    except (ValueError, RecursionError, JsonPointerException):
        value = None
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise TargetError(f"the reply to `checkout` has no `{name}` at {pointer}: {_shown(body)}")
    return value


def _shown(body: bytes) -> str:
    return start_of(body.decode(errors="replace"))
