"""Records, in the shape of Stripe's objects. A field that the lab has no value for is null, as it is at Stripe."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from paylab_provider.core.records import Charge, Payment, Record, Refund
from paylab_provider.core.refusals import Json
from paylab_provider.core.store import Store
from paylab_provider.dialects.stripe import async_capture
from paylab_provider.dialects.stripe.cards import BRAND_NAMES, CARDS, DECLINES
from paylab_provider.dialects.stripe.records import (
    Customer,
    PaymentMethod,
    is_intent,
    status_name,
)

ADDRESS = "city country line1 line2 postal_code state"


def render(store: Store, record: Record) -> Json:
    name, fields = SHAPES[type(record)]
    common = {"id": record.id, "object": name, "created": record.created, "metadata": record.metadata}
    return common | fields(store, record)


def render_all(store: Store, records: Sequence[Record]) -> list[Json]:
    """Newest first, as in every list of Stripe's."""
    return [render(store, record) for record in reversed(records)]


def list_of(members: list[Json], url: str, *, has_more: bool = False) -> Json:
    return {"object": "list", "data": members, "has_more": has_more, "url": url}


def nulls(names: str) -> Json:
    return dict.fromkeys(names.split())


def digest(text: str, length: int) -> str:
    """A stable stand-in for an opaque value, such as a card's fingerprint."""
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def decline_error(store: Store, charge: Charge) -> Json:
    code, message = DECLINES[str(charge.decline_code)]
    return {
        "type": "card_error",
        "code": code,
        "decline_code": charge.decline_code,
        "message": message,
        "charge": charge.id,
        "payment_method": render(store, store.load(PaymentMethod, charge.method)),
    }


def source_card(method: PaymentMethod) -> Json:
    """A payment method as the older Charges API shows it."""
    card = _card(method)
    address = "city country line1 line1_check line2 state zip zip_check"
    return {
        **{f"address_{name}": None for name in address.split()},
        **nulls("cvc_check dynamic_last4 name tokenization_method"),
        **{name: card[name] for name in ("country", "exp_month", "exp_year", "fingerprint", "funding", "last4")},
        "id": method.id,
        "object": "card",
        "brand": BRAND_NAMES[card["brand"]],
        "customer": method.customer,
        "metadata": method.metadata,
        "regulated_status": card["regulated_status"],
    }


def _echoed(record: Record, names: str) -> Json:
    return {name: record.details.get(name) for name in names.split()}


def _payment_intent(store: Store, payment: Payment) -> Json:
    charge = store.get(Charge, payment.charge)
    failed = status_name(payment) == "requires_payment_method" and charge and decline_error(store, charge)
    details = payment.details
    return {
        **nulls(
            "application application_fee_amount customer_account managed_payments next_action on_behalf_of "
            "payment_method_configuration_details payment_record processing review source transfer_data"
        ),
        **_echoed(
            payment,
            "allowed_payment_method_types automatic_payment_methods canceled_at cancellation_reason customer "
            "description excluded_payment_method_types receipt_email setup_future_usage shipping "
            "statement_descriptor statement_descriptor_suffix transfer_group",
        ),
        "amount": payment.amount,
        "amount_capturable": payment.amount if payment.status == "authorised" else 0,
        "amount_details": {"tip": {}},
        "amount_received": charge.paid if charge else 0,
        "capture_method": async_capture.method_of(store, payment),
        "client_secret": f"{payment.id}_secret_{digest(payment.id, 25)}",
        "confirmation_method": details.get("confirmation_method") or "automatic",
        "currency": payment.currency,
        "last_payment_error": failed or None,
        "latest_charge": payment.charge,
        "livemode": False,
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
    card = _card(method) | nulls("installments mandate three_d_secure") | {"amount_authorized": charge.amount}
    return {
        **nulls(
            "application application_fee application_fee_amount failure_balance_transaction on_behalf_of "
            "receipt_number receipt_url review source_transfer transfer_data"
        ),
        **_echoed(
            charge,
            "customer description receipt_email shipping statement_descriptor statement_descriptor_suffix "
            "transfer_group",
        ),
        "amount": charge.amount,
        "amount_captured": charge.capture,
        "amount_refunded": charge.refunded + charge.refund_pending,
        "balance_transaction": charge.transaction,
        "billing_details": _billing_details(method),
        "calculated_statement_descriptor": "PAYLAB",
        "captured": charge.capture > 0,
        "currency": charge.currency,
        "disputed": False,
        "failure_code": failure_code,
        "failure_message": failure_message,
        "fraud_details": {},
        "livemode": False,
        "outcome": _outcome(charge),
        "paid": charge.status == "succeeded",
        "payment_intent": payment.id if is_intent(payment) else None,
        "payment_method": method.id,
        "payment_method_details": {"type": "card", "card": card | {"network": card["brand"]}},
        "refunded": charge.paid > 0 and not charge.refundable,
        "source": source_card(method) if method.is_source else None,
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


def _customer(store: Store, customer: Customer) -> Json:
    invoice_settings = nulls("custom_fields default_payment_method footer rendering_options")
    return {
        **nulls("currency discount test_clock"),
        **_echoed(customer, "address default_source description email name phone shipping"),
        "balance": 0,
        "delinquent": False,
        "invoice_prefix": digest(customer.id, 8).upper(),
        "invoice_settings": invoice_settings | (customer.details.get("invoice_settings") or {}),
        "livemode": False,
        "next_invoice_sequence": 1,
        "preferred_locales": customer.details.get("preferred_locales") or [],
        "tax_exempt": customer.details.get("tax_exempt") or "none",
    }


def _payment_method(store: Store, method: PaymentMethod) -> Json:
    card = _card(method)
    return {
        "allow_redisplay": "unspecified",
        "billing_details": _billing_details(method),
        "card": card
        | {
            "display_brand": card["brand"],
            "generated_from": None,
            "networks": {"available": [card["brand"]], "preferred": None},
            "three_d_secure_usage": {"supported": True},
        },
        "customer": method.customer,
        "customer_account": None,
        "livemode": False,
        "type": "card",
    }


def _card(method: PaymentMethod) -> Json:
    card = CARDS[method.card]
    return {
        "brand": card.brand,
        "checks": nulls("address_line1_check address_postal_code_check cvc_check"),
        "country": "US",
        "exp_month": method.details.get("exp_month", 12),
        "exp_year": method.details.get("exp_year", 2040),
        "fingerprint": digest(card.number, 16),
        "funding": card.funding,
        "last4": card.number[-4:],
        "regulated_status": "unregulated",
        "wallet": None,
    }


def _billing_details(method: PaymentMethod) -> Json:
    blank = nulls("email name phone tax_id") | {"address": nulls(ADDRESS)}
    return blank | {name: value for name, value in (method.details.get("billing_details") or {}).items() if value}


SHAPES: dict[type[Record], tuple[str, Callable[[Store, Any], Json]]] = {
    Payment: ("payment_intent", _payment_intent),
    Charge: ("charge", _charge),
    Refund: ("refund", _refund),
    Customer: ("customer", _customer),
    PaymentMethod: ("payment_method", _payment_method),
}
