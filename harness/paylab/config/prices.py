"""A target's `prices`, which exist at the provider before it starts."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from paylab.config.model import LOWER_CASED, Currency, MinorUnits, Model
from paylab.config.typo_hints import shortened

MOST_PRICES = 50


def _price_id(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,200}", text):
        raise ValueError(
            f"the price `{shortened(text)}` needs an id of letters, digits, `_` and `-`, such as price_basic"
        )
    return text


PriceId = Annotated[str, AfterValidator(_price_id)]
Interval = Annotated[Literal["day", "week", "month", "year"], LOWER_CASED]


class Price(Model):
    amount: MinorUnits
    currency: Currency | None = Field(None, description="By default the target's `currency`.")
    interval: Interval | None = Field(None, description="Without it, the price is paid once.")
