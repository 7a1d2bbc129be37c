"""The records that only Stripe has, and Stripe's ids and statuses for those of the core."""

import secrets
import string
from dataclasses import dataclass
from typing import Any, ClassVar

from paylab_provider.core.records import Charge, Movement, Payment, Record, Refund, Row, WebhookEvent
from paylab_provider.core.refusals import Json
from paylab_provider.dialects.stripe.shapes import nulls

# In a payment's details: it is behind a charge made through the older Charges API, which shows no PaymentIntent.
CHARGE_ONLY = "charge_only"
# In a payment's details: the payment method for which 3-D Secure is waiting, and the one for which it passed.
CHALLENGED, AUTHENTICATED = "challenged", "authenticated"


class Resource(Record):
    """An object whose members are kept in `details`, and read as `record["status"]`.

    A name that begins with an underscore is the provider's own, and is never shown. Replace a value, and never change
    it in place: it may be the default that all records share.
    """

    single_copy = True
    # Stripe's name for the object, and how its ids begin.
    noun: ClassVar[str]
    prefix: ClassVar[str]
    # What it shows, with the value of each member that is not set.
    members: ClassVar[Json]
    # Which of `created`, `livemode` and `metadata` it does not show.
    lacks: ClassVar[tuple[str, ...]] = ()

    def __getitem__(self, name: str) -> Any:
        value = self.details.get(name)
        return self.members.get(name) if value is None else value

    def __setitem__(self, name: str, value: Any) -> None:
        self.details[name] = value

    @property
    def is_listed(self) -> bool:
        return not (self["_deleted"] or self["_is_inline"])


class Customer(Resource):
    stored_as, noun, prefix = "stripe.customer", "customer", "cus"
    members = nulls(
        "address currency default_source description email invoice_prefix name phone shipping test_clock"
    ) | {
        "balance": 0,
        "delinquent": False,
        "invoice_settings": nulls("custom_fields default_payment_method footer rendering_options"),
        "next_invoice_sequence": 1,
        "preferred_locales": [],
        "tax_exempt": "none",
    }


@dataclass(kw_only=True)
class PaymentMethod(Record):
    stored_as = "stripe.payment_method"

    # Its name among the test cards. A payment method of another type has none.
    card: str
    customer: str | None = None

    @property
    def type(self) -> str:
        return str(self.details.get("type", "card"))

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
    PaymentMethod: "pm",
}
STATUS_NAMES = {"authorised": "requires_capture", "processing": "processing", "paid": "succeeded", "voided": "canceled"}


def random_text(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(alphabet[byte % len(alphabet)] for byte in secrets.token_bytes(length))


def new_id(prefix: str) -> str:
    """24 alphanumerics follow the prefix, the first of them a digit."""
    return f"{prefix}_3{random_text(23)}"


def new_id_of(kind: type[Row]) -> str:
    return new_id(kind.prefix if issubclass(kind, Resource) else ID_PREFIXES[kind])


def is_challenged(payment: Payment) -> bool:
    """Any later attempt changes the status or the method, and so ends the challenge."""
    return (
        payment.status == "unpaid" and payment.method is not None and payment.details.get(CHALLENGED) == payment.method
    )


def is_intent(payment: Payment) -> bool:
    return CHARGE_ONLY not in payment.details


def status_name(payment: Payment) -> str:
    if is_challenged(payment):
        return "requires_action"
    if payment.status == "unpaid":
        return "requires_confirmation" if payment.method else "requires_payment_method"
    return STATUS_NAMES[payment.status]
