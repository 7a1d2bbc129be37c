"""Reads what a target has stored for each order, beside what the ledger says of it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from paylab.clients.storage import Locked, Unreadable
from paylab.errors import TargetError
from paylab.play.host import Host
from paylab.play.order import Order
from paylab.play.standing import Standing
from paylab.play.waiting import polls
from paylab.trace import order_events as oe
from paylab.trace.events import LedgerDumped
from paylab.trace.timeline import contents

if TYPE_CHECKING:
    from paylab.play.stage_context import StageContext


def read_state(
    context: "StageContext", orders: Sequence[Order], ledger: LedgerDumped, settled: bool, may_lack_tables: bool
) -> None:
    reads = []
    for order in orders:
        with suppress(*([Unreadable] if may_lack_tables else [])):
            reads.append(_read(context, order, ledger))
    # Work that nothing waits for, such as a cancelled call's, may have moved money in between.
    at_rest = settled and (not reads or context.lab.ledger().objects == ledger.objects)
    for read in reads:
        context.recorder.record(read.model_copy(update={"settled": at_rest}))


def read_if_changed(context: "StageContext") -> None:
    """A reading in the middle of a step. A sound target's would all be the same, and only fill the trace."""
    if context.target.state and context.settle():
        ledger, last = context.lab.ledger(), {each.order: contents(each) for each in context.recorder.of(oe.StateRead)}
        orders = [each for each in context.orders.of_this_try if each.name in last]
        if any(contents(_read(context, order, ledger)) != last[order.name] for order in orders):
            context.observe()


def _read(context: "StageContext", order: Order, ledger: LedgerDumped) -> oe.StateRead:
    standing = Standing(order, context.orders.share_of(order, ledger))
    rows = _rows(context.host, standing.ids)
    return oe.StateRead(
        step=context.step,
        order=order.name,
        state={name: next(iter(found), None) for name, found in rows.items() if len(found) < 2},
        several={name: found for name, found in rows.items() if len(found) > 1},
        ledger=standing.balance,
        expected=standing.expected(context.target) if standing.can_be_judged else None,
    )


def _rows(host: Host, parameters: dict[str, Any]) -> dict[str, list[Any]]:
    assert host.storage is not None
    for _ in polls(host.target.timeout):
        with suppress(Locked):
            return host.storage.read(host.target.state, parameters)
    raise TargetError(f"the target kept its database locked for {host.target.timeout:g} s")
