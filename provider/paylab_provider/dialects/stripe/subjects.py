"""What the control API makes, changes and lists, put into Stripe's terms and back. The buyer's page uses it too."""

from collections.abc import Callable
from functools import partial
from typing import Any

from paylab_provider.core.dialect import Call, Subject
from paylab_provider.core.ledger import Ledger, run_timers
from paylab_provider.core.records import Payment, Timer
from paylab_provider.core.refusals import Json, WrongState, invalid
from paylab_provider.dialects.stripe import (
    catalog,
    crud,
    disputes,
    invoice_status,
    method_types,
    params,
    payers,
    session_status,
    sessions,
    setup_intents,
    subscription_periods,
    subscription_status,
    subscription_terms,
    summaries,
    versions,
)
from paylab_provider.dialects.stripe.endpoints import fetch
from paylab_provider.dialects.stripe.records import Customer
from paylab_provider.dialects.stripe.resources import (
    Dispute,
    Invoice,
    Price,
    Product,
    Session,
    SetupIntent,
    Subscription,
)

# By change: the test value with which a buyer brings it about.
TEST_VALUES = {
    "pay": "pm_card_visa",
    "decline": "pm_card_chargeDeclined",
    "processing": method_types.TEST_DEBIT,
    "challenge": "pm_card_authenticationRequiredOnSetup",
}
PRORATION = {"now": "always_invoice", "later": "create_prorations", "never": "none"}

Change = Callable[[Ledger, Any, Json], object]


def _make_price(ledger: Ledger, values: Json) -> Price:
    """It makes no events, since it is meant to have been there before the target."""
    product = crud.new(ledger, Product, {"name": values["id"]}, updated=ledger.store.now_s())
    data = {"id": values["id"], "product": product.id, "currency": values["currency"], "unit_amount": values["amount"]}
    data["recurring"] = params.picked(values, ["interval"]) or None
    catalog.PRICES.prepare(ledger, price := crud.new(ledger, Price, data), data)
    ledger.store.put(price)
    return price


def _make_customer(ledger: Ledger, values: Json) -> Customer:
    customer = payers.new_customer(ledger, values.get("email"), values["metadata"])
    if values.get("card"):
        card = payers.attach(ledger, method_types.named_method(ledger, TEST_VALUES["pay"], None), customer.id)
        customer["invoice_settings"] = customer["invoice_settings"] | {"default_payment_method": card.id}
        customer["default_source"] = card.id
        ledger.store.put(customer)
    return customer


def _customer_id(ledger: Ledger, values: Json) -> str:
    if "customer" in values:
        return payers.named_customer(ledger, values["customer"]).id
    return payers.new_customer(ledger, values.get("email", session_status.BUYER_EMAIL)).id


def _terms(values: Json) -> Json:
    return {"metadata": values["metadata"], "trial_period_days": values.get("trial_days")}


def _make_session(ledger: Ledger, values: Json) -> Session:
    if ("price" in values) == ("amount" in values) or ("amount" in values) != ("currency" in values):
        raise invalid("Give either a price, or an amount and a currency")
    line = {"quantity": 1, "name": "Order"} | params.picked(values, ["amount", "currency", "price", "quantity"])
    asked: Json = {
        name: params.url(url, name) for name, url in params.picked(values, ["cancel_url", "success_url"]).items()
    }
    asked |= {"customer": _customer_id(ledger, values), "line_items": [line], "metadata": values["metadata"]}
    if "price" in values and fetch(ledger, Price, values["price"], "price")["recurring"]:
        asked |= {"mode": "subscription", "subscription_data": _terms(values)}
    elif "trial_days" in values:
        raise invalid("Only a price with an interval can have trial_days")
    else:
        asked["payment_intent_data"] = {"metadata": values["metadata"]}
    return sessions.make(ledger, asked, versions.of_events(ledger.store), values.get("base_url", ""))


