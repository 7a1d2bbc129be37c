"""`automatic_async`: Stripe confirms the payment first, and gives its charge a balance transaction afterwards.

The ledger moves the money at once. So only what Stripe writes at the moment of confirming lacks the transaction: the
answer, `charge.succeeded` and `payment_intent.succeeded`.
"""

from paylab_provider.core.records import Payment
from paylab_provider.core.refusals import Json
from paylab_provider.core.store import Store
from paylab_provider.dialects.stripe import versions
from paylab_provider.dialects.stripe.records import is_intent
from paylab_provider.dialects.stripe.versions import Difference

ASYNC = "automatic_async"


def default_method(version: str) -> str:
    return ASYNC if Difference.ASYNC_CAPTURE_BY_DEFAULT.applies_to(version) else "automatic"


def method_of(store: Store, payment: Payment) -> str:
    """A payment that was not made through Stripe's API has none of its own, and follows the events' version."""
    if payment.manual_capture:
        return "manual"
    return payment.details.get("capture_method") or default_method(versions.of_events(store))


def applies_to(store: Store, payment: Payment) -> bool:
    return is_intent(payment) and method_of(store, payment) == ASYNC


def without_transaction(item: Json) -> Json:
    """A rendered charge, or a PaymentIntent with any charge that it embeds."""
    if item["object"] == "charge":
        return item | {"balance_transaction": None}
    embedded = {}
    if isinstance(item["latest_charge"], dict):
        embedded["latest_charge"] = without_transaction(item["latest_charge"])
    if "charges" in item:
        embedded["charges"] = item["charges"] | {"data": list(map(without_transaction, item["charges"]["data"]))}
    return item | embedded


def as_confirmed(intent: Json) -> Json:
    return without_transaction(intent) if intent["capture_method"] == ASYNC else intent
