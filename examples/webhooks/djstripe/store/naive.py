"""Flawed on purpose: it believes each event, so a success that arrives after the refund pays the order again."""

from typing import Any

from djstripe.event_handlers import djstripe_receiver
from djstripe.models import Event

from store.models import Order


@djstripe_receiver(["charge.succeeded", "charge.refunded"])
def believe_event(event: Event, **_: Any) -> None:
    charge = event.data["object"]
    state = {
        "status": "refunded" if charge["refunded"] else "paid",
        "credits": charge["amount_captured"] - charge["amount_refunded"],
    }
    Order.objects.update_or_create(id=charge["metadata"]["order_id"], defaults=state)
