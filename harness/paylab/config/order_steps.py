"""Follows a scenario's orders through its steps, before anything is run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from paylab.config.changes import LATER_CHANGES, TRIES
from paylab.config.steps import Step
from paylab.trace.order_events import OrderStatus

# What each of these undoes or ends, and so must follow.
_FOLLOWS = {
    "recover": "fail_renewal",
    "lapse": "fail_renewal",
    "resume": "cancel_at_period_end",
    "win_dispute": "dispute",
    "lose_dispute": "dispute",
}


@dataclass
class _Purchase:
    changes: list[str] = field(default_factory=list)
    # The percentages that are refunded of it.
    refunds: list[int] = field(default_factory=list)
    has_ended: bool = False

    @property
    def is_paid(self) -> bool:
        return "pay" in self.changes

    @property
    def is_ending(self) -> bool:
        return self.changes.count("cancel_at_period_end") > self.changes.count("resume")


def statuses_reached(steps: Sequence[Step], subscribes: bool = False) -> list[OrderStatus]:
    """The rules that the steps need. Raises ValueError for a step that the provider would refuse."""
    named: list[OrderStatus] = ["underpaid" for step in steps if step.pay and step.pay.underpay]
    named += ["paid_twice" for step in steps if step.payment > 1]
    named += ["trialing" for step in steps if step.open and step.open.trial]
    has_calls = any(step.call or step.retry for step in steps)
    named += _beside_calls(steps) if has_calls else _in_turn(steps, subscribes)
    return ["active" if subscribes and status == "paid" else status for status in named]


def numbered_changes(steps: Sequence[Step]) -> list[str]:
    """Each step's name in `of`, such as `renew-2`."""
    changes = [step.change for step in steps]
    return [f"{change}-{changes[: index + 1].count(change)}" for index, change in enumerate(changes)]


def _beside_calls(steps: Sequence[Step]) -> Iterator[OrderStatus]:
    """What a call does to an order is known only once it is played."""
    for step in steps:
        if step.pay:
            yield "paid"
        elif step.refund:
            yield "refunded" if step.refund.percent in (None, 100) else "part_refunded"
        elif step.verb in LATER_CHANGES and (status := LATER_CHANGES[step.verb].leads_to):
            yield status


def _in_turn(steps: Sequence[Step], subscribes: bool) -> Iterator[OrderStatus]:
    purchases: dict[tuple[int, int], _Purchase] = {}
    changes: Counter[str] = Counter()
    for number, step in enumerate(steps, 1):
        for change in step.delivery.of if step.delivery else []:
            name, _, nth = change.partition("-")
            if changes[name] < int(nth or 1):
                raise ValueError(f"step {number} delivers `{change}`, which has not happened by then")
        if not step.about:
            continue
        order = step.about.order
        if (order, step.checkout) in purchases and (step.open or (step.pay and (step.faults or step.pay.double_click))):
            raise ValueError(f"step {number} needs a new order, and order {order} is already open")
        changes["open"] += (order, step.purchase) not in purchases
        changes[step.change] += not step.open
        purchases.setdefault((order, 1), _Purchase())
        purchase = purchases.setdefault((order, step.purchase), _Purchase())
        if step.visit:
            if not purchase.is_paid:
                yield "unpaid"
            continue
        _require_possible(f"step {number}", step, f"order {order}", purchase)
        if not step.forge and (status := _follow(step, purchase)) and step.payment == 1:
            yield status
    paid = Counter(order for (order, _), purchase in purchases.items() if purchase.is_paid)
    if not subscribes and max(paid.values(), default=0) > 1:
        yield "paid_twice"
    if paid.keys() < {order for order, _ in purchases}:
        yield "unpaid"


def _require_possible(which: str, step: Step, order: str, purchase: _Purchase) -> None:
    change = step.forge.of if step.forge else step.change
    if change in ("open", "expire", *TRIES):
        if purchase.is_paid:
            raise ValueError(f"{which} cannot {step.verb}: {order} is already paid")
        if "expire" in purchase.changes:
            raise ValueError(f"{which} cannot {step.verb}: the session of {order} has expired")
        return
    for needed in ("pay", _FOLLOWS.get(change, "pay")):
        if needed not in purchase.changes:
            raise ValueError(f"{which} needs a `{needed}` of {order} before it")
    if change in LATER_CHANGES and LATER_CHANGES[change].subject == "subscriptions" and purchase.has_ended:
        raise ValueError(f"{which} cannot {step.verb}: the subscription of {order} has ended")
    if change == "fail_refund" and not purchase.refunds:
        raise ValueError(f"{which} needs a `refund` of {order} before it")
    if step.refund and sum(purchase.refunds) + (step.refund.percent or 1) > 100:
        raise ValueError(f"{which} refunds more than is left of {order}")


def _follow(step: Step, purchase: _Purchase) -> OrderStatus | None:
    purchase.changes.append(step.change)
    if step.change in LATER_CHANGES:
        ends = step.change in ("renew", "fail_renewal") and purchase.is_ending
        status = "canceled" if ends else LATER_CHANGES[step.change].leads_to
        purchase.has_ended |= status == "canceled"
        return status
    if step.refund:
        purchase.refunds.append(step.refund.percent or 100 - sum(purchase.refunds))
    elif step.fail_refund:
        purchase.refunds.pop()
    elif step.change != "pay":
        return None
    return "paid" if not purchase.refunds else "refunded" if sum(purchase.refunds) == 100 else "part_refunded"
