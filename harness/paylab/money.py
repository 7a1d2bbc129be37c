"""Integer minor units, spelt for people and for targets that take decimal text."""

from decimal import Decimal
from typing import Any

# As Stripe writes amounts. ISK and UGX have no fractions, but there they keep two decimals.
_ZERO_DECIMAL = "bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf"
_THREE_DECIMAL = "bhd jod kwd omr tnd"
_DECIMALS = dict.fromkeys(_ZERO_DECIMAL.split(), 0) | dict.fromkeys(_THREE_DECIMAL.split(), 3)


def is_number(amount: Any) -> bool:
    return isinstance(amount, int | float) and not isinstance(amount, bool)


def decimal_text(amount: int | float, currency: str) -> str:
    return f"{Decimal(str(amount)).scaleb(-_DECIMALS.get(currency, 2)):f}"


def spell(amount: Any, currency: str | None) -> str:
    """`USD 10.00`. An amount that the target chose, or a malformed one, is described instead."""
    if amount is None:
        return "the target's own price"
    if not is_number(amount):
        return f"the amount {amount!r}"
    return f"{currency.upper()} {decimal_text(amount, currency)}" if currency else f"{amount} minor units"
