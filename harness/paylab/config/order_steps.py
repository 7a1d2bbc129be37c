"""Follows a scenario's orders through its steps, before anything is run."""

from collections import Counter
from collections.abc import Sequence

from paylab.config.steps import Step
from paylab.trace.order_events import OrderStatus


def statuses_reached(steps: Sequence[Step]) -> list[OrderStatus]:
    """The rules that the steps need. Raises ValueError for a step that the provider would refuse."""
    if any(step.call or step.retry for step in steps):
        # What a call does to an order is known only once it is played.
        named: list[OrderStatus] = ["paid" for step in steps if step.pay]
        percents = [step.refund.percent or 100 for step in steps if step.refund]
        return named + ["refunded" if percent == 100 else "part_refunded" for percent in percents]
    reached: list[OrderStatus] = []
    refunds: dict[int, list[int] | None] = {}
    changes: Counter[str] = Counter()
    for number, step in enumerate(steps, 1):
        for change in step.delivery.of if step.delivery else []:
            name, _, nth = change.partition("-")
            if changes[name] < int(nth or 1):
                raise ValueError(f"step {number} delivers `{change}`, which has not happened by then")
        if step.about:
            changes["open"] += step.about.order not in refunds
            changes["processing" if step.pay and step.pay.processing else step.verb] += not step.open
            if status := _follow(number, step, step.about.order, refunds):
                reached.append(status)
    return [*reached, "unpaid"] if None in refunds.values() else reached


def _follow(number: int, step: Step, order: int, refunds: dict[int, list[int] | None]) -> OrderStatus | None:
    """`refunds` has the percentages refunded of each order, or None while it is unpaid."""
    if order in refunds and (step.open or step.faults):
        raise ValueError(f"step {number} needs a new order, and order {order} is already open")
    done = refunds.setdefault(order, None)
    if not (step.refund or step.fail_refund):
        if done is not None:
            raise ValueError(f"step {number} cannot {step.verb}: order {order} is already paid")
        if step.pay and not step.pay.processing:
            refunds[order] = []
            return "paid"
        return None
    if done is None or (step.fail_refund and not done):
        raise ValueError(f"step {number} needs a `{'pay' if done is None else 'refund'}` of order {order} before it")
    if step.refund:
        done.append(step.refund.percent or 100 - sum(done))
        if not done[-1] or sum(done) > 100:
            raise ValueError(f"step {number} refunds more than is left of order {order}")
    else:
        done.pop()
    return "paid" if not done else "refunded" if sum(done) == 100 else "part_refunded"
