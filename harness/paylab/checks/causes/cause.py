"""A likely cause, and those that fit a case."""

from typing import NamedTuple

CURRENT_STATE = "Derive the state from all that is known, or fetch the current object. `created` cannot order events."


class Cause(NamedTuple):
    likely: str
    # Causes with the same fix are reported as one problem.
    fix: str


def those_that_fit(tests: dict[str, bool], *otherwise: str) -> list[str]:
    """The most particular first."""
    return [*(cause for cause, fits in tests.items() if fits), *otherwise]
