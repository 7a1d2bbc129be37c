"""The changes that come after an order is opened, beyond paying and refunding it. Each is a step of its own name."""

from typing import Literal, NamedTuple

from paylab.trace.order_events import OrderStatus


class Change(NamedTuple):
    # The control API's names for what it happens to, and for the change.
    subject: Literal["sessions", "subscriptions", "payments", "disputes"]
    word: str
    # In the words of a story.
    noun: str
    # The rule that it leads to, where that does not depend on what came before.
    leads_to: OrderStatus | None = None
    # The subject's status if the target has made the change itself.
    done: str = ""


LATER_CHANGES = {
    "expire": Change("sessions", "expire", "the expiry", done="expired"),
    "renew": Change("subscriptions", "renew", "the end of the period"),
    "fail_renewal": Change("subscriptions", "fail_renewal", "the failed renewal", "past_due"),
    "recover": Change("subscriptions", "retry", "the recovery", "active"),
    "lapse": Change("subscriptions", "lapse", "the last failed try", "canceled", done="canceled"),
    "change_plan": Change("subscriptions", "change_plan", "the change of plan"),
    "cancel_now": Change("subscriptions", "cancel", "the cancellation", "canceled", done="canceled"),
    "cancel_at_period_end": Change("subscriptions", "cancel_at_period_end", "the notice to cancel"),
    "resume": Change("subscriptions", "resume", "the resumption"),
    "dispute": Change("payments", "dispute", "the dispute", "disputed"),
    "win_dispute": Change("disputes", "win", "the won dispute", done="won"),
    "lose_dispute": Change("disputes", "lose", "the lost dispute", "dispute_lost", done="lost"),
}
# What a buyer's try at paying comes to. The control API has the same words.
TRIES = {
    "processing": "the delayed payment",
    "challenge": "the 3-D Secure challenge",
    "decline": "the failed payment",
    "pay": "the payment",
}
CHANGES = ("open", *TRIES, "refund", "fail_refund", *LATER_CHANGES)
