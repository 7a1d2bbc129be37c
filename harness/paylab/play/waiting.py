"""Waiting on a condition that no event announces."""

import time
from collections.abc import Iterator

_FIRST_PAUSE_S = 0.004
_USUAL_PAUSE_S = 0.05
# A long wait means a busy machine, where eager polling takes the CPU from the very thing that is awaited.
_SHARE_OF_THE_WAIT = 0.03
_LONGEST_PAUSE_S = 0.5


def polls(timeout_s: float) -> Iterator[None]:
    """Yield at once, then ever less often, until the time is up. A loop's `else` is its timeout."""
    began, pause_s = time.monotonic(), _FIRST_PAUSE_S
    yield
    while (waited_s := time.monotonic() - began) < timeout_s:
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.3, max(_USUAL_PAUSE_S, waited_s * _SHARE_OF_THE_WAIT), _LONGEST_PAUSE_S)
        yield
