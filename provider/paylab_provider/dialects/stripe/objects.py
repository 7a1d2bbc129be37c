"""Records, in the shape of Stripe's objects. A field that the lab has no value for is null, as it is at Stripe."""

from collections.abc import Callable, Sequence
from typing import Any

from paylab_provider.core.records import Charge, Payment, Record, Refund
from paylab_provider.core.refusals import Json
from paylab_provider.core.store import Store
from paylab_provider.dialects.stripe import async_capture, billing_objects, method_objects
from paylab_provider.dialects.stripe.cards import DECLINES, decline
from paylab_provider.dialects.stripe.records import (
    AUTHENTICATED,
    PaymentMethod,
    Resource,
    is_challenged,
    is_intent,
    status_name,
)
from paylab_provider.dialects.stripe.shapes import client_secret, nulls


def render(store: Store, record: Record, *, as_source: bool = False) -> Json:
    """With the members of every API version. `versions.shaped` takes away those that one version lacks."""
    if isinstance(record, Resource):
        return billing_objects.render(store, record)
    if as_source and isinstance(record, PaymentMethod):
        return method_objects.source_card(record)
    name, fields = SHAPES[type(record)]
    common = {"id": record.id, "object": name, "created": record.created, "metadata": record.metadata}
    return common | fields(store, record)


def noun(kind: type[Record]) -> str:
    return kind.noun if issubclass(kind, Resource) else SHAPES[kind][0]


def render_all(store: Store, records: Sequence[Record]) -> list[Json]:
    """Newest first, as in every list of Stripe's."""
    return [render(store, record) for record in reversed(records)]


def decline_error(store: Store, charge: Charge) -> Json:
    method = render(store, store.load(PaymentMethod, charge.method))
    return {**decline(str(charge.decline_code)), "charge": charge.id, "payment_method": method}


def _echoed(record: Record, names: str) -> Json:
    return {name: record.details.get(name) for name in names.split()}


def _payment_intent(store: Store, payment: Payment) -> Json:
    charge = store.get(Charge, payment.charge)
    details = payment.details
    failed = None
    if status_name(payment) == "requires_payment_method":
        # A failed challenge makes no charge, so it is the last error only until there is a newer charge.
        challenge = details.get("failed_challenge")
        is_last = challenge and challenge["after"] == payment.charge
        failed = details["failed_challenge"]["error"] if is_last else charge and decline_error(store, charge)
    return {
        **nulls(
            "application application_fee_amount customer_account managed_payments on_behalf_of "
            "payment_method_configuration_details payment_record processing review source transfer_data"
        ),
        **_echoed(
            payment,
            "allowed_payment_method_types automatic_payment_methods canceled_at cancellation_reason customer "
            "description excluded_payment_method_types invoice receipt_email setup_future_usage shipping "
            "statement_descriptor statement_descriptor_suffix transfer_group",
        ),
        "amount": payment.amount,
        "amount_capturable": payment.amount if payment.status == "authorised" else 0,
        "amount_details": {"tip": {}},
        "amount_received": charge.paid if charge else 0,
        "capture_method": async_capture.method_of(store, payment),
        "client_secret": client_secret(payment.id),
        "confirmation_method": details.get("confirmation_method") or "automatic",
        "currency": payment.currency,
        "last_payment_error": failed or None,
        "latest_charge": payment.charge,
        "livemode": False,
        "next_action": details["next_action"] if is_challenged(payment) else None,
        "payment_method": payment.method,
        "payment_method_options": {
            "card": nulls("installments mandate_options network") | {"request_three_d_secure": "automatic"}
        },
        "payment_method_types": details.get("payment_method_types") or ["card"],
        "status": status_name(payment),
    }


def _charge(store: Store, charge: Charge) -> Json:
    payment, method = store.load(Payment, charge.payment), store.load(PaymentMethod, charge.method)
    failure_code, failure_message = DECLINES[charge.decline_code] if charge.decline_code else (None, None)
    authenticated = charge.details.get(AUTHENTICATED) == method.id
    return {
        **nulls(
            "application application_fee application_fee_amount failure_balance_transaction on_behalf_of "
            "receipt_number receipt_url review source_transfer transfer_data"
        ),
        **_echoed(
            charge,
            "customer description dispute invoice receipt_email shipping statement_descriptor "
            "statement_descriptor_suffix transfer_group",
        ),
        "amount": charge.amount,
        "amount_captured": charge.capture,
        "amount_refunded": charge.refunded + charge.refund_pending,
        "balance_transaction": charge.transaction,
        "billing_details": method_objects.billing_details(method),
        "calculated_statement_descriptor": "PAYLAB",
        "captured": charge.capture > 0,
        "currency": charge.currency,
        "disputed": "dispute" in charge.details,
        "failure_code": failure_code,
        "failure_message": failure_message,
        "fraud_details": {},
        "livemode": False,
        "outcome": _outcome(charge),
        "paid": charge.status == "succeeded",
        "payment_intent": payment.id if is_intent(payment) else None,
        "payment_method": method.id,
        "payment_method_details": method_objects.as_charged(method, charge.amount, authenticated=authenticated),
        "refunded": charge.paid > 0 and not charge.refundable,
        "source": method_objects.source_card(method) if method.is_source else None,
        "status": charge.status,
    }


def _outcome(charge: Charge) -> Json:
    declined = charge.status == "failed"
    return {
        **nulls("advice_code network_advice_code network_decline_code"),
        "network_status": "declined_by_network" if declined else "approved_by_network",
        "reason": charge.decline_code,
        "risk_level": "normal",
        "seller_message": "The bank declined the payment." if declined else "Payment complete.",
        "type": "issuer_declined" if declined else "authorized",
    }


def _refund(store: Store, refund: Refund) -> Json:
    charge = store.load(Charge, refund.charge)
    return {
        **nulls("application customer_account receipt_number source_transfer_reversal transfer_reversal"),
        **({"failure_reason": "unknown"} if refund.status == "failed" else {}),
        "amount": refund.amount,
        "balance_transaction": refund.transaction,
        "charge": refund.charge,
        "currency": refund.currency,
        "customer": charge.details.get("customer"),
        "destination_details": {"type": "card", "card": {"type": "refund"}},
        "payment_intent": refund.payment if is_intent(store.load(Payment, refund.payment)) else None,
        "payment_method": charge.method,
        "reason": refund.details.get("reason"),
        "status": refund.status,
    }


SHAPES: dict[type[Record], tuple[str, Callable[[Store, Any], Json]]] = {
    Payment: ("payment_intent", _payment_intent),
    Charge: ("charge", _charge),
    Refund: ("refund", _refund),
    PaymentMethod: ("payment_method", method_objects.payment_method),
}
