"""Says how the control API is asked for a change to a session, a subscription or a dispute."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from paylab.config.changes import LATER_CHANGES
from paylab.errors import ControlRefused, NotApplicable
from paylab.play.order import Json, Order, Purchase
from paylab.play.stage_context import StageContext
from paylab.trace.events import LedgerDumped

# Few apps sell in these, and the same number of them is worth far less than of most others.
_OTHER_CURRENCIES = ("mxn", "inr")
_ENDS_CHALLENGE = {"pay": "pass_challenge", "decline": "fail_challenge"}


class Asked(NamedTuple):
    # Such as `/sessions/cs_1`. `/change` or `/forecast` follows it.
    path: str
    body: Json


@contextmanager
def if_possible(context: StageContext) -> Iterator[None]:
    """The target may have left an object so that the change cannot happen to it."""
    try:
        yield
    except ControlRefused as refusal:
        raise NotApplicable(f"the provider turns step {context.step} down: {refusal.reason}") from refusal


def underpaid(amount: int, currency: str, how: str) -> Json:
    other = next(each for each in _OTHER_CURRENCIES if each != currency)
    return {"amount": amount // 2} if how == "amount" else {"currency": other}


def for_try(ledger: LedgerDumped, order: Order, purchase: Purchase, change: str) -> Asked | None:
    """None if the buyer is to pay, and the target's own checkout has left nothing to pay."""
    body: Json = {"change": _ENDS_CHALLENGE.get(change, change) if purchase.is_challenged else change}
    for session in (each for each in ledger.sessions if each.id == purchase.session and each.status != "complete"):
        if change == "processing" and not session.can_delay:
            raise NotApplicable("its sessions offer no delayed payment method")
        return Asked(f"/sessions/{session.id}", body if purchase.is_challenged else body | {"email": order.email})
    for subscription in (each for each in ledger.subscriptions if each.id == purchase.subscription):
        is_paid = change == "pay" and subscription.status in ("trialing", "active")
        return None if is_paid else Asked(f"/subscriptions/{subscription.id}", body)
    if not purchase.payment:
        raise NotApplicable("nothing is left for the buyer to pay")
    return None if purchase.session and change == "pay" else Asked(f"/payments/{purchase.payment}", body)


def for_later(context: StageContext, ledger: LedgerDumped, purchase: Purchase, verb: str) -> Asked | None:
    """None if the target has made that change itself."""
    change, body = LATER_CHANGES[verb], {"change": LATER_CHANGES[verb].word}
    own = {*purchase.ids.values(), *(each.id for each in ledger.disputes if each.payment == purchase.payment)}
    subject = next((each for each in getattr(ledger, change.subject) if each.id in own), None)
    if subject is None:
        raise NotApplicable(f"step {context.step} finds no {change.subject.removesuffix('s')} to change")
    if verb == "change_plan":
        first, second, *_ = context.target.plans
        body["price"] = first if subject.price == second else second
    return None if subject.status == change.done else Asked(f"/{change.subject}/{subject.id}", body)
