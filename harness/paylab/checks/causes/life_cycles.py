"""Why the storage is wrong after a change to a session, a subscription or a dispute."""

from collections.abc import Iterable

from paylab.checks.causes.cause import CURRENT_STATE, Cause

_FETCH = "On any event about it, fetch the subscription and store its status, price and period."
MOVED_MEMBERS = (
    "Since 2025-03-31.basil an invoice names its subscription under `parent`, and the period is on the subscription's "
    "items. An app that is older needs `api_version`."
)

CAUSES: dict[str, Cause] = {
    "needs-earlier-event": Cause(
        "an event was dropped because the app had not yet seen another of the same purchase",
        "A session's, a subscription's and an invoice's events come in any order. Find the order from each one "
        "alone, or answer non-2xx until it is known.",
    ),
    "old-event-wins": Cause(
        "an old event that came again overwrote newer state",
        CURRENT_STATE,
    ),
    "no-event-heard": Cause(
        "no event of this change is among the target's `events`", "Add its types to the endpoint, and handle them."
    ),
    "other-checkout-wins": Cause(
        "the order has two checkouts, and one was forgotten or undid what the other had granted",
        "Store each session and subscription by its own id, and derive the order's state from all of them.",
    ),
    "delayed-payment-misread": Cause(
        "a session that a delayed method pays was taken as paid when it completed, or its later result was missed",
        "Grant only when `payment_status` is `paid`, and handle `checkout.session.async_payment_succeeded` too.",
    ),
    "first-payment-misread": Cause("a subscription's start was stored only in part, or wrongly", MOVED_MEMBERS),
    "trial-misread": Cause(
        "a trial was taken for a paid period, or for no subscription",
        "A trial has the status `trialing`, and a paid invoice of 0.",
    ),
    "renewal-misread": Cause(
        "a renewal was left out, or counted more than once",
        "Credit each invoice once, by its own id. Both `invoice.paid` and `invoice.payment_succeeded` tell of it.",
    ),
    "failed-renewal-misread": Cause("a failed renewal, or the recovery from it, was missed or misread", _FETCH),
    "plan-change-misread": Cause(
        "a change of plan was missed, or its invoice, which has prorations for both plans, was misread", _FETCH
    ),
    "notice-misread": Cause(
        "a subscription that is to end with its period was taken to have ended, or the notice was not taken back",
        "With `cancel_at_period_end` it stays active. `customer.subscription.deleted` tells of its end.",
    ),
    "end-missed": Cause(
        "the subscription's end was missed or misread",
        "Handle `customer.subscription.deleted`. No `customer.subscription.updated` comes with it.",
    ),
    "dispute-misread": Cause(
        "a dispute, or the way in which it ended, was missed or misread",
        "Handle `charge.dispute.created` and `charge.dispute.closed`, and read the dispute's `status`.",
    ),
}

_OF_CHANGE = {
    "renew": "renewal-misread",
    **dict.fromkeys(("fail_renewal", "recover"), "failed-renewal-misread"),
    "change_plan": "plan-change-misread",
    **dict.fromkeys(("cancel_at_period_end", "resume"), "notice-misread"),
    **dict.fromkeys(("dispute", "win_dispute", "lose_dispute"), "dispute-misread"),
}
_OF_STATUS = {"canceled": "end-missed", "trialing": "trial-misread"}


def of_changes(status: str | None, changes: Iterable[str]) -> list[str]:
    """`changes` are those that the latest events told of, oldest first."""
    causes = [_OF_STATUS.get(status or ""), *(_OF_CHANGE.get(change) for change in reversed([*changes]))]
    return list(dict.fromkeys(filter(None, causes)))
