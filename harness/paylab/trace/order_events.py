"""The lines of `trace.jsonl` about orders, their events and their state. Add fields with defaults, rename nothing.

No line holds a signature, a secret or an event's body. Of an app's replies only the start of a refusal is kept.
"""

from typing import Any, Literal

from pydantic import Field

from paylab.trace.events import Event, Record
from paylab.trace.vocabulary import Sale

SubscriptionStatus = Literal["unpaid", "trialing", "active", "past_due", "paused", "canceled"]
DisputeStatus = Literal["disputed", "dispute_lost"]
OrderStatus = Literal["paid", "part_refunded", "refunded", "underpaid", "paid_twice", SubscriptionStatus, DisputeStatus]
Forgery = Literal["wrong-secret", "missing-signature", "empty-signature", "stale-signature", "changed-body"]
# During a rotation the header holds two signatures, and the app's own is the first or the last.
Genuine = Literal["valid", "rotated-first", "rotated-last"]
Signing = Literal[Genuine, Forgery]
Why = Literal["first", "duplicate", "retry", "forged"]


class RulesDeclared(Event):
    type: Literal["app.rules"] = "app.rules"
    queries: dict[str, str] = Field(default_factory=dict, description="Each declared field, and its query.")
    settled: str | None = None
    expect: dict[OrderStatus, dict[str, Any]] = Field(default_factory=dict, description="The product rules, unfilled.")
    checkout: bool = Field(default=False, description="Whether the app makes its own orders.")
    webhook: bool = Field(default=True, description="Whether it receives the provider's events.")
    effects: list[str] = Field(default_factory=list, description="The fields that count mails and requests.")


class CheckoutSent(Event):
    type: Literal["checkout.sent"] = "checkout.sent"
    order: str
    amount: int | None = Field(default=None, description="The price that it must pass on. Null if the app sets it.")
    currency: str | None = None
    clicks: int = Field(default=1, description="How often its last request was sent, at the same instant.")


class CheckoutEnded(Event):
    type: Literal["checkout.ended"] = "checkout.ended"
    order: str
    status: int | None = Field(description="Null if the connection ended with no answer, or it was a command.")
    exit_code: int | None = None


class OrderOpened(Event):
    type: Literal["order.opened"] = "order.opened"
    order: str = Field(description="`order-1`, `order-2`... Every other line names the order so.")
    stored_as: str | int = Field(description="What `:order` is bound to. It differs after a `checkout`.")
    payment: str = Field(description="Empty if a call or the buyer is yet to make it.")
    session: str = ""
    subscription: str = ""
    sale: Sale = "payment"
    amount: int
    currency: str
    for_call: bool = Field(
        default=False, description="Whether a call opened it, to charge it or to have a payment to refund."
    )
    may_refuse: bool = Field(default=False, description="Whether its price was varied, so the app may turn it down.")


class OrderReopened(Event):
    """An order has got a second checkout or a second payment."""

    type: Literal["order.reopened"] = "order.reopened"
    order: str
    payment: str = ""
    session: str = ""
    subscription: str = ""


class WebhookCaused(Event):
    """The provider has an event for the app. Until it is acknowledged, the app's state is not judged."""

    type: Literal["webhook.caused"] = "webhook.caused"
    event: str = Field(description="Its id.")
    event_type: str
    order: str
    change: str = Field(description="What it tells of, such as `pay-1` or `refund-2`. Siblings share it.")
    created: int = 0
    twin_of: str | None = Field(default=None, description="The event that it repeats under a new id.")
    is_ascii: bool = Field(default=True, description="Whether all of its text is.")


class DeliverySent(Event):
    """An arrow from the provider to the app. The tap sees the same request on the hop `app`."""

    type: Literal["delivery.sent"] = "delivery.sent"
    delivery: int
    event: str
    event_type: str
    order: str
    signing: Signing = "valid"
    why: Why = "first"
    faulted: bool = Field(default=False, description="Whether a fault was armed, so that a refusal does not count.")
    together: bool = Field(default=False, description="Whether others of its step were sent at the same instant.")


class DeliveryEnded(Event):
    """The app's answer. A 2xx acknowledges the event."""

    type: Literal["delivery.ended"] = "delivery.ended"
    delivery: int
    status: int | None = Field(description="Null if the connection ended with no answer.")
    elapsed_ms: float = 0
    reply: str = Field(default="", description="The start of the body, unless it acknowledges the event.")

    @property
    def acknowledged(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


class WritesFailing(Event):
    """From here to `writes.restored`, every write to these tables of the case's own database fails."""

    type: Literal["writes.failing"] = "writes.failing"
    tables: list[str]


class WritesRestored(Event):
    type: Literal["writes.restored"] = "writes.restored"


class Balance(Record):
    """What the ledger says of one order, in minor units."""

    payment_id: str = ""
    charge_id: str | None = None
    amount: int
    currency: str
    paid: int = 0
    refunded: int = 0
    payments: int = Field(default=1, description="With several that succeeded, `paid` and `refunded` are their sums.")
    underpaid: bool = Field(default=False, description="Whether the payment is short, or in another currency.")
    subscription_id: str | None = None
    subscription: SubscriptionStatus | None = Field(default=None, description="With one, `paid` is of its invoices.")
    dispute: DisputeStatus | None = None

    @property
    def is_bought(self) -> bool:
        return self.order_status != "unpaid"

    @property
    def order_status(self) -> OrderStatus:
        if status := self.dispute or self.subscription:
            return status
        if not self.paid:
            return "unpaid"
        if self.payments > 1:
            return "paid_twice"
        return "underpaid" if self.underpaid else self.status_of_payment

    @property
    def status_of_payment(self) -> OrderStatus:
        """For one that is paid, whatever the order's price."""
        if not self.refunded:
            return "paid"
        return "part_refunded" if self.refunded < self.paid else "refunded"


class StateRead(Event):
    """What the app's storage held for one order. Whether it is judged is for the checks to work out."""

    type: Literal["app.state"] = "app.state"
    step: int
    order: str
    settled: bool = True
    state: dict[str, Any] = Field(default_factory=dict, description="By field. No row is null.")
    several: dict[str, list[Any]] = Field(default_factory=dict, description="The first rows, where one was due.")
    ledger: Balance | None = Field(default=None, description="Null in a sequence, which has no provider.")
    expected: dict[str, Any] | None = Field(
        default=None,
        description="The rule for the order's status, filled in, or what a sequence expects. A list means any of.",
    )
    repeated: list[str] = Field(
        default_factory=list, description="The effects that a kill has excused a repeat of. `expected` allows for it."
    )
    rehearsed: list[str] = Field(
        default_factory=list, description="With two orders of one buyer: the fields that must end as in the rehearsal."
    )
