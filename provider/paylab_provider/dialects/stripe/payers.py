"""Who pays, and with what: customers, their saved payment methods, and an attempt to charge one."""

import re

from flask import request

from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Charge, Payment, Record
from paylab_provider.core.refusals import Json, Reason, Refusal, Unmodelled, WrongState, invalid
from paylab_provider.dialects.stripe import announcements, cards, objects
from paylab_provider.dialects.stripe.cards import CARDS
from paylab_provider.dialects.stripe.endpoints import fetch
from paylab_provider.dialects.stripe.method_types import DEBITS
from paylab_provider.dialects.stripe.records import (
    AUTHENTICATED,
    CHALLENGED,
    Customer,
    PaymentMethod,
    is_challenged,
    is_intent,
    new_id,
)

# It can be retrieved before anything has named it.
BUILT_IN_CUSTOMER = "cus_paylab"
PAGES = "/hosted/"
FAILED_CHALLENGE = "The provided PaymentMethod has failed authentication. You can provide a new one to try again."


def page_url(object_id: str, base_url: str | None = None) -> str:
    """By default it is on the address at which the caller reached the provider."""
    return (request.host_url if base_url is None else base_url).rstrip("/") + PAGES + object_id


def named_customer(ledger: Ledger, customer_id: str, param: str | None = "customer") -> Customer:
    """The lab starts with no customers, so one that a target knows from elsewhere is made, with a saved Visa."""
    may_be_made = re.fullmatch(r"cus_\w+", customer_id) if param else customer_id == BUILT_IN_CUSTOMER
    if may_be_made and not ledger.find(Customer, id=customer_id):
        card = ledger.create(PaymentMethod, id=new_id("card"), card="visa", customer=customer_id).id
        defaults = {"default_source": card, "invoice_settings": {"default_payment_method": card}}
        ledger.create(Customer, id=customer_id, details=defaults)
    return fetch(ledger, Customer, customer_id, param)


def new_customer(ledger: Ledger, email: str | None, metadata: dict[str, str] | None = None) -> Customer:
    customer = ledger.create(Customer, details={"email": email}, metadata=metadata or {})
    announcements.save(ledger, customer, "customer.created")
    return customer


def attach(ledger: Ledger, method: PaymentMethod, customer_id: str) -> PaymentMethod:
    if method.customer not in (None, customer_id):
        raise WrongState("This payment method is already attached to another customer")
    if not method.customer:
        if decline_code := cards.decline_on_saving(method.card):
            # Not a decline to the core, which would keep the rest of the request's work.
            raise invalid(**cards.decline(decline_code), status=402)
        method.customer = customer_id
        as_source = ["customer.source.created"] if method.is_source else []
        announcements.save(ledger, method, "payment_method.attached", *as_source)
    return method


def can_pay(method: PaymentMethod) -> bool:
    return method.type in ("card", *DEBITS)


def require_usable(method: PaymentMethod, customer_id: str | None) -> None:
    if method.customer not in (None, customer_id):
        raise WrongState(f"The payment method belongs to the customer {method.customer}", param="customer")
    if not can_pay(method):
        raise Unmodelled(f"paying with {method.type}")


def require_allowed_type(method: PaymentMethod, intent: Record, noun: str) -> None:
    allowed = intent.details.get("payment_method_types")
    if allowed and method.type not in allowed:
        message = f"The PaymentMethod provided ({method.type}) is not allowed for this {noun}."
        raise invalid(message, param="payment_method")


def pay(call: Call, payment: Payment, values: Json) -> None:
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
    require_usable(method, customer)
    require_allowed_type(method, payment, "PaymentIntent")
    off_session = bool(values.get("off_session"))
    can_challenge = is_intent(payment) and not off_session and not values.get("error_on_requires_action")
    charge = attempt(
        call, payment, off_session=off_session, can_challenge=can_challenge, return_url=values.get("return_url")
    )
    raise_if_declined(ledger, payment, charge)