def _make_subscription(ledger: Ledger, values: Json) -> Subscription:
    """As an app does that takes the card on its own page: the first invoice waits for the buyer."""
    asked: Json = _terms(values) | {
        "customer": _customer_id(ledger, values),
        "items": [params.picked(values, ["price", "quantity"])],
    }
    asked |= {
        "payment_behavior": "default_incomplete",
        "payment_settings": {"save_default_payment_method": "on_subscription"},
    }
    if "trial_days" in values:
        card = method_types.named_method(ledger, TEST_VALUES["pay"], None)
        asked["default_payment_method"] = payers.attach(ledger, card, asked["customer"]).id
    subscription, invoice = subscription_terms.start(ledger, asked, versions.of_events(ledger.store))
    subscription_terms.charge(Call(ledger), subscription, invoice, asked)
    return subscription


def _resolved(ledger: Ledger, payment_id: str | None, change: str) -> bool:
    """`pay` and `decline` end a delayed payment, if there is one."""
    payment = ledger.store.get(Payment, payment_id)
    if payment and payment.status == "processing" and change in ("pay", "decline"):
        ledger.resolve_payment(payment, "succeeded" if change == "pay" else "failed")
        return True
    return False


def _try_session(change: str, ledger: Ledger, session: Session, values: Json) -> None:
    session.details |= {f"_typed_{name}": text for name, text in params.picked(values, ["email", "name"]).items()}
    if "name" in values and session["mode"] != "setup":
        session["_data"] = {"description": values["name"]} | session["_data"]
    if not _resolved(ledger, session["_payment"], change):
        session_status.submit(ledger, session, TEST_VALUES[change])


def _try_invoice(change: str, ledger: Ledger, subscription: Subscription, values: Json) -> None:
    invoice = _open_invoice(ledger, subscription)
    if not _resolved(ledger, invoice["payment_intent"], change):
        method = method_types.named_method(ledger, TEST_VALUES[change], None)
        invoice_status.collect(Call(ledger), invoice, method.id, off_session=False)


def _try_setup(change: str, ledger: Ledger, setup: SetupIntent, values: Json) -> None:
    if setup["status"] not in setup_intents.UNFINISHED:
        raise WrongState(f"This setup has a status of {setup['status']}")
    setup["payment_method"] = method_types.named_method(ledger, TEST_VALUES[change], None).id
    setup_intents.attempt(ledger, setup)


def _challenge_payment(ledger: Ledger, payment: Payment, values: Json) -> None:
    ledger.require_status(payment, "confirm", "unpaid")
    payment.method = method_types.named_method(ledger, TEST_VALUES["challenge"], None).id
    payers.attempt(Call(ledger), payment)


def _open_invoice(ledger: Ledger, subscription: Subscription) -> Invoice:
    if found := subscription_status.invoices_of(ledger, subscription, "open"):
        return found[-1]
    raise WrongState("This subscription has no open invoice")


def _open_payment(ledger: Ledger, subscription: Subscription) -> Payment:
    return ledger.load(Payment, _open_invoice(ledger, subscription)["payment_intent"])


def _not_ended(subscription: Subscription) -> Subscription:
    if subscription["ended_at"]:
        raise WrongState("This subscription has ended")
    return subscription


def _advance_clock_to(ledger: Ledger, subscription: Subscription, time_s: int, *, declines: bool) -> None:
    """Moves the clock, so all else that is due by then happens too. Timers change the store, and not our copies."""
    store = ledger.store

    def mark(value: bool) -> None:
        stored = store.load(Subscription, subscription.id)
        stored["_declines"] = value
        store.put(stored)

    mark(declines)
    store.advance_clock(max(time_s - store.now_s(), 0))
    run_timers(store, ledger.objects)
    mark(False)


def _renew(ledger: Ledger, subscription: Subscription, values: Json, *, declines: bool = False) -> None:
    if _not_ended(subscription)["status"] in ("incomplete", "paused"):
        raise WrongState(f"A subscription that is {subscription['status']} does not renew")
    _advance_clock_to(
        ledger, subscription, subscription["current_period_end"] + invoice_status.DRAFT_S, declines=declines
    )


def _retry(ledger: Ledger, subscription: Subscription, values: Json, *, declines: bool = False) -> None:
    if not (due_s := _open_invoice(ledger, _not_ended(subscription))["next_payment_attempt"]):
        raise WrongState("This subscription's open invoice will not be tried again")
    _advance_clock_to(ledger, subscription, due_s, declines=declines)


