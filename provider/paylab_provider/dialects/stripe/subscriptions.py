"""/v1/subscriptions and /v1/subscription_items."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from paylab_provider.core import fields
from paylab_provider.core.dialect import Call
from paylab_provider.core.faults import Fault
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, Reason, Refusal
from paylab_provider.dialects.stripe import (
    billing_objects,
    catalog,
    coupons,
    crud,
    invoice_items,
    invoice_status,
    listing,
    params,
    setup_intents,
    subscription_periods,
    subscription_terms,
    versions,
)
from paylab_provider.dialects.stripe.endpoints import Endpoints, fetch, missing
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.query import Kind
from paylab_provider.dialects.stripe.resources import Subscription
from paylab_provider.dialects.stripe.versions import Difference

ENDED = ("canceled", "incomplete_expired")
ITEM = {**catalog.PRICED, **params.METADATA, **each("billing_thresholds current_trial discounts tax_rates", unmodelled)}
CHANGED_ITEMS = params.array_of(
    params.hash_of({**ITEM, "id": params.ID, "deleted": params.boolean, "clear_usage": ignored})
)
PRORATION = {
    "proration_behavior": params.choice("always_invoice create_prorations none"),
    "proration_date": params.TIME,
    "prorate": params.boolean,
}
PAYING = {
    "off_session": params.boolean,
    "payment_behavior": params.choice("allow_incomplete default_incomplete error_if_incomplete pending_if_incomplete"),
}
END_BEHAVIOR = {
    "missing_payment_method": fields.one_of("cancel", "create_invoice", "pause"),
    "billing_cycle_anchor": unmodelled,
}
TRIAL = {
    "trial_end": params.time_or("now"),
    "trial_from_plan": params.boolean,
    "trial_settings": params.hash_of(
        {"end_behavior": params.hash_of(END_BEHAVIOR, ["missing_payment_method"])}, ["end_behavior"]
    ),
}
TRIAL_DAYS = {"trial_period_days": catalog.RECURRING["trial_period_days"]}
BILLING_MODE = {
    "billing_mode": params.hash_of({"type": fields.one_of("classic", "flexible"), "flexible": ignored}, ["type"])
}
ENDING = {"cancel_at": params.time_or("max_period_end", "min_period_end"), "cancel_at_period_end": params.boolean}
FEEDBACK = {
    "cancellation_details": params.hash_of({**each("comment feedback", params.TEXT), "feedback_option": ignored})
}
COLLECTION = {
    "collection_method": params.choice("charge_automatically send_invoice"),
    "days_until_due": params.unsettable(params.integer(0, 730)),
}
PAYMENT_SETTINGS = {
    "payment_method_options": ignored,
    "payment_method_types": params.array_of(params.ID),
    "save_default_payment_method": params.choice("off on_subscription"),
}
SHARED = {
    **params.METADATA,
    **params.NO_TAX,
    **params.picked(catalog.PRICED, ["plan", "quantity"]),
    **coupons.DISCOUNTS,
    **COLLECTION,
    **ENDING,
    **PAYING,
    **PRORATION,
    **TRIAL,
    **each("default_payment_method default_source description", params.TEXT),
    **each(
        "application_fee_percent billing billing_schedules billing_thresholds card default_tax_rates on_behalf_of",
        unmodelled,
    ),
    **each("pending_invoice_item_interval source tax_percent transfer_data", unmodelled),
    "add_invoice_items": params.array_of(params.hash_of(invoice_items.ADDED)),
    "invoice_settings": ignored,
    "payment_settings": params.hash_of(PAYMENT_SETTINGS),
}
CREATE = {
    **SHARED,
    **BILLING_MODE,
    **TRIAL_DAYS,
    **each("backdate_start_date billing_cycle_anchor_config customer_account", unmodelled),
    "billing_cycle_anchor": lambda value, name: None if value == "now" else params.TIME(value, name),
    "currency": fields.currency,
    "customer": params.ID,
    "items": params.array_of(params.hash_of(ITEM)),
}
PAUSE = {
    "behavior": fields.one_of("keep_as_draft", "mark_uncollectible", "void"),
    "resumes_at": params.unsettable(params.TIME),
}
ANCHOR = {"billing_cycle_anchor": params.choice("now unchanged")}
UPDATE = {
    **SHARED,
    **ANCHOR,
    **FEEDBACK,
    "items": CHANGED_ITEMS,
    "pause_collection": params.hash_of(PAUSE, ["behavior"]),
}
CANCEL = {**FEEDBACK, **each("invoice_now prorate", params.boolean), "at_period_end": params.FALSE_ONLY}
PERIOD = ("current_period_end", "current_period_start")
FILTERS = {
    **each("plan price", params.ID),
    **dict.fromkeys(PERIOD, listing.time_range),
    **each("automatic_tax customer_account test_clock", unmodelled),
    "status": params.choice("active all canceled ended incomplete incomplete_expired past_due paused trialing unpaid"),
}


def _keep(subscription: Json, values: Json) -> bool:
    status, price = subscription["status"], values.get("price") or values.get("plan")
    wanted = {None: status not in ENDED, "all": True, "ended": status in ENDED}.get(
        values.get("status"), status == values.get("status")
    )
    has_price = price in (None, *(item["price"]["id"] for item in subscription["items"]["data"]))
    return wanted and has_price and all(listing.is_within(subscription[name], values.get(name)) for name in PERIOD)


routes = Endpoints()

SUBSCRIPTIONS = crud.Crud(routes, "/v1/subscriptions", Subscription)
SUBSCRIPTIONS.retrieves()
SUBSCRIPTIONS.lists(each("collection_method customer", params.ID), FILTERS, _keep)
SUBSCRIPTIONS.searches({"status": Kind.TOKEN, "canceled_at": Kind.NUMERIC})


@routes.add("POST /v1/subscriptions", CREATE, required=["customer"])
@routes.add("POST /v1/customers/<customer>/subscriptions", CREATE)
def create(call: Call, values: Json, **path: str) -> Subscription:
    ledger, version, values = call.ledger, versions.of_request(), values | path
    values.setdefault("trial_from_plan", not Difference.TRIALS_ON_REQUEST.applies_to(version))
    if not Difference.INCOMPLETE_SUBSCRIPTIONS.applies_to(version):
        values.setdefault("payment_behavior", "error_if_incomplete")
    with _undone_if_declined(call) as call:
        subscription, invoice = subscription_terms.start(ledger, values, version)
        is_charged = subscription["collection_method"] == "charge_automatically"
        if is_charged and not invoice and not invoice_status.default_method(ledger, subscription):
            subscription["pending_setup_intent"] = setup_intents.make(
                ledger, {"customer": subscription["customer"]}, _subscription=subscription.id
            ).id
        subscription_terms.charge(call, subscription, invoice, values)
    return subscription


@routes.add("POST /v1/subscriptions/<subscription_id>", UPDATE)
def update(call: Call, values: Json, subscription_id: str) -> Subscription:
    subscription = fetch(call.ledger, Subscription, subscription_id)
    with _undone_if_declined(call) as call:
        subscription_terms.charge(
            call, subscription, subscription_terms.change(call.ledger, subscription, values), values
        )
    return subscription


@routes.add("POST /v1/subscriptions/<subscription_id>/resume", {**ANCHOR, **PRORATION, "payment_behavior": unmodelled})
def resume(call: Call, values: Json, subscription_id: str) -> Subscription:
    subscription = fetch(call.ledger, Subscription, subscription_id)
    subscription_terms.charge(call, subscription, subscription_terms.resume(call.ledger, subscription, values), values)
    return subscription


@routes.add("DELETE /v1/subscriptions/<subscription_id>", CANCEL)
def cancel(call: Call, values: Json, subscription_id: str) -> Subscription:
    subscription = fetch(call.ledger, Subscription, subscription_id)
    if subscription["ended_at"]:
        raise missing("subscription", subscription_id)
    subscription["cancellation_details"] = subscription["cancellation_details"] | (
        values.get("cancellation_details") or {}
    )
    subscription_periods.cancel(
        call.ledger, subscription, credits=values.get("prorate", False), invoices=values.get("invoice_now", False)
    )
    return subscription


@routes.add("DELETE /v1/subscriptions/<subscription_id>/discount")
def delete_discount(call: Call, values: Json, subscription_id: str) -> Json:
    discounts = fetch(call.ledger, Subscription, subscription_id)["discounts"]
    if not discounts:
        raise missing("discount for subscription", subscription_id)
    update(call, {"discounts": None}, subscription_id)
    return {"id": discounts[0], "object": "discount", "deleted": True}


@routes.add(
    "POST /v1/subscription_items", {**ITEM, **PAYING, **PRORATION, "subscription": params.ID}, required=["subscription"]
)
def create_item(call: Call, values: Json) -> Json:
    subscription = fetch(call.ledger, Subscription, values["subscription"], "subscription")
    _change_item(call, subscription, values, {})
    return billing_objects.subscription_items(call.ledger.store, subscription)[-1]


@routes.add("GET /v1/subscription_items", {**listing.PAGING, "subscription": params.ID}, required=["subscription"])
def list_items(call: Call, values: Json) -> Json:
    subscription = fetch(call.ledger, Subscription, values["subscription"], "subscription")
    return listing.page(billing_objects.subscription_items(call.ledger.store, subscription), values)


@routes.add("GET /v1/subscription_items/<item_id>")
def retrieve_item(call: Call, values: Json, item_id: str) -> Json:
    return _item(call.ledger, item_id)


@routes.add("POST /v1/subscription_items/<item_id>", {**ITEM, **PAYING, **PRORATION})
def update_item(call: Call, values: Json, item_id: str) -> Json:
    _change_item(call, _owner(call.ledger, item_id), values, {"id": item_id})
    return _item(call.ledger, item_id)


@routes.add("DELETE /v1/subscription_items/<item_id>", {**PAYING, **PRORATION, "clear_usage": ignored})
def delete_item(call: Call, values: Json, item_id: str) -> Json:
    _change_item(call, _owner(call.ledger, item_id), values, {"id": item_id, "deleted": True})
    return {"id": item_id, "object": "subscription_item", "deleted": True}


def _change_item(call: Call, subscription: Subscription, values: Json, item: Json) -> None:
    wanted = item | params.picked(values, ITEM)
    if not item:
        params.exactly_one(wanted, "plan", "price", "price_data")
    update(call, params.picked(values, PAYING | PRORATION) | {"items": [wanted]}, subscription.id)


def _item(ledger: Ledger, item_id: str) -> Json:
    items = billing_objects.subscription_items(ledger.store, _owner(ledger, item_id))
    return next(item for item in items if item["id"] == item_id)


def _owner(ledger: Ledger, item_id: str) -> Subscription:
    for subscription in ledger.find(Subscription):
        if any(item["id"] == item_id for item in subscription["_items"]):
            return subscription
    raise missing("subscription item", item_id)


@contextmanager
def _undone_if_declined(call: Call) -> Iterator[Call]:
    """The core keeps the work of a declined request. Here none may stay, except the proof that a fault took effect."""
    fired: list[str] = []

    def fire(kind: str) -> Fault | None:
        fired.append(kind)
        return call.fire(kind)

    try:
        with call.ledger.store.transaction():
            yield replace(call, fire=fire)
    except Refusal as refusal:
        if refusal.reason is Reason.DECLINED:
            for kind in fired:
                call.fire(kind)
            call.ledger.record_refusal(refusal.message)
            refusal.extra = params.picked(refusal.extra, ["code", "decline_code"])
        raise