def raise_if_declined(ledger: Ledger, payment: Payment, charge: Charge | None) -> None:
    if charge and charge.status == "failed":
        error = objects.decline_error(ledger.store, charge)
        if is_intent(payment):
            error["payment_intent"] = objects.render(ledger.store, payment)
        raise Refusal(Reason.DECLINED, **error)


def needs_challenge(method: PaymentMethod, *, off_session: bool = False) -> bool:
    when = CARDS[method.card].challenge if method.card else None
    return when == "always" or (when == "until_set_up" and not (off_session and method.details.get("is_set_up")))


def attempt(
    call: Call,
    payment: Payment,
    *,
    off_session: bool = False,
    can_challenge: bool = True,
    return_url: str | None = None,
) -> Charge | None:
    """The payment's method decides what happens. There is no charge while 3-D Secure is waiting for the buyer."""
    ledger, details = call.ledger, payment.details
    method = ledger.load(PaymentMethod, payment.method)
    is_demanded = needs_challenge(method, off_session=off_session) or (method.card and call.fire("challenge"))
    if is_demanded and details.get(AUTHENTICATED) != method.id:
        if not can_challenge:
            return ledger.attempt(payment, "declined", "authentication_required")
        payment.details = details | {
            CHALLENGED: method.id,
            "next_action": next_action(payment.id, return_url),
            "return_url": return_url,
        }
        announcements.save(ledger, payment, "payment_intent.requires_action")
        return None
    payment.details = {name: value for name, value in details.items() if name != CHALLENGED}
    if method.card and (decline_code := CARDS[method.card].decline_code):
        return ledger.attempt(payment, "declined", decline_code)
    is_debit = method.type in DEBITS
    if is_debit and payment.manual_capture:
        raise invalid(f"capture_method=manual is not supported by {method.type}", param="capture_method")
    # An authorisation takes no money, so there is nothing to leave processing until the capture.
    outcome = call.outcome(can_wait=not (payment.manual_capture or is_debit))
    if outcome != "declined" and details.get("customer") and details.get("setup_future_usage"):
        method.details["is_set_up"] = True
        ledger.store.put(attach(ledger, method, details["customer"]))
    return ledger.attempt(payment, "processing" if is_debit and outcome == "succeeded" else outcome)


def cancel(ledger: Ledger, payment: Payment, reason: str | None) -> None:
    payment.details |= {"canceled_at": ledger.store.now_s(), "cancellation_reason": reason}
    ledger.cancel(payment)


def next_action(object_id: str, return_url: str | None) -> Json:
    if not return_url:
        return {"type": "use_stripe_sdk", "use_stripe_sdk": {"type": "stripe_3ds2_fingerprint"}}
    return {"type": "redirect_to_url", "redirect_to_url": {"return_url": return_url, "url": page_url(object_id)}}


def pass_challenge(ledger: Ledger, payment: Payment) -> None:
    _require_challenged(payment)
    payment.details = payment.details | {AUTHENTICATED: payment.method}
    if payment.details.get("confirmation_method") == "manual":
        # The target must confirm it once more.
        del payment.details[CHALLENGED]
        ledger.store.put(payment)
    else:
        attempt(Call(ledger), payment)


def fail_challenge(ledger: Ledger, payment: Payment) -> None:
    _require_challenged(payment)
    method = objects.render(ledger.store, ledger.load(PaymentMethod, payment.method))
    error = {
        "type": "invalid_request_error",
        "code": "payment_intent_authentication_failure",
        "message": FAILED_CHALLENGE,
    }
    failure = {"after": payment.charge, "error": error | {"payment_method": method}}
    payment.method, payment.details = None, payment.details | {"failed_challenge": failure, CHALLENGED: None}
    announcements.save(ledger, payment, "payment_intent.payment_failed")


def _require_challenged(payment: Payment) -> None:
    if not is_challenged(payment):
        raise WrongState("This payment is not waiting for 3-D Secure")
