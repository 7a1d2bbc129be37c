"""Reads what a target has stored for each order, beside what the ledger says of it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from paylab.clients.storage import Locked, Unreadable
from paylab.config.placeholders import fill
from paylab.errors import TargetError
from paylab.money import decimal_text
from paylab.play.host import Host
from paylab.play.orders import Order
from paylab.play.waiting import polls
from paylab.trace import order_events as oe
from paylab.trace.events import Payment


def read_state(
    host: Host, orders: Sequence[Order], payments: list[Payment], step: int, settled: bool, may_lack_tables: bool
) -> None:
    by_id = {payment.id: payment for payment in payments}
    reads = []
    for order in orders:
        own = [by_id[each] for each in (order.payment, order.second_payment) if each in by_id]
        with suppress(*([Unreadable] if may_lack_tables else [])):
            reads.append(_read(host, order, own, step))
    # Work that nothing waits for, such as a cancelled call's, may have moved money in between.
    at_rest = settled and (not reads or host.lab.payments() == payments)
    for read in reads:
        host.lab.recorder.record(read.model_copy(update={"settled": at_rest}))


def _read(host: Host, order: Order, payments: list[Payment], step: int) -> oe.StateRead:
    balance = _balance(order, payments)
    ids = {"order": order.stored_as, "payment_id": balance.payment_id or None, "charge_id": balance.charge_id}
    rows = _rows(host, ids)
    # A provider's own totals may count a refund that is pending, or not.
    can_be_judged = order.is_distinct and not any(payment.refund_pending for payment in payments)
    return oe.StateRead(
        step=step,
        order=order.name,
        state={name: next(iter(found), None) for name, found in rows.items() if len(found) < 2},
        several={name: found for name, found in rows.items() if len(found) > 1},
        ledger=balance,
        expected=_expected(host, order, balance, ids) if can_be_judged else None,
    )


def _balance(order: Order, payments: list[Payment]) -> oe.Balance:
    if not payments:
        return oe.Balance(amount=order.amount, currency=order.currency)
    paid = [payment for payment in payments if payment.paid]
    first = (paid or payments)[0]
    amount, currency = order.price or (first.amount, first.currency)
    return oe.Balance(
        payment_id=first.id,
        charge_id=first.charge_id,
        amount=first.amount,
        currency=first.currency,
        paid=sum(payment.paid for payment in paid),
        refunded=sum(payment.refunded for payment in paid),
        payments=len(paid) or 1,
        underpaid=first.amount < amount or first.currency != currency,
    )


def _expected(host: Host, order: Order, balance: oe.Balance, ids: dict[str, Any]) -> dict[str, Any] | None:
    """The product rule for what the ledger says, filled in from the ledger."""
    assert host.target.expect is not None
    rules, status, price = host.target.expect.declared, balance.order_status, balance.amount
    if status == "underpaid" and status not in rules:
        status = balance.status_of_payment
    elif status == "underpaid" and order.price:
        price = order.price[0]
    money = {
        "amount": price,
        "paid": balance.paid,
        "refunded": balance.refunded,
        "net": balance.paid - balance.refunded,
    }
    decimals = {f"{name}_decimal": decimal_text(amount, balance.currency) for name, amount in money.items()}
    filled: dict[str, Any] | None = fill(rules.get(status), money | decimals | ids | {"currency": balance.currency})
    return filled


def _rows(host: Host, parameters: dict[str, Any]) -> dict[str, list[Any]]:
    assert host.storage is not None
    for _ in polls(host.target.timeout):
        with suppress(Locked):
            return host.storage.read(host.target.state, parameters)
    raise TargetError(f"the target kept its database locked for {host.target.timeout:g} s")
