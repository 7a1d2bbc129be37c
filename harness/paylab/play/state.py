"""Reads what a target has stored for each order, beside what the ledger says of it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from paylab.clients.storage import MOST_ROWS, Locked, Unreadable, as_json
from paylab.config.flows import Reader
from paylab.config.settling import Delay
from paylab.errors import InputError, TargetError
from paylab.play.effects import Effects
from paylab.play.host import Host
from paylab.play.order import Json, Order
from paylab.play.order_ledger import OrderLedger
from paylab.play.shared_buyer import allow_for_shared_buyer
from paylab.play.visitor import Visitor
from paylab.play.waiting import polls
from paylab.trace import order_events as oe
from paylab.trace.case import Case
from paylab.trace.events import LedgerDumped
from paylab.trace.timeline import Timeline, as_number, contents, options, satisfies

if TYPE_CHECKING:
    from paylab.play.stage_context import StageContext

_LEAST_PATIENCE_S = 5


def read_state(
    context: "StageContext", orders: Sequence[Order], ledger: LedgerDumped, settled: bool, may_lack_tables: bool
) -> None:
    reads = _read_each(context, orders, ledger, may_lack_tables)
    if settled and not all(map(_is_as_expected, reads)) and (patience_s := _patience_s(context)):
        for _ in polls(patience_s):
            context.ensure_ready()
            if all(map(_is_as_expected, reads := _read_each(context, orders, ledger, may_lack_tables))):
                break
    # Work that nothing waits for, such as a cancelled call's, may have moved money in between.
    at_rest = settled and (not reads or context.lab.ledger().objects == ledger.objects)
    for read in reads:
        context.recorder.record(read.model_copy(update={"settled": at_rest}))


def has_changed(context: "StageContext") -> bool:
    """Since it was last recorded."""
    ledger, last = context.lab.ledger(), {each.order: contents(each) for each in context.recorder.of(oe.StateRead)}
    orders = [each for each in context.orders.of_this_try if each.name in last]
    return any(contents(read) != last[read.order] for read in _read_each(context, orders, ledger, False))


def read_if_changed(context: "StageContext") -> None:
    """A reading in the middle of a step. A sound target's would all be the same, and only fill the trace."""
    if context.target.fields and context.settle() and has_changed(context):
        context.observe()


def _patience_s(context: "StageContext") -> float:
    """A delay is only a guess, and a busy machine is slower. So storage that is wrong gets longer to come right."""
    if not isinstance(delay := context.target.settled, Delay) or context.queue.owed:
        return 0
    if (timeline := Timeline(Case(context.recorder.events))).awaits_a_job or timeline.first_mismatch():
        return 0
    return max(_LEAST_PATIENCE_S, 2 * delay.after) + (context.target.recovers_within or 0)


def _is_as_expected(read: oe.StateRead) -> bool:
    return satisfies(read.state, read.expected or {})


def _read_each(
    context: "StageContext", orders: Sequence[Order], ledger: LedgerDumped, may_lack_tables: bool
) -> list[oe.StateRead]:
    reads = []
    for order in orders:
        with suppress(*([Unreadable] if may_lack_tables else [])):
            reads.append(_read(context, order, ledger))
    if context.scenario.shares_a_buyer:
        allow_for_shared_buyer(reads, context.baseline.rehearsed, is_over=not context.upcoming)
    return reads


def _read(context: "StageContext", order: Order, ledger: LedgerDumped) -> oe.StateRead:
    share, target = OrderLedger(order, context.orders.share_of(order, ledger)), context.target
    rows = _rows(context.host, share.ids) if target.queries else {}
    for name, reader in target.state.items():
        if isinstance(reader, Reader):
            rows[name] = _ask(context, name, reader, order, order.values | share.ids)
    context.effects.record(context.orders.all)
    rows |= {name: [count] for name, count in context.effects.counts(order).items()}
    read = oe.StateRead(
        step=context.step,
        order=order.name,
        state={name: next(iter(found), None) for name in target.fields if len(found := rows[name]) < 2},
        several={name: found for name, found in rows.items() if len(found) > 1},
        ledger=share.balance,
        expected=share.expected(target, context.host.all_values["app_url"]) if share.can_be_judged else None,
    )
    _allow_for_effects(context.effects, order, read, target.effects)
    return read


def _allow_for_effects(effects: Effects, order: Order, read: oe.StateRead, names: Iterable[str]) -> None:
    """Sending and storing cannot be one atomic step, so what a kill interrupted may be sent again."""
    expected = read.expected or {}
    for name in (name for name in names if name in expected):
        most = max(filter(None, map(as_number, options(expected[name]))), default=0)
        if name in effects.unsure(order):
            del expected[name]
        elif 0 < most < read.state[name] <= most + effects.interrupted(order, name):
            expected[name] = [*options(expected[name]), read.state[name]]
            read.repeated.append(name)


def _rows(host: Host, parameters: dict[str, Any]) -> dict[str, list[Any]]:
    assert host.storage is not None
    for _ in polls(host.target.timeout):
        with suppress(Locked):
            return host.storage.read(host.target.queries, parameters)
    raise TargetError(f"the target kept its database locked for {host.target.timeout:g} s")


def _ask(context: "StageContext", name: str, reader: Reader, order: Order, values: Json) -> list[Any]:
    """As with SQL, nothing is stored under an id that does not exist yet, and a list is so many rows."""
    if any(values.get(each, "") is None for each in reader.placeholders):
        return []
    context.ensure_ready()
    visitor = Visitor(context.host, context.host.direct(), values, order.cookies)
    if (reply := visitor.send(reader)).status == HTTPStatus.NOT_FOUND:
        return []
    if not reply.ends_well:
        raise Unreadable(f"`{name}` could not be read, since {reader} gave {reply.answer}: {reply.shown}")
    value = reply.value(reader.value, visitor.cookies)
    rows = (value if isinstance(value, list) else [value])[:MOST_ROWS]
    if any(isinstance(each, dict | list) for each in rows):
        raise InputError(
            f"The field `{name}` gives a JSON object, and should give one value.",
            next_step="Say where the value is, as in `value: /plan/name`.",
        )
    return list(map(as_json, rows))
