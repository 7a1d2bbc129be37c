"""What the provider remembers. Amounts are integer minor units; statuses are named as Stripe names them."""

import secrets
import string
from dataclasses import dataclass, field
from typing import ClassVar

from paylab_provider.refusals import Json

ALPHANUMERICS = string.ascii_letters + string.digits


def new_id(prefix: str) -> str:
    """An id shaped like Stripe's: 24 alphanumerics after the prefix, the first of them a digit."""
    return f"{prefix}_3" + "".join(ALPHANUMERICS[byte % len(ALPHANUMERICS)] for byte in secrets.token_bytes(23))


@dataclass(kw_only=True)
class Record:
    prefix: ClassVar[str]

    id: str
    account: str
    created: int
    seeded: bool
    metadata: dict[str, str] = field(default_factory=dict)
    # What a dialect keeps and echoes, but the ledger has no rule about: description, shipping, reference...
    details: Json = field(default_factory=dict)


@dataclass(kw_only=True)
class Customer(Record):
    prefix = "cus"


@dataclass(kw_only=True)
class PaymentMethod(Record):
    prefix = "pm"

    card: str
    customer: str | None = None

    @property
    def is_source(self) -> bool:
        """Made from a token, as Stripe's older Charges API does it."""
        return self.id.startswith("card_")


@dataclass(kw_only=True)
class Payment(Record):
    """One thing to be paid. Each attempt to pay it is a charge."""

    prefix = "pi"

    amount: int
    currency: str
    status: str = "requires_payment_method"
    manual_capture: bool = False
    # False behind a charge made through Stripe's older Charges API, which shows no PaymentIntent.
    is_intent: bool = True
    method: str | None = None
    charge: str | None = None
    request: str | None = None


@dataclass(kw_only=True)
class Transfer(Record):
    """A charge or a refund: something that moves money if it goes through."""

    kind: ClassVar[str]

    payment: str
    amount: int
    currency: str
    status: str = "pending"
    # C1 or R1. A declined attempt gets none, so the first money to move is always number 1.
    ledger_id: str | None = None
    request: str | None = None
    key: str | None = None
    caused_by: str | None = None
    # The id of the entry in the account's balance, once there is one.
    transaction: str | None = None


@dataclass(kw_only=True)
class Charge(Transfer):
    prefix = "ch"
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
    prefix = "re"
    kind = "refund"

    charge: str


@dataclass(kw_only=True)
class Movement:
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
    caused_by: str | None = None

    def __post_init__(self) -> None:
        self.caused_by = self.caused_by or ("lab" if self.seeded else "target")


@dataclass(kw_only=True)
class WebhookEvent(Record):
    prefix = "evt"

    seq: int
    type: str
    payment: str
    snapshot: Json
    request: Json
    change: str | None = None


@dataclass(kw_only=True)
class Setting:
    id: str
    value: str
    account: str = ""


@dataclass(kw_only=True)
class StoredAnswer:
    """What an idempotency key keeps. `id` is the key."""

    id: str
    account: str
    created: int
    fingerprint: str
    status: int
    body: Json
