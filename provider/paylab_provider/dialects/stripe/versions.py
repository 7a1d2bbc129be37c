"""Stripe's API versions: which one applies, and every difference between them that the lab models."""

import re
from datetime import date
from enum import Enum
from typing import Any

from flask import request

from paylab_provider.core.refusals import invalid, shown
from paylab_provider.core.store import Store

# The version that stripe-python 17.2 and stripe-node 23.4 pin.
LATEST = "2026-12-16.endive"
BASIL = "2025-03-31"
CLOVER = "2025-09-30"


class Difference(Enum):
    """Each value is the first version that behaves in this way, and what the versions before it do."""

    PLANS_HAVE_PRODUCTS = "2018-02-05", "a plan takes a `name`"
    TRIALS_ON_REQUEST = "2018-05-21", "a subscription has its plan's trial unless it says otherwise"
    INCOMPLETE_SUBSCRIPTIONS = "2019-03-14", "a subscription whose first payment fails is not made"
    NO_CUSTOMER_LISTS = "2020-08-27", "a customer has `sources` and `subscriptions` without being asked"
    INVOICES_START_EMPTY = "2022-08-01", "a new invoice takes the pending invoice items, and needs one"
    LATE_CHECKOUT_PAYMENT = "2022-08-01", "a session has its PaymentIntent from the start, and always makes a customer"
    NO_EMBEDDED_LISTS = "2022-11-15", "a PaymentIntent has `charges`, and a charge has `refunds` without being asked"
    ASYNC_CAPTURE_BY_DEFAULT = "2024-04-10", "the default `capture_method` is `automatic`"
    LATE_CHECKOUT_SUBSCRIPTION = BASIL, "a session's subscription is announced as `incomplete` before it is paid"
    FLEXIBLE_BILLING = CLOVER, "the default `billing_mode` is `classic`"
    PAGE_UI_MODES = "2026-03-25", "the default `ui_mode` is `hosted`"

    def applies_to(self, version: str) -> bool:
        # A version begins with its date, so text compares as time does.
        return bool(version >= self.value[0])


# By object: a version, the members that came with it, and those that it took away.
MEMBERS = {
    "charge": [(BASIL, "", "dispute invoice")],
    "discount": [(CLOVER, "source", "coupon")],
    "invoice": [
        (
            BASIL,
            "amount_overpaid confirmation_secret parent payments total_taxes",
            "application_fee_amount charge discount paid paid_out_of_band payment_intent quote subscription "
            "subscription_details tax total_tax_amounts transfer_data",
        )
    ],
    "invoiceitem": [
        (BASIL, "parent pricing", "plan price subscription subscription_item unit_amount unit_amount_decimal")
    ],
    "line_item": [
        (
            BASIL,
            "parent pricing taxes",
            "invoice_item plan price proration proration_details subscription_item tax_amounts tax_rates type",
        )
    ],
    "payment_intent": [(BASIL, "", "invoice")],
    "plan": [(BASIL, "", "aggregate_usage")],
    "price": [(BASIL, "", "recurring.aggregate_usage")],
    "product": [("2024-04-10", "marketing_features", "features"), (BASIL, "", "attributes")],
    "subscription": [
        (BASIL, "", "current_period_end current_period_start discount"),
        ("2025-06-30", "billing_mode", ""),
    ],
    "subscription_item": [(BASIL, "current_period_end current_period_start", "")],
}
# The plain hashes that have such a member, or can hold such an object. Others are skipped, for speed.
WITHIN = {"parent", "payment", "price_details", "pricing", "recurring", "subscription_details"}


def shaped(node: Any, version: str) -> Any:
    """A copy in which every object has only the members of this version. An event keeps its own version."""
    if isinstance(node, list):
        return [shaped(each, version) for each in node]
    if not isinstance(node, dict) or node.get("object") == "event":
        return node
    copy = dict(node)
    for name, value in node.items():
        # Metadata is the caller's own text, whatever it looks like.
        if type(value) is list or (
            type(value) is dict and name != "metadata" and ("object" in value or name in WITHIN)
        ):
            copy[name] = shaped(value, version)
    for since, added, removed in MEMBERS.get(node.get("object", ""), ()):
        for path in (removed if version >= since else added).split():
            within, _, name = path.rpartition(".")
            ((copy.get(within) or {}) if within else copy).pop(name, None)
    return copy


def of_request() -> str:
    return request.headers.get("Stripe-Version") or LATEST


def of_events(store: Store) -> str:
    return store.setting("api_version") or LATEST


def well_formed(value: Any, name: str) -> str:
    match = re.fullmatch(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(\.[a-z]{1,40})?", value) if isinstance(value, str) else None
    try:
        date.fromisoformat(match[1] if match else "")
    except ValueError:
        message = f"{name} must be a Stripe API version, such as 2024-06-20 or 2025-08-27.basil, not {shown(value)}"
        raise invalid(message, param=name) from None
    return str(value)
