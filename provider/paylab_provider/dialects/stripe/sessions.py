"""/v1/checkout/sessions. What a buyer then does is in `session_status.py`."""

from paylab_provider.core import fields
from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, invalid
from paylab_provider.dialects.stripe import (
    billing_objects,
    catalog,
    crud,
    listing,
    params,
    payers,
    payment_intents,
    pricing,
    session_status,
    session_totals,
    subscriptions,
    versions,
)
from paylab_provider.dialects.stripe.endpoints import Endpoints, fetch
from paylab_provider.dialects.stripe.params import each, ignored, unmodelled
from paylab_provider.dialects.stripe.resources import Session
from paylab_provider.dialects.stripe.shapes import client_secret
from paylab_provider.dialects.stripe.versions import Difference

SHORTEST_S, LONGEST_S = 30 * 60, pricing.DAY_S
HOSTED = ("hosted", "hosted_page")
LINE = {
    **params.picked(catalog.PRICED, ["price", "price_data"]),
    **params.METADATA,
    **each("dynamic_tax_rates tax_rates", unmodelled),
    # The buyer never changes a quantity.
    **each("adjustable_quantity description images", ignored),
    # Older versions describe a line with these.
    **params.MONEY,
    "name": params.ID,
    "quantity": params.integer(1, 999_999),
}
PAYMENT_DATA = {
    **params.ECHOED,
    **params.METADATA,
    **params.picked(payment_intents.SETTINGS, ["capture_method", "setup_future_usage"]),
    **each("application_fee_amount on_behalf_of transfer_data", unmodelled),
}
SUBSCRIPTION_DATA = {
    **params.picked(
        subscriptions.CREATE, ["billing_mode", "description", "invoice_settings", "metadata", "proration_behavior"]
    ),
    **subscriptions.TRIAL,
    **subscriptions.TRIAL_DAYS,
    **each("application_fee_percent billing_cycle_anchor_config default_tax_rates items on_behalf_of", unmodelled),
    **each("pending_invoice_item_interval transfer_data", unmodelled),
    "billing_cycle_anchor": params.TIME,
    "coupon": params.TEXT,
    "trial_end": params.TIME,
}
# The one mode in which each of these may be given.
MODES = {
    "payment_intent_data": "payment",
    "invoice_creation": "payment",
    "subscription_data": "subscription",
    "setup_intent_data": "setup",
}
CREATE = {
    **params.METADATA,
    **params.NO_TAX,
    **each("cancel_url return_url success_url", params.URL),
    **each("client_reference_id customer customer_email locale", params.TEXT),
    **each(
        "adaptive_pricing after_expiration allowed_payment_method_types branding_settings consent_collection", ignored
    ),
    **each("custom_fields custom_text customer_update excluded_payment_method_types integration_identifier", ignored),
    **each("name_collection optional_items origin_context payment_method_configuration payment_method_data", ignored),
    **each("permissions phone_number_collection redirect_on_completion saved_payment_method_options", ignored),
    **each("shipping_address_collection tax_id_collection wallet_options", ignored),
    **each("customer_account managed_payments shipping_options shipping_rates", unmodelled),
    "allow_promotion_codes": params.boolean,
    "billing_address_collection": params.choice("auto required"),
    "currency": fields.currency,
    "customer_creation": params.choice("always if_required"),
    "discounts": params.array_of(params.hash_of({"coupon": params.ID, "promotion_code": unmodelled})),
    "expires_at": params.TIME,
    "invoice_creation": params.hash_of(
        {
            "enabled": params.boolean,
            "invoice_data": params.hash_of(
                each("account_tax_ids custom_fields issuer rendering_options", ignored)
                | each("description footer", params.TEXT)
                | params.METADATA
            ),
        },
        ["enabled"],
    ),
    "line_items": params.array_of(params.hash_of(LINE)),
    "mode": params.choice("payment setup subscription"),
    "payment_intent_data": params.hash_of(PAYMENT_DATA),
    "payment_method_collection": params.choice("always if_required"),
    "payment_method_options": payment_intents.method_options,
    "payment_method_types": params.array_of(params.ID),
    "setup_intent_data": params.hash_of({**params.METADATA, "description": params.TEXT, "on_behalf_of": unmodelled}),
    "submit_type": params.choice("auto book donate pay subscribe"),
    "subscription_data": params.hash_of(SUBSCRIPTION_DATA),
    "ui_mode": params.choice("custom elements embedded embedded_page form hosted hosted_page"),
}


