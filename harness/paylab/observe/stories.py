"""The stories that are played on an observed app."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from paylab.config.document import Document
from paylab.config.scenario import Scenario

Way = Literal["plain", "other", "disordered"]


class Story(NamedTuple):
    way: Way
    scenario: Scenario


@cache
def stories() -> list[Story]:
    """The first is one plain purchase."""
    document = Document(Path(__file__).with_name("stories.yaml"))
    return [
        Story(way, document.validate(Scenario, {"name": name, "steps": list(_steps(steps, way))}, (way, name)))
        for way, named in document.data.items()
        for name, steps in named.items()
    ]


def _steps(written: list[Any], way: Way) -> Iterator[Any]:
    for step in written:
        yield from [step] if way == "disordered" else [step, "deliver"]