def _lapse(ledger: Ledger, subscription: Subscription, values: Json) -> None:
    """Nobody pays, until the provider gives up."""
    if subscription["status"] == "incomplete" and "expire" in (due := subscription_status.deadlines(subscription)):
        _advance_clock_to(ledger, subscription, due["expire"], declines=True)
        return
    invoice = _open_invoice(ledger, _not_ended(subscription))
    _retry(ledger, subscription, values, declines=True)
    while timer := ledger.store.get(Timer, invoice.id):
        _advance_clock_to(ledger, subscription, timer.due_s, declines=True)


def _update(ledger: Ledger, subscription: Subscription, asked: Json) -> None:
    subscription_terms.charge(
        Call(ledger), subscription, subscription_terms.change(ledger, _not_ended(subscription), asked), asked
    )


def _change_plan(ledger: Ledger, subscription: Subscription, values: Json) -> None:
    if not values.keys() & {"price", "quantity"}:
        raise invalid("Give a price or a quantity to change to")
    item = params.picked(subscription["_items"][0], ["id", "quantity"]) | params.picked(values, ["price", "quantity"])
    _update(ledger, subscription, {"items": [item], "proration_behavior": PRORATION[values.get("prorate", "later")]})


def _tries(act: Callable[..., None]) -> dict[str, Change]:
    return {change: partial(act, change) for change in TEST_VALUES}


SUBJECTS = {
    "prices": Subject(kind=Price, make=_make_price),
    "customers": Subject(kind=Customer, make=_make_customer),
    "payments": Subject(
        kind=Payment,
        changes={
            "challenge": _challenge_payment,
            "pass_challenge": lambda ledger, payment, _: payers.pass_challenge(ledger, payment),
            "fail_challenge": lambda ledger, payment, _: payers.fail_challenge(ledger, payment),
            "dispute": lambda ledger, payment, values: disputes.open_dispute(ledger, payment, values.get("amount")),
        },
    ),
    "setups": Subject(
        kind=SetupIntent,
        changes=_tries(_try_setup)
        | {
            "pass_challenge": lambda ledger, setup, _: setup_intents.end_challenge(ledger, setup, passed=True),
            "fail_challenge": lambda ledger, setup, _: setup_intents.end_challenge(ledger, setup, passed=False),
        },
    ),
    "sessions": Subject(
        kind=Session,
        make=_make_session,
        summary=summaries.of_session,
        changes=_tries(_try_session)
        | {
            "pass_challenge": lambda ledger, session, _: session_status.end_challenge(ledger, session, passed=True),
            "fail_challenge": lambda ledger, session, _: session_status.end_challenge(ledger, session, passed=False),
            "expire": lambda ledger, session, _: session_status.expire(ledger, session),
        },
    ),
    "subscriptions": Subject(
        kind=Subscription,
        make=_make_subscription,
        summary=summaries.of_subscription,
        changes=_tries(_try_invoice)
        | {
            "pass_challenge": lambda ledger, each, _: payers.pass_challenge(ledger, _open_payment(ledger, each)),
            "fail_challenge": lambda ledger, each, _: payers.fail_challenge(ledger, _open_payment(ledger, each)),
            "renew": _renew,
            "fail_renewal": partial(_renew, declines=True),
            "retry": _retry,
            "fail_retry": partial(_retry, declines=True),
            "lapse": _lapse,
            "change_plan": _change_plan,
            "cancel": lambda ledger, each, _: subscription_periods.cancel(ledger, _not_ended(each)),
            "cancel_at_period_end": lambda ledger, each, _: _update(ledger, each, {"cancel_at_period_end": True}),
            "resume": lambda ledger, each, _: _update(ledger, each, {"cancel_at_period_end": False}),
        },
    ),
    "invoices": Subject(kind=Invoice, summary=summaries.of_invoice),
    "disputes": Subject(
        kind=Dispute,
        summary=summaries.of_dispute,
        changes={
            "win": lambda ledger, dispute, _: disputes.close(ledger, dispute, won=True),
            "lose": lambda ledger, dispute, _: disputes.close(ledger, dispute, won=False),
        },
    ),
}
