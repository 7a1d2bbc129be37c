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

if TYPE_CHECKING:
    from paylab.play.stage_context import StageContext


def read_state(
    context: "StageContext", orders: Sequence[Order], ledger: LedgerDumped, settled: bool, may_lack_tables: bool
) -> None:
    reads = []
    for order in orders:
        standing = Standing(order, context.orders.share_of(order, ledger))
        with suppress(*([Unreadable] if may_lack_tables else [])):
            rows = _rows(context.host, standing.ids)
            read = oe.StateRead(
                step=context.step,
                order=order.name,
                state={name: next(iter(found), None) for name, found in rows.items() if len(found) < 2},
                several={name: found for name, found in rows.items() if len(found) > 1},
                ledger=standing.balance,
                expected=standing.expected(context.target) if standing.can_be_judged else None,
            )
            reads.append(read)
    # Work that nothing waits for, such as a cancelled call's, may have moved money in between.
    at_rest = settled and (not reads or context.lab.ledger().objects == ledger.objects)
    for read in reads:
        context.recorder.record(read.model_copy(update={"settled": at_rest}))


def _rows(host: Host, parameters: dict[str, Any]) -> dict[str, list[Any]]:
    assert host.storage is not None
    for _ in polls(host.target.timeout):
        with suppress(Locked):
            return host.storage.read(host.target.state, parameters)
    raise TargetError(f"the target kept its database locked for {host.target.timeout:g} s")
