"""Waiting on a condition that no event announces."""

import time
from collections.abc import Iterator

_FIRST_PAUSE_S = 0.004
_LONGEST_PAUSE_S = 0.05


def polls(timeout_s: float) -> Iterator[None]:
    """Yield at once, then ever less often, until the time is up. A loop's `else` is its timeout."""
    deadline, pause_s = time.monotonic() + timeout_s, _FIRST_PAUSE_S
    yield
    while time.monotonic() < deadline:
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.3, _LONGEST_PAUSE_S)
        yield
