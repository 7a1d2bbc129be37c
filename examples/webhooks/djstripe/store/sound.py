"""An event only says which charge to look at. The order follows the charge as Stripe has it now."""

from typing import Any

from djstripe.event_handlers import djstripe_receiver
from djstripe.models import Charge, Event

from store.models import Order


# dj-stripe does not refresh a charge when one of its refunds fails, so this fetches the charge itself.
@djstripe_receiver(["charge.succeeded", "charge.refunded", "charge.refund.updated"])
def follow_charge(event: Event, **_: Any) -> None:
    told = event.data["object"]
    charge_id = told.get("charge", told["id"])
    # dj-stripe runs this in a transaction. Without the lock, an older answer could be stored after a newer one.
    Charge.objects.select_for_update().filter(id=charge_id).exists()
    charge = Charge(id=charge_id).api_retrieve(api_key=event.default_api_key)
    Charge.sync_from_stripe_data(charge, api_key=event.default_api_key)
    state = {
        "status": "refunded" if charge["refunded"] else "paid",
        "credits": charge["amount_captured"] - charge["amount_refunded"],
    }
    Order.objects.update_or_create(id=charge["metadata"]["order_id"], defaults=state)
