"""Who pays, and with what: finds or makes the customer and the card that a request names."""

import re
from typing import Any

from paylab_provider.core import fields
from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Charge, Payment
from paylab_provider.core.refusals import Json, Reason, Refusal, Unmodelled, WrongState, invalid, shown
from paylab_provider.dialects.stripe import objects, params
from paylab_provider.dialects.stripe.cards import CARDS
from paylab_provider.dialects.stripe.endpoints import fetch
from paylab_provider.dialects.stripe.records import (
    Customer,
    PaymentMethod,
    is_intent,
    new_id,
)

# It can be retrieved before anything has named it.
BUILT_IN_CUSTOMER = "cus_paylab"
TEST_CARD = re.compile(r"(?:pm_card|tok)_(\w+)")
CARD = {
    **params.each("number token", params.ID),
    **params.each("cvc networks", params.ignored),
    "exp_month": params.integer(1, 12),
    "exp_year": params.integer(0, 9999),
}
NEW_METHOD = {
    "type": params.only("card"),
    "card": params.hash_of(CARD),
    "billing_details": params.hash_of(
        {"address": params.ADDRESS, **params.each("email name phone tax_id", params.TEXT)}
    ),
    **params.each("allow_redisplay radar_options", params.ignored),
    **params.METADATA,
}


def method_data(value: Any, name: str) -> Any:
    """Each other type of payment method has a member of its own, so an unknown one is a gap in the lab."""
    return fields.read(value, NEW_METHOD, ["type"], name)


def named_customer(ledger: Ledger, customer_id: str, param: str | None = "customer") -> Customer:
    """The lab starts with no customers, so one that a target knows from elsewhere is made, with a saved Visa."""
    may_be_made = re.fullmatch(r"cus_\w+", customer_id) if param else customer_id == BUILT_IN_CUSTOMER
    if may_be_made and not ledger.find(Customer, id=customer_id):
        card = ledger.create(PaymentMethod, id=new_id("card"), card="visa", customer=customer_id).id
        defaults = {"default_source": card, "invoice_settings": {"default_payment_method": card}}
        ledger.create(Customer, id=customer_id, details=defaults)
    return fetch(ledger, Customer, customer_id, param)


def named_method(ledger: Ledger, method_id: str, param: str | None) -> PaymentMethod:
    """Each use of a test card, such as pm_card_visa or tok_visa, makes a new payment method."""
    if not TEST_CARD.fullmatch(method_id):
        return fetch(ledger, PaymentMethod, method_id, param)
    prefix = "card" if method_id.startswith("tok_") else "pm"
    return ledger.create(PaymentMethod, id=new_id(prefix), card=_test_card(method_id))


def new_method(ledger: Ledger, values: Json) -> PaymentMethod:
    card = values.get("card") or {}
    if "token" in card:
        name = _test_card(card["token"])
    elif "number" in card:
        number = card["number"].replace(" ", "")
        name = next((name for name, known in CARDS.items() if known.number == number), "")
        if not name:
            raise Unmodelled("that card number", param="card[number]")
    else:
        raise invalid("Missing required param: card[number]", param="card[number]", code="parameter_missing")
    details = params.picked(values, ["billing_details"]) | params.picked(card, ["exp_month", "exp_year"])
    return ledger.create(PaymentMethod, card=name, metadata=params.merged_metadata({}, values), details=details)


def _test_card(written: str) -> str:
    match = TEST_CARD.fullmatch(written)
    if not match or match[1] not in CARDS:
        raise Unmodelled(f"the test card {shown(written)}")
    return match[1]


def pay(call: Call, payment: Payment) -> Charge:
    """Charges the payment's method, or else its customer's default source. A decline is raised as a 402."""
    ledger, customer = call.ledger, payment.details.get("customer")
    if customer and not payment.method:
        payment.method = named_customer(ledger, customer).details.get("default_source")
    if not payment.method:
        message = "You cannot make this payment because it is missing a payment method"
        if is_intent(payment):
            raise WrongState(message, code="payment_intent_unexpected_state")
        raise invalid(message, code="parameter_missing")
    method = fetch(ledger, PaymentMethod, payment.method)
    if method.customer not in (None, customer):
        raise WrongState(f"The payment method belongs to the customer {method.customer}", param="customer")
    if decline_code := CARDS[method.card].decline_code:
        charge = ledger.attempt(payment, "declined", decline_code)
    else:
        # An authorisation takes no money, so there is nothing to leave processing until the capture.
        charge = ledger.attempt(payment, call.outcome(can_wait=not payment.manual_capture))
    if charge.status == "failed":
        error = objects.decline_error(ledger.store, charge)
        if is_intent(payment):
            error["payment_intent"] = objects.render(ledger.store, payment)
        raise Refusal(Reason.DECLINED, **error)
    if customer and payment.details.get("setup_future_usage"):
        method.customer = customer
        ledger.store.put(method)
    return charge
