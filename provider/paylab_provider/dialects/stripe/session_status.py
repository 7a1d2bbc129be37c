"""A Checkout Session from the buyer's first try to its end."""

from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import ChangeName, Payment
from paylab_provider.core.refusals import Json, WrongState
from paylab_provider.dialects.stripe import (
    announcements,
    async_capture,
    invoice_items,
    invoice_lines,
    invoice_status,
    method_types,
    payers,
    setup_intents,
    subscription_status,
    subscription_terms,
    versions,
)
from paylab_provider.dialects.stripe.cards import CARDS
from paylab_provider.dialects.stripe.endpoints import amend
from paylab_provider.dialects.stripe.records import AUTHENTICATED, Customer, is_challenged
from paylab_provider.dialects.stripe.resources import Invoice, Price, Session, SetupIntent, Subscription
from paylab_provider.dialects.stripe.shapes import nulls
from paylab_provider.dialects.stripe.versions import Difference

# What a buyer types in, where the session does not say who that is.
BUYER_EMAIL = "buyer@example.com"


def customer_details(email: str | None) -> Json:
    return nulls("address name phone") | {"email": email, "tax_exempt": "none", "tax_ids": []}


def payment_of(ledger: Ledger, session: Session) -> Payment:
    """Every try of the buyer's is on one payment."""
    if session["_payment"]:
        return ledger.load(Payment, session["_payment"])
    payment = ledger.create(Payment, amount=session["amount_total"], currency=session["currency"])
    data = session["_data"] if session["mode"] == "payment" else {}
    amend(payment, data, data.keys() - {"metadata"})
    capture_method = data.get("capture_method") or async_capture.default_method(session["_version"])
    payment.details |= {"session": session.id, "customer": _customer_id(session), "capture_method": capture_method}
    payment.manual_capture, session["_payment"] = capture_method == "manual", payment.id
    return ledger.open(payment)


def setup_of(ledger: Ledger, session: Session) -> SetupIntent:
    if not session["_setup"]:
        data = session["_data"] if session["mode"] == "setup" else {}
        session["_setup"] = setup_intents.make(
            ledger, data | {"customer": _customer_id(session)}, _session=session.id
        ).id
    return ledger.load(SetupIntent, session["_setup"])


def submit(ledger: Ledger, session: Session, test_value: str) -> None:
    """The buyer fills in the page with a test value, which decides what happens."""
    _require_open(session)
    method = method_types.named_method(ledger, test_value, None)
    is_invoiced = (session["invoice_creation"] or {}).get("enabled")
    if not _customer_id(session) and (
        session["customer_creation"] == "always" or session["mode"] == "subscription" or is_invoiced
    ):
        session["_customer"] = payers.new_customer(ledger, _email(session)).id
    if session["amount_total"]:
        payment = payment_of(ledger, session)
        payment.method, payment.details["customer"] = method.id, _customer_id(session)
        is_refused = payers.needs_challenge(method) or (method.card and CARDS[method.card].decline_code)
        _pay(ledger, session, payment, subscribes=_subscribes_first(ledger) or not is_refused)
    elif session["mode"] == "payment" or session["payment_method_collection"] == "if_required":
        _complete(ledger, session, None)
    else:
        setup = setup_of(ledger, session)
        setup.details |= {"payment_method": method.id, "customer": _customer_id(session)}
        setup_intents.attempt(ledger, setup)
        _complete_if_set_up(ledger, session, setup)
    ledger.store.put(session)


def end_challenge(ledger: Ledger, session: Session, *, passed: bool) -> None:
    _require_open(session)
    if not is_waiting_for_challenge(ledger, session):
        raise WrongState("This session is not waiting for 3-D Secure")
    if session["_setup"]:
        setup_intents.end_challenge(ledger, setup := setup_of(ledger, session), passed=passed)
        _complete_if_set_up(ledger, session, setup)
    elif passed:
        payment = payment_of(ledger, session)
        payment.details[AUTHENTICATED] = payment.method
        _pay(ledger, session, payment, subscribes=True)
    else:
        payers.fail_challenge(ledger, payment_of(ledger, session))


def is_waiting_for_challenge(ledger: Ledger, session: Session) -> bool:
    if session["_setup"]:
        return bool(setup_of(ledger, session)["status"] == "requires_action")
    return bool(session["_payment"]) and is_challenged(payment_of(ledger, session))


def expire(ledger: Ledger, session: Session) -> None:
    _require_open(session)
    session.details |= {"status": "expired", "url": None}
    ledger.set_timer(session, None)
    subscription = ledger.load(Subscription, session["_subscription"]) if session["_subscription"] else None
    if subscription and subscription["status"] == "incomplete":
        invoice_status.void(ledger, ledger.load(Invoice, subscription["latest_invoice"]))
    if session["_payment"] and (payment := payment_of(ledger, session)).status == "unpaid":
        payers.cancel(ledger, payment, "automatic")
    if session["_setup"] and (setup := setup_of(ledger, session))["status"] in setup_intents.UNFINISHED:
        setup_intents.cancel(ledger, setup, "abandoned")
    announcements.save(ledger, session, "checkout.session.expired")


