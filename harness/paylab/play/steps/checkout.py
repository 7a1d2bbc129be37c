"""Has the target make an order and its payment, with the request that its config names."""

import json
from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

from jsonpointer import JsonPointerException, resolve_pointer

from paylab.clients.http import Answer
from paylab.config.fault import Fault
from paylab.config.placeholders import fill, fill_text
from paylab.config.state import Checkout
from paylab.errors import NotApplicable, TargetError
from paylab.play.lab import start_of
from paylab.play.orders import Order
from paylab.play.stage_context import StageContext
from paylab.play.steps.under_faults import under_faults
from paylab.trace import order_events as oe
from paylab.trace.vocabulary import CALLER_HOP


def check_out(context: StageContext, order: Order, checkout: Checkout, pays: bool, faults: Sequence[Fault]) -> None:
    earlier = {payment.id for payment in context.lab.payments()}
    # Only a payment that is still processing keeps an order unpaid where the checkout itself pays.
    delay = context.arm(Fault(kind="processing")) if context.baseline.checkout_pays and not pays else None
    context.ensure_ready()
    with under_faults(context, faults):
        status, body = _ask(context, order, checkout)
    if delay:
        context.faults.disarm(delay)
        # A later step pays or declines this one payment, so nothing waits for a `resolve`.
        context.lab.sync()
        context.faults.take_as_resolved()
    if status is None or status >= 400:
        if order.may_refuse:
            raise NotApplicable(f"its checkout turned this price down with {status or 'no reply'}")
        if delay or faults:
            raise NotApplicable("its checkout fails unless the payment goes through at once, and names no order")
        raise TargetError(f"the app answered `checkout` with {status or 'no reply'}: {_shown(body)}")
    if checkout.order is not None:
        order.stored_as = _pointed_at(body, "order", checkout.order)
    made = [payment for payment in context.lab.payments() if payment.id not in earlier]
    if checkout.payment_id is not None:
        # A client secret begins with its payment's id.
        named = f"{_pointed_at(body, 'payment_id', checkout.payment_id)}_"
        made = [
            each
            for each in made
            if named.startswith(tuple(f"{name}_" for name in (each.id, each.charge_id, each.charge)))
        ]
    if len(made) != 1:
        raise TargetError(f"`checkout` should make and name one new payment at the provider, and not {len(made)}")
    order.payment, order.amount, order.currency = made[0].id, made[0].amount, made[0].currency


def _ask(context: StageContext, order: Order, checkout: Checkout) -> Answer:
    values = order.values | {"payment_method": context.lab.payment_methods[1], "key": order.name}
    headers = {name: fill_text(text, values) for name, text in checkout.headers.items()}
    path, body = fill_text(checkout.path, values, partial(quote, safe="")), ""
    if checkout.json_ is not None:
        headers, body = {"Content-Type": "application/json", **headers}, json.dumps(fill(checkout.json_, values))
    endpoint = context.host.endpoint(CALLER_HOP)
    # A checkout that adds tax or shipping in its baseline does not pass a price on as it is.
    is_exact = order.may_refuse and context.baseline.checkout_price == (context.target.price, context.target.currency)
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
