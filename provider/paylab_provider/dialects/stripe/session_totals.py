"""A Checkout Session's lines, and what the buyer is to pay for them now."""

from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, invalid
from paylab_provider.dialects.stripe import (
    billing_objects,
    catalog,
    coupons,
    params,
    pricing,
    subscription_items,
    subscription_terms,
)
from paylab_provider.dialects.stripe.records import new_id
from paylab_provider.dialects.stripe.resources import Price, Product, Session


def add_up(ledger: Ledger, session: Session, values: Json) -> None:
    asked, data = [line for line in values["line_items"] if line], session["_data"]
    prices = [_line_price(ledger, line, f"line_items[{at}]") for at, line in enumerate(asked)]
    recurring = [price for price in prices if price["recurring"]]
    if bool(recurring) != (session["mode"] == "subscription"):
        raise invalid(
            "A recurring price needs `subscription` mode, and that mode needs a recurring price.", param="line_items"
        )
    if recurring:
        subscription_items.require_billable(recurring)
    currency = session["currency"] = session["currency"] or prices[0]["currency"]
    if any(price["currency"] != currency for price in prices):
        raise invalid(f"Each price must be in the session's currency, {currency}", param="line_items")
    amounts = [pricing.cost(price, line.get("quantity", 1)) for price, line in zip(prices, asked, strict=True)]
    if recurring:
        amounts = _due_now(ledger, data, prices, amounts)
    parts = [0] * len(amounts)
    if coupon_id := data.get("coupon") or next(
        (each.get("coupon") for each in values.get("discounts") or () if each), None
    ):
        parts = pricing.reductions(
            amounts, billing_objects.render(ledger.store, coupons.redeemable(ledger, coupon_id, currency))
        )
        session["discounts"] = [{"coupon": coupon_id, "promotion_code": None}]
    session["_lines"] = [
        {
            "id": new_id("li"),
            "amount_discount": part,
            "amount_subtotal": amount,
            "amount_total": amount - part,
            "description": ledger.load(Product, price["product"])["name"],
            "metadata": params.merged_metadata({}, line),
            "price": price.id,
            "quantity": line.get("quantity"),
        }
        for line, price, amount, part in zip(asked, prices, amounts, parts, strict=True)
    ]
    total = sum(amounts) - sum(parts)
    params.require_total_within_limit(total)
    if total and not recurring:
        params.require_chargeable(total, currency)
    session.details |= {"amount_subtotal": sum(amounts), "amount_total": total}
    session["total_details"] = {"amount_discount": sum(parts), "amount_shipping": 0, "amount_tax": 0}


def _line_price(ledger: Ledger, line: Json, within: str) -> Price:
    if "amount" in line:
        if not line.keys() >= {"currency", "name"}:
            raise invalid("A line with an amount needs a currency and a name", param=within, code="parameter_missing")
        price = catalog.one_off_price(ledger, line["name"], line["currency"], str(line["amount"]))
    else:
        price = catalog.named_price(ledger, line, within)
    if pricing.is_metered(price) == ("quantity" in line):
        raise invalid(
            "Quantity is required, except with a metered price, which takes none.", param=f"{within}[quantity]"
        )
    return price


def _due_now(ledger: Ledger, data: Json, prices: list[Price], amounts: list[int]) -> list[int]:
    """A trial makes the recurring lines free for now, and a later anchor makes them a part of a period."""
    now_s, recurring = ledger.store.now_s(), next(price["recurring"] for price in prices if price["recurring"])
    params.at_most_one(data, "trial_end", "trial_period_days")
    if (
        not now_s + 2 * pricing.DAY_S
        <= data.get("trial_end", now_s + 2 * pricing.DAY_S)
        <= now_s + subscription_terms.MAX_TRIAL_S
    ):
        raise invalid("`trial_end` must be from 2 days to 2 years in the future", param="subscription_data[trial_end]")
    is_trial = (
        data.get("trial_end")
        or data.get("trial_period_days")
        or (data.get("trial_from_plan") and recurring["trial_period_days"])
    )
    anchor_s = data.get("billing_cycle_anchor", now_s)
    if "billing_cycle_anchor" in data and (
        is_trial
        or not now_s < anchor_s <= pricing.add_intervals(now_s, recurring["interval"], recurring["interval_count"])
    ):
        raise invalid(
            "`billing_cycle_anchor` must be within the next period, and cannot go with a trial",
            param="subscription_data",
        )
    start_s, end_s = pricing.period_around(now_s, anchor_s, recurring)
    is_free = is_trial or (anchor_s > now_s and data.get("proration_behavior") == "none")
    return [
        pricing.prorated(amount, 0 if is_free else end_s - now_s, end_s - start_s) if price["recurring"] else amount
        for price, amount in zip(prices, amounts, strict=True)
    ]
