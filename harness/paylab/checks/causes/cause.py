"""A likely cause, and how one is picked."""

from typing import NamedTuple


class Cause(NamedTuple):
    likely: str
    fix: str


def first_that_applies(tests: dict[str, bool], otherwise: str) -> str:
    return next((cause for cause, applies in tests.items() if applies), otherwise)
