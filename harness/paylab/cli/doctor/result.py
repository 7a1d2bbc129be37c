"""What one check found."""

from typing import Literal, NamedTuple


class Result(NamedTuple):
    # With `warning` a runtime still works, and with `lacking` it does not.
    state: Literal["ok", "warning", "lacking"]
    found: str
    remedy: str = ""
