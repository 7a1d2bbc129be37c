"""/v1/coupons, and the discounts that redeeming one makes."""

from typing import Any

from paylab_provider.core import fields
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, invalid
from paylab_provider.dialects.stripe import announcements, billing_objects, crud, params, pricing
from paylab_provider.dialects.stripe.endpoints import Endpoints, fetch
from paylab_provider.dialects.stripe.params import each, unmodelled
from paylab_provider.dialects.stripe.records import Resource
from paylab_provider.dialects.stripe.resources import Coupon, Discount


def _percentage(value: Any, name: str) -> float:
    percent = float(params.decimal(value, name))
    if not 0 < percent <= 100:
        raise invalid("percent_off must be above 0, and at most 100", param=name)
    return percent


UPDATE = {**params.METADATA, "name": params.TEXT, "currency_options": unmodelled}
CREATE = {
    **UPDATE,
    **each("amount_off max_redemptions", params.AMOUNT),
    "id": params.TEXT,
    "applies_to": unmodelled,
    "currency": fields.currency,
    "duration": params.choice("forever once repeating"),
    "duration_in_months": params.unsettable(params.integer(1, 1200)),
    "percent_off": _percentage,
    "redeem_by": params.TIME,
}
DISCOUNTS = {
    "coupon": params.TEXT,
    "discounts": params.array_of(params.hash_of({**each("coupon discount", params.ID), "promotion_code": unmodelled})),
    "promotion_code": unmodelled,
}


def redeemable(ledger: Ledger, coupon_id: str, currency: str | None) -> Coupon:
    coupon = fetch(ledger, Coupon, coupon_id, "coupon")
    if not billing_objects.is_valid(coupon, ledger.store.now_s()):
        raise invalid(f"Coupon expired: {coupon.id}", param="coupon", code="coupon_expired")
    if coupon["amount_off"] and currency not in (None, coupon["currency"]):
        raise invalid(f"The coupon is in {coupon['currency']}, and cannot be used with {currency}", param="coupon")
    return coupon


def apply(ledger: Ledger, owner: Resource, values: Json) -> None:
    """Gives a customer, a subscription or an invoice the discounts that the values name, if they name any."""
    params.at_most_one(values, "coupon", "discounts")
    if "coupon" in values or "discounts" in values:
        wanted = [{"coupon": values["coupon"]}] if values.get("coupon") else values.get("discounts") or []
        owner["discounts"] = [_discount(ledger, owner, each or {}).id for each in wanted]


def redeem(ledger: Ledger, coupon: Coupon, owner: Resource) -> Discount:
    coupon["times_redeemed"] += 1
    ledger.store.put(coupon)
    now_s, months = ledger.store.now_s(), coupon["duration_in_months"]
    members = {"customer": owner["customer"], owner.noun: owner.id, "start": now_s}
    members["end"] = months and pricing.add_intervals(now_s, "month", months)
    # A copy, since the discount lasts even if the coupon is deleted.
    discount = crud.new(ledger, Discount, members, _coupon=billing_objects.render(ledger.store, coupon))
    announcements.save(ledger, discount, "customer.discount.created")
    return discount


def in_force(ledger: Ledger, owner: Resource) -> list[Discount]:
    discounts = [ledger.load(Discount, discount_id) for discount_id in owner["discounts"] or ()]
    return [each for each in discounts if each["end"] is None or each["end"] > ledger.store.now_s()]


def _discount(ledger: Ledger, owner: Resource, wanted: Json) -> Discount:
    params.exactly_one(wanted, "coupon", "discount")
    if "discount" in wanted:
        return fetch(ledger, Discount, wanted["discount"], "discounts")
    return redeem(ledger, redeemable(ledger, wanted["coupon"], owner["currency"]), owner)


def _check(ledger: Ledger, coupon: Coupon, values: Json) -> None:
    params.exactly_one(coupon.details, "amount_off", "percent_off")
    if coupon["amount_off"] and not coupon["currency"]:
        raise invalid("You must pass currency when passing amount_off", param="currency")
    if (coupon["duration"] == "repeating") != bool(coupon["duration_in_months"]):
        raise invalid("duration_in_months goes with a duration of repeating, and no other", param="duration_in_months")


routes = Endpoints()

COUPONS = crud.Crud(routes, "/v1/coupons", Coupon, lambda _: ["coupon"], _check)
COUPONS.creates(CREATE)
COUPONS.updates(UPDATE)
COUPONS.deletes()
COUPONS.retrieves()
COUPONS.lists({})
