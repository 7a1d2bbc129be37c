"""What a set of product rules can reveal."""

import re
from typing import Any

from paylab.trace.timeline import as_number, options

NO_COUNTING_FIELD = "No declared field could reveal a double credit. Add a sum or a count that a payment raises."
_MONEY = re.compile(r"\{(?:amount|paid|net|periods)(?:_decimal)?\}")


def counts_something(expected: Any) -> bool:
    """Whether it is one amount or count other than zero, which applying a payment twice would overshoot."""
    first, *others = options(expected)
    is_count = not isinstance(first, bool) and bool(as_number(first))
    return not others and (is_count or _MONEY.search(str(first)) is not None)