def payment_changed(ledger: Ledger, session: Session, change: ChangeName, payment: Payment) -> None:
    if session["_payment"] != payment.id:
        return
    if session["status"] == "open" and change in ("pay", "processing"):
        _complete(ledger, session, payment)
    elif session["status"] == "open" and change == "cancel" and session["_subscription"]:
        # Its subscription ran out first, so there is nothing left to pay for.
        ledger.set_timer(session, ledger.store.now_s())
    elif change == "pay" and payment.manual_capture:
        session["payment_status"] = "paid"
        ledger.store.put(session)
    elif session["_is_delayed"] and change in ("pay", "decline"):
        session["_is_delayed"] = False
        if change == "pay":
            session["payment_status"] = "paid"
            _invoice_afterwards(ledger, session, payment)
        announcements.save(
            ledger, session, f"checkout.session.async_payment_{'succeeded' if change == 'pay' else 'failed'}"
        )


def _customer_id(session: Session) -> str | None:
    customer_id: str | None = session["customer"] or session["_customer"]
    return customer_id


def _email(session: Session) -> str:
    return str(session["customer_email"] or session["_typed_email"] or BUYER_EMAIL)


def _require_open(session: Session) -> None:
    if session["status"] != "open":
        raise WrongState(f"This Checkout Session has a status of {session['status']}, and only an open one can change")


def _subscribes_first(ledger: Ledger) -> bool:
    return not Difference.LATE_CHECKOUT_SUBSCRIPTION.applies_to(versions.of_events(ledger.store))


def _pay(ledger: Ledger, session: Session, payment: Payment, *, subscribes: bool) -> None:
    if session["mode"] == "subscription" and subscribes and not session["_subscription"]:
        _subscribe(ledger, session, payment)
    if payment.status == "voided" and session["_subscription"]:
        # The customer's credit paid for it.
        _complete(ledger, session, None)
    else:
        payers.attempt(Call(ledger), payment)


def _subscribe(ledger: Ledger, session: Session, payment: Payment | None, method_id: str | None = None) -> None:
    values = session["_data"] | {
        "customer": _customer_id(session),
        "default_payment_method": method_id,
        "items": [],
        "add_invoice_items": [],
    }
    values |= {"coupon": _coupon_id(session)}
    if values.get("billing_cycle_anchor", 0) <= ledger.store.now_s():
        values["billing_cycle_anchor"] = None
    for line in session["_lines"]:
        wanted = {"_price": line["price"]} | ({"quantity": line["quantity"]} if line["quantity"] else {})
        values["items" if ledger.load(Price, line["price"])["recurring"] else "add_invoice_items"].append(wanted)
    subscription, _ = subscription_terms.start(ledger, values, session["_version"], session=session.id, payment=payment)
    session["_subscription"], session["_invoice"] = subscription.id, subscription["latest_invoice"]
    if _subscribes_first(ledger):
        subscription_status.save(ledger, subscription)


def _coupon_id(session: Session) -> str | None:
    return next((str(each["coupon"]) for each in session["discounts"]), None)


def _complete_if_set_up(ledger: Ledger, session: Session, setup: SetupIntent) -> None:
    if setup["status"] == "succeeded":
        _complete(ledger, session, None, setup["payment_method"])


def _complete(ledger: Ledger, session: Session, payment: Payment | None, method_id: str | None = None) -> None:
    if session["mode"] == "subscription":
        if not session["_subscription"]:
            if payment:
                raise WrongState(
                    "This payment is for a subscription that its session has yet to make, so pay the session"
                )
            _subscribe(ledger, session, None, method_id)
        subscription = ledger.load(Subscription, session["_subscription"])
        for invoice in subscription_status.invoices_of(ledger, subscription, "open") if not payment else ():
            invoice_status.collect(Call(ledger), invoice)
        subscription_status.save(ledger, subscription)
    elif payment:
        session["payment_intent"] = payment.id
    if payment:
        session["payment_status"] = "paid" if payment.status == "paid" else "unpaid"
    elif session["mode"] != "setup":
        session["payment_status"] = "paid" if session["_invoice"] else "no_payment_required"
    session["_is_delayed"] = bool(payment and payment.status == "processing")
    customer_id = _customer_id(session)
    email = (ledger.load(Customer, customer_id)["email"] if customer_id else None) or _email(session)
    session.details |= {name: session[f"_{name}"] for name in ("invoice", "subscription")}
    session.details |= {
        "status": "complete",
        "url": None,
        "customer": customer_id,
        "customer_details": customer_details(email) | {"name": session["_typed_name"]},
    }
    if payment and payment.status == "paid":
        _invoice_afterwards(ledger, session, payment)
    ledger.set_timer(session, None)
    announcements.save(
        ledger, session, "checkout.session.completed", change="processing" if session["_is_delayed"] else None
    )


def _invoice_afterwards(ledger: Ledger, session: Session, payment: Payment) -> None:
    """With `invoice_creation`, a payment gets an invoice that is paid from the start."""
    if not (session["invoice_creation"] or {}).get("enabled"):
        return
    owner = {"customer": session["customer"]}
    items = [
        invoice_items.ITEMS.make(ledger, owner | {"_price": line["price"], "quantity": line["quantity"]})
        for line in session["_lines"]
    ]
    values = session["invoice_creation"]["invoice_data"] | owner | {"coupon": _coupon_id(session)}
    invoice = invoice_lines.draft(ledger, values, items, _session=session.id)
    invoice_status.save(ledger, invoice, "invoice.created")
    invoice_status.record_as_paid(ledger, invoice, payment)
    session["invoice"] = invoice.id
