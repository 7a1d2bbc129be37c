"""The arithmetic of billing: what a quantity costs, when a period ends, and what part of it is owed. All is exact."""

import calendar
import math
from collections.abc import Sequence
from datetime import UTC, datetime
from fractions import Fraction

from paylab_provider.core.refusals import Json
from paylab_provider.dialects.stripe.resources import Price

HOUR_S = 60 * 60
DAY_S = 24 * HOUR_S
DAYS_IN = {"day": 1, "week": 7}
MONTHS_IN = {"month": 1, "year": 12}


def rounded(amount: Fraction) -> int:
    """A half goes away from zero, so a credit is the exact opposite of its charge."""
    whole = math.floor(abs(amount) + Fraction(1, 2))
    return whole if amount >= 0 else -whole


def is_metered(price: Price) -> bool:
    return bool(price["recurring"]) and price["recurring"]["usage_type"] == "metered"


def cost(price: Price, quantity: int) -> int:
    # No usage can be reported, so none is ever billed.
    if is_metered(price):
        return 0
    if transform := price["transform_quantity"]:
        divisor = transform["divide_by"]
        quantity = -(-quantity // divisor) if transform["round"] == "up" else quantity // divisor
    if not price["_tiers"]:
        return rounded(Fraction(price["unit_amount_decimal"]) * quantity)
    total, below = Fraction(0), 0
    for tier in price["_tiers"]:
        top = min(quantity, tier["up_to"] or quantity)
        if price["tiers_mode"] == "volume":
            total, below = Fraction(0), 0
        total += Fraction(tier["unit_amount_decimal"] or 0) * (top - below) + (tier["flat_amount"] or 0)
        if top == quantity:
            break
        below = top
    return rounded(total)


def add_intervals(time_s: int, interval: str, count: int) -> int:
    """A day that a month lacks becomes that month's last."""
    if interval in DAYS_IN:
        return time_s + count * DAYS_IN[interval] * DAY_S
    moment = datetime.fromtimestamp(time_s, UTC)
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * MONTHS_IN[interval], 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return int(moment.replace(year=year, month=month + 1, day=day).timestamp())


def period_around(time_s: int, anchor_s: int, recurring: Json) -> tuple[int, int]:
    """Each boundary is counted from the anchor, so the 31st comes back after February."""

    def boundary(number: int) -> int:
        return add_intervals(anchor_s, recurring["interval"], number * recurring["interval_count"])

    number = (time_s - anchor_s) // (boundary(1) - anchor_s)
    while boundary(number) > time_s:
        number -= 1
    while boundary(number + 1) <= time_s:
        number += 1
    return boundary(number), boundary(number + 1)


def prorated(amount: int, covered_s: int, period_s: int) -> int:
    return rounded(Fraction(amount * max(covered_s, 0), period_s))


def reductions(amounts: Sequence[int], coupon: Json) -> list[int]:
    """What a coupon takes off each amount. The parts add up to the whole, and none is more than its amount."""
    bases = [max(amount, 0) for amount in amounts]
    left = sum(bases)
    off = min(coupon["amount_off"] or rounded(left * Fraction(str(coupon["percent_off"])) / 100), left)
    parts = []
    for base in bases:
        parts.append(rounded(Fraction(off * base, left)) if base else 0)
        off, left = off - parts[-1], left - base
    return parts
