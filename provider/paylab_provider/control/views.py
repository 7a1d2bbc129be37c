"""Records as the control API and the `ledger` command show them."""

from paylab_provider import dialects
from paylab_provider.core.dialect import Dialect
from paylab_provider.core.records import Charge, Movement, Payment, WebhookEvent
from paylab_provider.core.refusals import Json
from paylab_provider.core.store import Store


def whole_ledger(store: Store) -> Json:
    with store.transaction():
        dialect = dialects.chosen(store)
        return {
            "movements": [vars(movement) for movement in store.find(Movement)],
            "payments": [payment_summary(store, dialect, payment) for payment in store.find(Payment)],
        }


def payment_summary(store: Store, dialect: Dialect, payment: Payment) -> Json:
    charge = store.get(Charge, payment.charge)
    payment_id, charge_id = dialect.target_ids(payment, charge)
    return {
        "id": payment.id,
        "charge": charge and charge.ledger_id,
        "charge_id": payment.charge,
        "status": dialect.objects.status_name(payment),
        **{name: getattr(payment, name) for name in ("amount", "currency", "metadata", "account")},
        **{name: getattr(charge, name, 0) for name in ("paid", "refunded", "refund_pending")},
        "held": payment.amount if payment.status == "authorised" else 0,
        "payment_method": charge and dialect.objects.test_value(store, charge),
        "request": payment.request,
        "ids": {"payment_id": payment_id, "charge_id": charge_id},
    }


def event_entries(store: Store, events: list[WebhookEvent]) -> list[Json]:
    render, names = dialects.chosen(store).webhooks.render, ("seq", "payment", "id", "type", "created", "change")
    return [{name: getattr(event, name) for name in names} | {"event": render(event)} for event in events]
