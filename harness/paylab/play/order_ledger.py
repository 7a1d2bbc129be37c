"""What the ledger says of one order, and what the product rules make of that."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from paylab.config.placeholders import fill
from paylab.config.target import Target
from paylab.money import decimal_text
from paylab.play.order import Json, Order
from paylab.trace import order_events as oe
from paylab.trace.events import Invoice, LedgerDumped, Subscription
from paylab.trace.timeline import options


class OrderLedger:
    def __init__(self, order: Order, own: LedgerDumped) -> None:
        """`own` is the order's share of the ledger."""
        self._order, self._own = order, own

    @cached_property
    def subscription(self) -> Subscription | None:
        """The newest that is running, or else the newest that has run, or else the newest."""
        rank = {"unpaid": 0, "expired": 0, "canceled": 1}
        return max(reversed(self._own.subscriptions), key=lambda each: rank.get(each.status, 2), default=None)

    @cached_property
    def balance(self) -> oe.Balance:
        disputes = {each.status for each in self._own.disputes}
        balance = self._of_payments()
        balance.dispute = "disputed" if "open" in disputes else "dispute_lost" if "lost" in disputes else None
        if self._order.sale == "subscription":
            balance.subscription, balance.payments, balance.underpaid = "unpaid", 1, False
            balance.paid = sum(each.paid for each in self._own.invoices)
        if running := self.subscription:
            balance.subscription = "unpaid" if running.status == "expired" else running.status
            balance.subscription_id, balance.amount, balance.currency = running.id, running.amount, running.currency
        return balance

    @cached_property
    def ids(self) -> Json:
        """What queries are given."""
        sessions, balance = self._own.sessions, self.balance
        bought = (balance.subscription_id or balance.payment_id) if balance.is_bought else ""
        chosen = [each for each in sessions if bought in (each.subscription, each.payment)] or sessions
        named = next((each.event_ids for each in self._own.payments if each.id == balance.payment_id), {})
        return self._order.with_saved(
            {
                "order": self._order.stored_as,
                "payment_id": named.get("payment_id"),
                "charge_id": named.get("charge_id"),
                "customer_id": self._order.customer or None,
                "session_id": chosen[-1].id if chosen else None,
                "subscription_id": balance.subscription_id,
                "email": self._order.email,
                "now": self._own.now,
            }
        )

    @property
    def can_be_judged(self) -> bool:
        # A provider's own totals may count a refund that is pending, or not.
        return self._order.is_distinct and not any(payment.refund_pending for payment in self._own.payments)

    def expected(self, target: Target, app_url: str = "") -> Json | None:
        """The product rule for what the ledger says, filled in from the ledger."""
        assert target.expect is not None
        rules, status, amount = target.expect.declared, self.balance.order_status, self.balance.amount
        if status == "underpaid" and status not in rules:
            status = self.balance.status_of_payment
        elif status == "underpaid" and self._order.price:
            amount = self._order.price[0]
        if status not in rules:
            return None
        return {
            name: _any_of(
                template,
                [
                    fill(template, values | {"app_url": app_url})
                    for values in self._readings(amount, target.parameters_of(name))
                ],
            )
            for name, template in rules[status].items()
        }

    def _of_payments(self) -> oe.Balance:
        order, payments = self._order, self._own.payments
        if not payments:
            return oe.Balance(amount=order.amount, currency=order.currency)
        paid = [payment for payment in payments if payment.paid]
        named = (paid or payments)[-1 if order.sale == "subscription" else 0]
        amount, currency = order.price or (named.amount, named.currency)
        return oe.Balance(
            payment_id=named.id,
            charge_id=named.charge_id,
            amount=named.amount,
            currency=named.currency,
            paid=sum(payment.paid for payment in paid),
            refunded=sum(payment.refunded for payment in paid),
            payments=len(paid) or 1,
            underpaid=named.amount < amount or named.currency != currency,
        )

    def _readings(self, amount: int, parameters: set[str]) -> Iterator[Json]:
        """The placeholders' values. Where an app may rightly count invoices in several ways, there is one for each."""
        balance, running, invoices = self.balance, self.subscription, self._own.invoices
        totals = [(balance.paid, invoices)]
        if running and parameters & {"subscription_id", "session_id"}:
            own = [each for each in invoices if each.subscription == running.id]
            totals.append((sum(each.paid for each in own), own))
        for paid, counted in totals:
            money = {"amount": amount, "paid": paid, "refunded": balance.refunded, "net": paid - balance.refunded}
            decimals = {f"{name}_decimal": decimal_text(each, balance.currency) for name, each in money.items()}
            values = (
                money
                | decimals
                | self.ids
                | {
                    "currency": balance.currency,
                    "price": running.price if running else self._order.price_id,
                    "period_end": running and running.period_end,
                }
            )
            yield from (values | {"periods": count} for count in _period_counts(counted))


def _period_counts(invoices: list[Invoice]) -> list[int]:
    """The free invoice of a trial, and that of a change of plan, are paid invoices but hardly paid periods."""
    return [
        sum((free or each.paid > 0) and (changes or each.reason != "change") for each in invoices)
        for free in (True, False)
        for changes in (True, False)
    ]


def _any_of(template: Any, filled: list[Any]) -> Any:
    distinct = list({repr(option): option for each in filled for option in options(each)}.values())
    return distinct if isinstance(template, list) or len(distinct) > 1 else distinct[0]
