"""The rules of money, shared by every dialect and by the control API."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from paylab_provider.records import Charge, Movement, Payment, PaymentMethod, Record, Refund, Transfer, new_id
from paylab_provider.refusals import Json, Reason, Refusal, invalid, shown
from paylab_provider.store import Store

R = TypeVar("R", bound=Record)
T = TypeVar("T", bound=Transfer)

UNPAID = ("requires_payment_method", "requires_confirmation")
GENERIC_DECLINE = "generic_decline"


@dataclass(frozen=True)
class Origin:
    """Who acts. With no request it is the lab itself, and what it makes counts as seeded."""

    account: str
    request: str | None = None
    key: str | None = None
    # The id that the caller is told, as opposed to the lab's own id for the request.
    public_id: str | None = None
    caused_by: str = "target"


@dataclass
class Ledger:
    """One origin's view of the books. Use it inside a transaction of its store."""

    store: Store
    origin: Origin
    # Told of every change, and of the name of Stripe's event for it.
    on_change: Callable[["Ledger", str, str, Payment | Transfer], None]

    def create(self, kind: type[R], **values: Any) -> R:
        seeded = self.origin.request is None
        values.setdefault("id", new_id(kind.prefix))
        record = kind(account=self.origin.account, created=self.store.now_s(), seeded=seeded, **values)
        self.store.put(record)
        return record

    def find(self, kind: type[R], **equal: object) -> list[R]:
        return self.store.find(kind, account=self.origin.account, **equal)

    def numbered(self, kind: type[T], ledger_id: str) -> T:
        found = self.find(kind, ledger_id=ledger_id)
        if not found:
            raise Refusal(Reason.NOT_FOUND, f"No such {kind.kind}: {shown(ledger_id)}")
        return found[0]

    def save(self, record: Payment | Transfer, change: str = "", *event_types: str) -> None:
        self.store.put(record)
        for event_type in event_types:
            self.on_change(self, change, event_type, record)

    def open_payment(self, **values: Any) -> Payment:
        payment = self.create(Payment, request=self.origin.request, **values)
        self.on_change(self, "open", "payment_intent.created", payment)
        return payment

    def attempt(self, payment: Payment, outcome: str, decline_code: str = GENERIC_DECLINE) -> Charge:
        """Tries to pay. `outcome` is succeeded, declined or processing."""
        require_status(payment, "confirm", *UNPAID)
        payment.method = payment.method or self.create(PaymentMethod, card="visa").id
        charge = self._begin(
            Charge, payment, payment.amount, method=payment.method, metadata=payment.metadata, details=payment.details
        )
        payment.charge = charge.id
        if outcome == "declined":
            self._fail_charge(payment, charge, decline_code)
            return charge
        charge.ledger_id = f"C{self.store.count('charges')}"
        if payment.manual_capture:
            charge.status, payment.status = "succeeded", "requires_capture"
            self.save(charge, "pay", "charge.succeeded")
            self.save(payment, "pay", "payment_intent.amount_capturable_updated")
        else:
            self._take(payment, charge, payment.amount, outcome)
        return charge

    def capture(self, payment: Payment, amount: int | None, outcome: str) -> Charge:
        require_status(payment, "capture", "requires_capture")
        if amount is not None and amount > payment.amount:
            raise invalid(f"Only {payment.amount} can be captured, not {amount}", code="amount_too_large")
        charge = self.store.load(Charge, payment.charge)
        # The capture moves the money, so the movement is its request's and not the authorisation's.
        charge.request, charge.key, charge.caused_by = self.origin.request, self.origin.key, self.origin.caused_by
        self._take(payment, charge, amount or payment.amount, outcome)
        return charge

    def cancel(self, payment: Payment, reason: str | None) -> None:
        require_status(payment, "cancel", *UNPAID, "requires_capture")
        payment.status = "canceled"
        payment.details |= {"canceled_at": self.store.now_s(), "cancellation_reason": reason}
        self.save(payment, "cancel", "payment_intent.canceled")

    def refund(self, charge: Charge, amount: int | None, outcome: str, **values: Any) -> Refund:
        """Refunds `amount`, or all that is left. Pending refunds count against the cap."""
        amount = amount or charge.refundable
        _require_refundable(charge, amount)
        if outcome == "declined":
            # No refund comes to exist, so there is only the refusal to record.
            self.store.record("provider.refused", request=self.origin.request, detail="the refund was declined")
            raise Refusal(Reason.DECLINED, "The refund was declined", code="card_declined")
        refund = self._begin(Refund, self.store.load(Payment, charge.payment), amount, charge=charge.id, **values)
        refund.ledger_id = f"R{self.store.count('refunds')}"
        charge.refund_pending += amount
        if outcome == "succeeded":
            self._pay_back(charge, refund)
        self.save(refund, "refund", "refund.created")
        self.save(charge, "refund", "charge.refunded")
        return refund

    def resolve_payment(self, payment: Payment, outcome: str) -> None:
        charge = self.store.load(Charge, payment.charge)
        if outcome == "succeeded":
            self._take(payment, charge, charge.capture, outcome)
        else:
            self._fail_charge(payment, charge, GENERIC_DECLINE)

    def resolve_refund(self, refund: Refund, outcome: str) -> None:
        """Ends a pending refund, or fails one that had gone through."""
        charge = self.store.load(Charge, refund.charge)
        changes = ["refund.updated", "charge.refund.updated"]
        if outcome == "succeeded":
            self._pay_back(charge, refund)
        else:
            self._fail_refund(charge, refund)
            changes.append("refund.failed")
        self.save(charge)
        self.save(refund, "settle_refund" if outcome == "succeeded" else "fail_refund", *changes)

    def _begin(self, kind: type[T], payment: Payment, amount: int, **values: Any) -> T:
        values |= {"request": self.origin.request, "key": self.origin.key, "caused_by": self.origin.caused_by}
        return self.create(kind, payment=payment.id, amount=amount, currency=payment.currency, **values)

    def _take(self, payment: Payment, charge: Charge, amount: int, outcome: str) -> None:
        charge.capture = amount
        if outcome == "processing":
            charge.status, payment.status = "pending", "processing"
            self.save(charge, "processing", "charge.pending")
            self.save(payment, "processing", "payment_intent.processing")
            return
        payment.status = "succeeded"
        self._move(charge, amount)
        self.save(charge, "pay", "charge.captured" if payment.manual_capture else "charge.succeeded")
        self.save(payment, "pay", "payment_intent.succeeded")

    def _pay_back(self, charge: Charge, refund: Refund) -> None:
        charge.refund_pending -= refund.amount
        charge.refunded += refund.amount
        self._move(refund, refund.amount)

    def _move(self, transfer: Transfer, amount: int) -> None:
        transfer.status, transfer.transaction = "succeeded", new_id("txn")
        movement = Movement(
            id=str(transfer.ledger_id),
            kind=transfer.kind,
            amount=amount,
            currency=transfer.currency,
            payment=transfer.payment,
            account=transfer.account,
            key=transfer.key,
            request=transfer.request,
            seeded=transfer.request is None,
            caused_by=transfer.caused_by,
        )
        self.store.put(movement)
        self.store.record("provider.moved", **vars(movement))

    def _fail_charge(self, payment: Payment, charge: Charge, decline_code: str) -> None:
        charge.status, charge.decline_code, charge.capture = "failed", decline_code, 0
        payment.status, payment.method = "requires_payment_method", None
        self.store.record("provider.refused", request=charge.request, detail=f"the charge failed: {decline_code}")
        self.save(charge, "decline", "charge.failed")
        self.save(payment, "decline", "payment_intent.payment_failed")

    def _fail_refund(self, charge: Charge, refund: Refund) -> None:
        if refund.status == "failed":
            raise invalid(f"Refund {refund.ledger_id} has already failed")
        if refund.status == "pending":
            charge.refund_pending -= refund.amount
        else:
            charge.refunded -= refund.amount
            movement = self.store.load(Movement, refund.ledger_id)
            movement.reversed = True
            self.store.put(movement)
            self.store.record("provider.reversed", id=movement.id)
        refund.status = "failed"
        self.store.record("provider.refused", request=refund.request, detail=f"refund {refund.ledger_id} failed")


