"""Puts the dialect together."""

from functools import partial

from paylab_provider.core.dialect import SIGNINGS, Dialect, Webhooks
from paylab_provider.core.ledger import ObjectModel
from paylab_provider.core.records import Charge
from paylab_provider.core.store import Store
from paylab_provider.dialects.stripe import (
    balances,
    catalog,
    charges,
    coupons,
    customers,
    disputes,
    ephemeral_keys,
    events,
    invoice_items,
    invoices,
    ledger_hooks,
    method_types,
    pages,
    payers,
    payment_intents,
    payment_methods,
    portal,
    previews,
    sessions,
    setup_intents,
    signatures,
    subscriptions,
    versions,
    webhook_endpoints,
    webhooks,
    wire,
)
from paylab_provider.dialects.stripe.authentication import AUTHENTICATION
from paylab_provider.dialects.stripe.records import PaymentMethod, is_challenged, new_id, new_id_of, status_name
from paylab_provider.dialects.stripe.subjects import SUBJECTS

routes = {
    name: endpoint
    for module in (
        *(payment_intents, charges, customers, balances, events, payment_methods, setup_intents, catalog),
        *(coupons, subscriptions, invoices, invoice_items, previews, sessions, portal, disputes),
        *(webhook_endpoints, ephemeral_keys),
    )
    for name, endpoint in module.routes.items()
}


def _test_value(store: Store, charge: Charge) -> str:
    card = store.load(PaymentMethod, charge.method).card
    return f"pm_card_{card}" if card else method_types.TEST_DEBIT


OBJECTS = ObjectModel(
    new_id=new_id_of,
    status_name=status_name,
    state=lambda payment: "challenged" if is_challenged(payment) else payment.status,
    default_method=lambda ledger: ledger.create(PaymentMethod, card="visa").id,
    default_decline_code="generic_decline",
    test_value=_test_value,
    description_key="description",
    announcing=ledger_hooks.announcing,
    on_timer=ledger_hooks.on_timer,
)
STRIPE = Dialect(
    name="stripe",
    path_prefixes=("v1", "v2", payers.PAGES.removeprefix("/")),
    routes=routes,
    read_params=wire.read_params,
    format_error=wire.format_error,
    created_status=200,
    new_request_id=lambda: new_id("req"),
    answer_headers=wire.answer_headers,
    authentication=AUTHENTICATION,
    key_rules=wire.KEY_RULES,
    objects=OBJECTS,
    webhooks=Webhooks(
        render=webhooks.render,
        new_secret=signatures.new_secret,
        read_api_version=versions.well_formed,
        sign=signatures.sign,
        signings=SIGNINGS,
        schemes=signatures.SCHEMES,
        event_types={
            "payment": "payment_intent.*",
            "session": "checkout.session.*",
            "subscription": "customer.subscription.*",
            "invoice": "invoice.*",
        },
    ),
    payment_methods=("pm_card_visa", "pm_card_mastercard"),
    target_ids=lambda payment, _: (payment.id, payment.charge),
    version_header="Stripe-Version",
    subjects=SUBJECTS,
    pages={f"{method} {payers.PAGES}<object_id>": partial(pages.serve, OBJECTS) for method in ("GET", "POST")},
)
