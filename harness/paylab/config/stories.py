"""A file with `meets` is a story: changes to an order, with no delivery. Each pattern makes a scenario of it."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import Field

from paylab.config import placeholders
from paylab.config.document import Document, nearest
from paylab.config.model import Model
from paylab.config.order_steps import numbered_changes
from paylab.config.scenario import Scenario
from paylab.trace.vocabulary import Sale

PATTERNS = Path(__file__).parent.parent / "scenarios" / "patterns.yaml"
Json = dict[str, Any]


class Pattern(Model):
    asks: str
    after: list[str] = Field(default_factory=list, description="If any, what the change before the last must be.")
    sells: list[Sale] = Field([*get_args(Sale)], description="What an order must be bought with.")
    values: Json = Field(default_factory=dict, description="For placeholders of its own.")
    steps: list[Any] = Field(description="A placeholder that stands for several steps is replaced by them all.")


@cache
def pattern_groups() -> dict[str, dict[str, Pattern]]:
    document = Document(PATTERNS)
    return {
        group: {name: document.validate(Pattern, data, (group, name)) for name, data in patterns.items()}
        for group, patterns in document.data.items()
    }


def expand_story(document: Document, data: Json, meets: Any) -> Iterator[Json]:
    """First the plain scenario, in which each change's events come once and in order."""
    story = document.validate(Scenario, data)
    for index, step in enumerate(story.steps):
        if not step.about or step.forge or step.visit:
            raise document.error(
                ("steps", index), f"with `meets`, each step changes an order, and `{step.verb}` does not."
            )
    if story.steps[-1].open:
        raise document.error(
            ("steps", len(story.steps) - 1), "with `meets`, the last step is a change, and not `open`."
        )
    values = _values(story, data["steps"])
    yield data | {"steps": _delivered(data["steps"])}
    for name, pattern in _chosen(document, meets).items():
        # One about two changes has nothing to work on in a story of one.
        is_filled = placeholders.names(pattern.steps) <= {*values, *pattern.values}
        sells = [sale for sale in pattern.sells if sale in story.sales]
        if is_filled and sells and (not pattern.after or story.steps[-2].change in pattern.after):
            filled = placeholders.fill(pattern.steps, values | pattern.values)
            yield data | {
                "name": f"{story.name}-{name}",
                "asks": f"{story.asks} {pattern.asks}".strip(),
                **({} if story.sales == {*sells} else {"sells": sells}),
                "steps": [step for each in filled for step in (each if isinstance(each, list) else [each])],
            }


def _chosen(document: Document, meets: Any) -> dict[str, Pattern]:
    groups = pattern_groups()
    names = list(groups) if meets == "all" else meets if isinstance(meets, list) else [meets]
    for name in names:
        if not isinstance(name, str) or name not in groups:
            raise document.error(("meets",), f"`meets` cannot name `{name}`. {nearest(str(name), [*groups, 'all'])}")
    return {name: pattern for group in names for name, pattern in groups[group].items()}


def _values(story: Scenario, typed: list[Any]) -> Json:
    last, changes = story.steps[-1], numbered_changes(story.steps)
    assert last.about is not None
    values = {
        "before": _delivered(typed[:-1]),
        "last": typed[-1],
        "last_change": changes[-1],
        "forgeries": [
            {
                "forge": {
                    "of": last.change,
                    "signing": signing,
                    **last.about.model_dump(include={"order", "checkout"}, exclude_unset=True),
                }
            }
            for signing in ("wrong-secret", "missing-signature")
        ],
    }
    if len(typed) > 1 and not story.steps[-2].open:
        values |= {"earlier": _delivered(typed[:-2]), "previous": typed[-2], "previous_change": changes[-2]}
    return values


def _delivered(changes: list[Any]) -> list[Any]:
    return [step for change in changes for step in (change, "deliver")]
