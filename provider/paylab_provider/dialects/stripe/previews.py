"""The next invoice, as it would be: /v1/invoices/create_preview and the older /v1/invoices/upcoming."""

from dataclasses import replace

from paylab_provider.core import fields
from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, Reason, Refusal
from paylab_provider.dialects.stripe import (
    billing_objects,
    coupons,
    invoice_lines,
    params,
    subscription_periods,
    subscription_terms,
    subscriptions,
    versions,
)
from paylab_provider.dialects.stripe.endpoints import Endpoints
from paylab_provider.dialects.stripe.invoices import OWNERS, owners
from paylab_provider.dialects.stripe.params import each, unmodelled
from paylab_provider.dialects.stripe.resources import Invoice, Subscription

PREVIEWED = {
    **params.picked(
        subscriptions.UPDATE, ["billing_cycle_anchor", "items", "plan", "quantity", "trial_end", "trial_from_plan"]
    ),
    **subscriptions.BILLING_MODE,
    **subscriptions.ENDING,
    **subscriptions.PRORATION,
    **each("billing_schedules cancel_now default_tax_rates metadata pause resume_at start_date", unmodelled),
}
PREVIEW = {
    **OWNERS,
    **params.NO_TAX,
    **coupons.DISCOUNTS,
    **{f"subscription_{name}": field for name, field in PREVIEWED.items()},
    **each("customer_account customer_details invoice_items issuer on_behalf_of schedule schedule_details", unmodelled),
    "currency": fields.currency,
    "preview_mode": params.only("next"),
    "subscription_details": params.hash_of(PREVIEWED),
}

routes = Endpoints()


@routes.add("GET /v1/invoices/upcoming", PREVIEW)
@routes.add("POST /v1/invoices/create_preview", PREVIEW)
def preview(call: Call, values: Json) -> Json:
    """Does what would make the next invoice, and undoes it. It has a ledger of its own, whose copies go with it."""
    ledger = replace(call.ledger)
    changes = values.get("subscription_details") or {
        name: values[f"subscription_{name}"] for name in PREVIEWED if f"subscription_{name}" in values
    }
    with ledger.store.dry_run():
        invoice = _next_invoice(ledger, values, changes)
        return billing_objects.render(ledger.store, invoice) | {
            "id": f"upcoming_{invoice.id}",
            "billing_reason": "upcoming",
        }


def _next_invoice(ledger: Ledger, values: Json, changes: Json) -> Invoice:
    customer_id, subscription = owners(ledger, values)
    changes = changes | params.picked(values, ["coupon", "discounts"])
    if not subscription and changes.keys() & {"items", "plan"}:
        # As one that is to be sent, so that its invoice stays a draft.
        new = changes | {
            "customer": customer_id,
            "billing_cycle_anchor": None,
            "collection_method": "send_invoice",
            "days_until_due": 0,
        }
        invoice = ledger.load(
            Invoice, subscription_terms.start(ledger, new, versions.of_request())[0]["latest_invoice"]
        )
        invoice.details |= {"collection_method": None, "due_date": None}
        return invoice
    own = [subscription] if subscription else ledger.find(Subscription, **{"details.customer": customer_id})
    for candidate in sorted(
        (candidate for candidate in own if not candidate["ended_at"]),
        key=lambda candidate: candidate["current_period_end"],
    ):
        latest, method = candidate["latest_invoice"], candidate["collection_method"]
        candidate.details |= {"collection_method": "send_invoice", "days_until_due": 0}
        subscription_terms.change(ledger, candidate, changes)
        if candidate["latest_invoice"] == latest and candidate["cancel_at"] != candidate["current_period_end"]:
            with ledger.store.clock_stopped_at(candidate["current_period_end"]):
                subscription_periods.renew(ledger, candidate)
        if candidate["latest_invoice"] != latest:
            invoice = ledger.load(Invoice, candidate["latest_invoice"])
            invoice.details |= {"collection_method": method, "due_date": None}
            return invoice
    if items := invoice_lines.pending_items(ledger, customer_id, subscription):
        return invoice_lines.draft(
            ledger, {"customer": customer_id} | params.picked(changes, ["coupon", "discounts"]), items
        )
    raise Refusal(Reason.NOT_FOUND, f"No upcoming invoices for customer: {customer_id}", code="invoice_upcoming_none")
