"""The records that only Stripe has, and Stripe's ids and statuses for those of the core."""

import secrets
import string
from dataclasses import dataclass

from paylab_provider.core.records import Charge, Movement, Payment, Record, Refund, Row, WebhookEvent

# In a payment's details: it is behind a charge made through the older Charges API, which shows no PaymentIntent.
CHARGE_ONLY = "charge_only"


@dataclass(kw_only=True)
class Customer(Record):
    stored_as = "stripe.customer"


@dataclass(kw_only=True)
class PaymentMethod(Record):
    stored_as = "stripe.payment_method"

    card: str
    customer: str | None = None

    @property
    def is_source(self) -> bool:
        """Made from a token, as Stripe's older Charges API does it."""
        return self.id.startswith("card_")


ID_PREFIXES: dict[type[Row], str] = {
    Payment: "pi",
    Charge: "ch",
    Refund: "re",
    Movement: "txn",
    WebhookEvent: "evt",
    Customer: "cus",
    PaymentMethod: "pm",
}
STATUS_NAMES = {"authorised": "requires_capture", "processing": "processing", "paid": "succeeded", "voided": "canceled"}


def random_text(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(alphabet[byte % len(alphabet)] for byte in secrets.token_bytes(length))


def new_id(prefix: str) -> str:
    """24 alphanumerics follow the prefix, the first of them a digit."""
    return f"{prefix}_3{random_text(23)}"


def is_intent(payment: Payment) -> bool:
    return CHARGE_ONLY not in payment.details


def status_name(payment: Payment) -> str:
    if payment.status == "unpaid":
        return "requires_confirmation" if payment.method else "requires_payment_method"
    return STATUS_NAMES[payment.status]
