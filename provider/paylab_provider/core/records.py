"""What the provider remembers. Amounts are integer minor units.

`stored_as` and the names of the fields are the database's format. To change either, add an upgrade.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from paylab_provider.core.refusals import Json

ACCOUNTS = ("tenant-1", "tenant-2")

Cause = Literal["target", "lab", "buyer", "timer"]
PaymentStatus = Literal["unpaid", "authorised", "processing", "paid", "voided"]
# "pay" is a success, an authorisation or a capture.
ChangeName = Literal[
    "open",
    "processing",
    "decline",
    "pay",
    "cancel",
    "refund",
    "settle_refund",
    "fail_refund",
    "challenge",
    "update",
    "dispute",
    "close_dispute",
]


class Row:
    """Anything that the store keeps. Each kind is a dataclass."""

    stored_as: ClassVar[str]
    id: str
    account: str


@dataclass(kw_only=True)
class Record(Row):
    """Something that a target can see. A dialect may add kinds of its own."""

    # Whether a ledger hands out the same copy each time. That suits a kind which several rules change in one request.
    single_copy: ClassVar[bool] = False

    id: str
    account: str
    created: int
    seeded: bool
    metadata: dict[str, str] = field(default_factory=dict)
    # What a dialect keeps, but the ledger has no rule about: description, shipping, reference...
    details: Json = field(default_factory=dict)


@dataclass(kw_only=True)
class Payment(Record):
    """One thing to be paid. Each attempt to pay it is a charge."""

    stored_as = "payment"

    amount: int
    currency: str
    status: PaymentStatus = "unpaid"
    manual_capture: bool = False
    # The dialect's id for what the buyer pays with.
    method: str | None = None
    # The latest attempt.
    charge: str | None = None
    # The request that opened it.
    request: str | None = None


@dataclass(kw_only=True)
class Transfer(Record):
    """A charge or a refund: something that moves money if it goes through."""

    kind: ClassVar[str]

    payment: str
    amount: int
    currency: str
    status: Literal["pending", "succeeded", "failed"] = "pending"
    # C1 or R1. A declined attempt gets none, so the first money to move is always number 1.
    ledger_id: str | None = None
    request: str | None = None
    key: str | None = None
    caused_by: Cause
    # The dialect's id for its movement, once there is one.
    transaction: str | None = None


@dataclass(kw_only=True)
class Charge(Transfer):
    stored_as = "charge"
    kind = "charge"

    method: str
    decline_code: str | None = None
    # What is being taken: nothing while only authorised, and less than `amount` after a partial capture.
    capture: int = 0
    refunded: int = 0
    refund_pending: int = 0

    @property
    def paid(self) -> int:
        return self.capture if self.status == "succeeded" else 0

    @property
    def refundable(self) -> int:
        return self.paid - self.refunded - self.refund_pending


@dataclass(kw_only=True)
class Refund(Transfer):
    stored_as = "refund"
    kind = "refund"

    charge: str


@dataclass(kw_only=True)
class Movement(Row):
    stored_as = "movement"

    id: str
    kind: str
    amount: int
    currency: str
    payment: str
    account: str
    key: str | None
    request: str | None
    seeded: bool
    reversed: bool = False
    caused_by: Cause


@dataclass(kw_only=True)
class WebhookEvent(Record):
    """`type` and `details` are the dialect's."""

    stored_as = "webhook_event"

    seq: int
    type: str
    payment: str | None
    change: ChangeName
    # The ids of whatever else it is about, by their kind.
    about: dict[str, str] = field(default_factory=dict)


@dataclass(kw_only=True)
class Timer(Row):
    """`id` is that of the record which is waiting, so each has at most one."""

    stored_as = "timer"

    id: str
    account: str
    due_s: int


@dataclass(kw_only=True)
class StoredAnswer(Row):
    """What an idempotency key keeps. `id` is the key."""

    stored_as = "answer"

    id: str
    account: str
    created: int
    fingerprint: str
    status: int
    body: Json


@dataclass(kw_only=True)
class Setting(Row):
    stored_as = "setting"

    id: str
    account: str = ""
    value: str
