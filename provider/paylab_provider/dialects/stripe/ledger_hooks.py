"""Hands a payment's change, or a timer, to whatever depends on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from paylab_provider.core.ledger import Change, Ledger
from paylab_provider.dialects.stripe import disputes, invoice_status, session_status, subscription_periods, webhooks
from paylab_provider.dialects.stripe.cards import CARDS
from paylab_provider.dialects.stripe.records import PaymentMethod, Resource
from paylab_provider.dialects.stripe.resources import Invoice, Session, Subscription

TIMERS: dict[type[Resource], Callable[[Ledger, Any], None]] = {
    Invoice: invoice_status.on_timer,
    Session: session_status.expire,
    Subscription: subscription_periods.on_timer,
}


@contextmanager
def announcing(ledger: Ledger, change: Change) -> Iterator[None]:
    """Every way to pay comes through here, so an invoice is paid whether the API, the buyer or the clock did it."""
    payment = change.payment
    if change.name == "refund" and change.refund:
        disputes.require_refundable(ledger, change.refund.charge)
    with webhooks.announcing(ledger, change):
        yield
    if invoice_id := payment.details.get("invoice"):
        invoice_status.payment_changed(ledger, ledger.load(Invoice, invoice_id), change.name, payment)
    if session_id := payment.details.get("session"):
        session_status.payment_changed(ledger, ledger.load(Session, session_id), change.name, payment)
    if change.name == "pay" and payment.status == "paid":
        card = CARDS.get(ledger.load(PaymentMethod, payment.method).card)
        if card and card.dispute:
            disputes.open_dispute(ledger, payment, reason=card.dispute)


def on_timer(ledger: Ledger, record_id: str) -> None:
    for kind, run in TIMERS.items():
        for record in ledger.find(kind, id=record_id):
            run(ledger, record)
