"""Follows a scenario's orders through its steps, before anything is run."""

from collections import Counter
from collections.abc import Sequence

from paylab.config.steps import Step
from paylab.trace.order_events import OrderStatus

# By order and payment, the percentages that are refunded of it, or None while it is unpaid.
Refunds = dict[tuple[int, int], list[int] | None]


def statuses_reached(steps: Sequence[Step]) -> list[OrderStatus]:
    """The rules that the steps need. Raises ValueError for a step that the provider would refuse."""
    named: list[OrderStatus] = ["underpaid" for step in steps if step.pay and step.pay.underpay]
    named += ["paid_twice" for step in steps if step.payment > 1]
    if any(step.call or step.retry for step in steps):
        # What a call does to an order is known only once it is played.
        named += ["paid" for step in steps if step.pay]
        percents = [step.refund.percent or 100 for step in steps if step.refund]
        return named + ["refunded" if percent == 100 else "part_refunded" for percent in percents]
    refunds: Refunds = {}
    changes: Counter[str] = Counter()
    for number, step in enumerate(steps, 1):
        for change in step.delivery.of if step.delivery else []:
            name, _, nth = change.partition("-")
            if changes[name] < int(nth or 1):
                raise ValueError(f"step {number} delivers `{change}`, which has not happened by then")
        if step.about:
            changes["open"] += (step.about.order, step.payment) not in refunds
            changes[step.change] += not step.open
            if (status := _follow(number, step, step.about.order, refunds)) and step.payment == 1:
                named.append(status)
    paid = {order for (order, _), done in refunds.items() if done is not None}
    return named if paid >= {order for order, _ in refunds} else [*named, "unpaid"]


def _follow(number: int, step: Step, order: int, refunds: Refunds) -> OrderStatus | None:
    if (order, 1) in refunds and (step.open or step.faults):
        raise ValueError(f"step {number} needs a new order, and order {order} is already open")
    refunds.setdefault((order, 1), None)
    done = refunds.setdefault((order, step.payment), None)
    change = step.forge.of if step.forge else step.change
    if change not in ("refund", "fail_refund"):
        if done is not None:
            raise ValueError(f"step {number} cannot {step.verb}: order {order} is already paid")
        if step.change == "pay":
            refunds[order, step.payment] = []
            return "paid"
        return None
    if done is None or (change == "fail_refund" and not done):
        raise ValueError(f"step {number} needs a `{'pay' if done is None else 'refund'}` of order {order} before it")
    if step.forge:
        return None
    if step.refund:
        done.append(step.refund.percent or 100 - sum(done))
        if not done[-1] or sum(done) > 100:
            raise ValueError(f"step {number} refunds more than is left of order {order}")
    else:
        done.pop()
    return "paid" if not done else "refunded" if sum(done) == 100 else "part_refunded"