def require_status(payment: Payment, action: str, *allowed: str) -> None:
    if payment.status not in allowed:
        message = f"You cannot {action} this payment because it has a status of {payment.status}"
        raise invalid(message, code="payment_intent_unexpected_state")


def _require_refundable(charge: Charge, amount: int) -> None:
    if not charge.paid:
        raise invalid("This charge has taken no money, so it cannot be refunded", code="charge_not_refundable")
    if not charge.refundable:
        raise invalid("This charge has already been refunded", code="charge_already_refunded")
    if amount > charge.refundable:
        message = f"Refund amount ({amount}) is greater than unrefunded amount on charge ({charge.refundable})"
        raise invalid(message, param="amount")


def summarise(store: Store, payment: Payment) -> Json:
    """A payment as the control API shows it."""
    charge = store.get(Charge, payment.charge)
    ids = [charge and charge.ledger_id] * 2 if store.dialect() == "native" else [payment.id, payment.charge]
    return {
        "id": payment.id,
        "request": payment.request,
        "ids": {"payment_id": ids[0], "charge_id": ids[1]},
        "charge": charge and charge.ledger_id,
        "charge_id": payment.charge,
        **{name: getattr(payment, name) for name in ("status", "amount", "currency", "metadata", "account")},
        **{name: getattr(charge, name, 0) for name in ("paid", "refunded", "refund_pending")},
    }


def dump(store: Store) -> Json:
    with store.transaction():
        return {
            "movements": [vars(movement) for movement in store.find(Movement)],
            "payments": [summarise(store, payment) for payment in store.find(Payment)],
        }
