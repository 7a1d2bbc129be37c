"""Puts the dialect together."""

from paylab_provider.core.dialect import Dialect, Webhooks
from paylab_provider.core.ledger import ObjectModel
from paylab_provider.dialects.stripe import (
    balances,
    charges,
    customers,
    events,
    payment_intents,
    signatures,
    versions,
    webhooks,
    wire,
)
from paylab_provider.dialects.stripe.authentication import AUTHENTICATION
from paylab_provider.dialects.stripe.records import ID_PREFIXES, PaymentMethod, new_id, status_name

routes = payment_intents.routes | charges.routes | customers.routes | balances.routes | events.routes

STRIPE = Dialect(
    name="stripe",
    path_prefixes=("v1", "v2"),
    routes=routes,
    read_params=wire.read_params,
    format_error=wire.format_error,
    created_status=200,
    new_request_id=lambda: new_id("req"),
    answer_headers=wire.answer_headers,
    authentication=AUTHENTICATION,
    key_rules=wire.KEY_RULES,
    objects=ObjectModel(
        new_id=lambda kind: new_id(ID_PREFIXES[kind]),
        status_name=status_name,
        default_method=lambda ledger: ledger.create(PaymentMethod, card="visa").id,
        default_decline_code="generic_decline",
        test_value=lambda store, charge: f"pm_card_{store.load(PaymentMethod, charge.method).card}",
        description_key="description",
        announcing=webhooks.announcing,
    ),
    webhooks=Webhooks(
        render=webhooks.render,
        new_secret=signatures.new_secret,
        read_api_version=versions.well_formed,
        sign=signatures.sign,
        signings=signatures.SIGNINGS,
        schemes=signatures.SCHEMES,
    ),
    payment_methods=("pm_card_visa", "pm_card_mastercard"),
    target_ids=lambda payment, _: (payment.id, payment.charge),
)