def make(ledger: Ledger, values: Json, version: str, base_url: str | None = None) -> Session:
    mode, now_s = values.get("mode") or "payment", ledger.store.now_s()
    _check(values, mode, now_s)
    data = values.get(next(name for name in MODES if MODES[name] == mode)) or {}
    session = crud.new(
        ledger,
        Session,
        values,
        mode=mode,
        discounts=[],
        _data=data,
        _version=version,
        _lines=[],
        _request=ledger.origin.request,
    )
    if values.get("customer"):
        email = payers.named_customer(ledger, values["customer"])["email"]
        session["customer_details"] = session_status.customer_details(email)
    is_late = Difference.LATE_CHECKOUT_PAYMENT.applies_to(version)
    if not session["customer"] and not session["customer_creation"]:
        session["customer_creation"] = "if_required" if is_late and mode != "subscription" else "always"
    session["ui_mode"] = session["ui_mode"] or HOSTED[Difference.PAGE_UI_MODES.applies_to(version)]
    if session["ui_mode"] in HOSTED:
        session["url"] = payers.page_url(session.id, base_url)
    else:
        session["client_secret"] = client_secret(session.id)
    session["expires_at"] = session["expires_at"] or now_s + LONGEST_S
    session["payment_method_collection"] = session["payment_method_collection"] or (
        "if_required" if mode == "payment" else "always"
    )
    if creation := values.get("invoice_creation"):
        session["invoice_creation"] = creation | {"invoice_data": creation.get("invoice_data") or {}}
    if mode == "setup":
        session["payment_status"] = "no_payment_required"
        session["setup_intent"] = session_status.setup_of(ledger, session).id
    else:
        session_totals.add_up(ledger, session, values)
        if mode == "payment" and not is_late and session["amount_total"]:
            session["payment_intent"] = session_status.payment_of(ledger, session).id
    ledger.store.put(session)
    ledger.set_timer(session, session["expires_at"])
    return session


def _check(values: Json, mode: str, now_s: int) -> None:
    params.at_most_one(values, "customer", "customer_email")
    params.at_most_one(values, "allow_promotion_codes", "discounts")
    for name, only in MODES.items():
        if values.get(name) and mode != only:
            raise invalid(f"You can not pass `{name}` in `{mode}` mode.", param=name)
    if any(values.get("line_items") or ()) == (mode == "setup"):
        raise invalid("`line_items` is required in payment and subscription mode, and only there", param="line_items")
    if (values.get("ui_mode") or "hosted") not in HOSTED and (values.get("success_url") or values.get("cancel_url")):
        raise invalid(
            "`success_url` and `cancel_url` go only with a hosted page; use `return_url`", param="success_url"
        )
    # A minute of slack, since the caller read its own clock before the request.
    if not SHORTEST_S - 60 <= values.get("expires_at", now_s + LONGEST_S) - now_s <= LONGEST_S + 60:
        raise invalid(
            "`expires_at` must be from 30 minutes to 24 hours after the session is created", param="expires_at"
        )
    if len(values.get("discounts") or ()) > 1:
        raise invalid("A session can have at most one discount", param="discounts")
    if (values.get("invoice_creation") or {}).get("enabled") and (values.get("payment_intent_data") or {}).get(
        "capture_method"
    ) == "manual":
        raise invalid("`invoice_creation` does not go with a manual capture", param="invoice_creation")


routes = Endpoints()

SESSIONS = crud.Crud(routes, "/v1/checkout/sessions", Session)
SESSIONS.updates(
    {**params.METADATA, **each("collected_information line_items payment_intent_data shipping_options", unmodelled)}
)
SESSIONS.retrieves()
SESSIONS.lists(
    each("customer payment_intent payment_link status subscription", params.ID),
    {"customer_details": params.hash_of({"email": params.ID}, ["email"]), "customer_account": unmodelled},
    lambda session, values: bool(
        (values.get("customer_details") or {}).items() <= (session["customer_details"] or {}).items()
    ),
)


@routes.add("POST /v1/checkout/sessions", CREATE)
def create(call: Call, values: Json) -> Session:
    return make(call.ledger, values, versions.of_request())


@routes.add("POST /v1/checkout/sessions/<session_id>/expire")
def expire(call: Call, values: Json, session_id: str) -> Session:
    session_status.expire(call.ledger, session := fetch(call.ledger, Session, session_id))
    return session


@routes.add("GET /v1/checkout/sessions/<session_id>/line_items", listing.PAGING)
def list_lines(call: Call, values: Json, session_id: str) -> Json:
    return listing.page(
        billing_objects.session_lines(call.ledger.store, fetch(call.ledger, Session, session_id)), values
    )
