"""A likely cause, and those that fit a case."""

from typing import NamedTuple


class Cause(NamedTuple):
    likely: str
    fix: str


def those_that_fit(tests: dict[str, bool], *otherwise: str) -> list[str]:
    """The most particular first."""
    return [*(cause for cause, fits in tests.items() if fits), *otherwise]
