"""Finds and loads scenario files, paylab's own and the user's, through one loader."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field

from paylab.errors import InputError
from paylab.inputs import placeholders
from paylab.inputs.document import Document, nearest
from paylab.inputs.model import Model
from paylab.inputs.placeholders import Path as ValuePath
from paylab.inputs.scenario import Scenario
from paylab.inputs.tool_scenario import ToolScenario

BUILT_IN = Path(__file__).parent.parent / "scenarios"
SCENARIO_MODELS: dict[str, type[Scenario]] = {"tool": ToolScenario}
_SUFFIXES = {".yaml", ".yml", ".json"}


class Suite(Model):
    about: str
    opt_in: bool = False
    targets: list[str] = Field(default_factory=list, description="The reference targets that it runs without -c.")


@dataclass(frozen=True)
class Entry:
    scenario: Scenario
    path: Path

    @property
    def built_in(self) -> bool:
        return self.path.is_relative_to(BUILT_IN)


@cache
def suites() -> dict[str, Suite]:
    document = Document(BUILT_IN / "suites.yaml")
    return {name: document.validate(Suite, data, (name,)) for name, data in document.data.items()}


@cache
def built_in_entries() -> tuple[Entry, ...]:
    return tuple(entry for name in suites() for entry in load_entries(BUILT_IN / name))


def load_catalogue(user_paths: Iterable[Path] = ()) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for entry in (*built_in_entries(), *(entry for path in user_paths for entry in load_entries(path))):
        first = entries.setdefault(entry.scenario.name, entry)
        if first is not entry and not first.path.samefile(entry.path):
            owner = "a built-in scenario" if first.built_in else str(first.path)
            raise InputError(f"{entry.path}: the name `{entry.scenario.name}` is taken by {owner}. Choose another.")
    return list(entries.values())


def load_scenarios(path: Path) -> list[Scenario]:
    """One scenario, or one for each entry of the file's `each`."""
    document = Document(path, _keeps_text)
    if not isinstance(document.data, dict):
        raise document.error((), "a scenario is a mapping with `steps`.")
    data = {"name": path.stem, **document.data}
    kind = data.get("kind", "tool")
    if not isinstance(kind, str) or kind not in SCENARIO_MODELS:
        raise document.error(("kind",), f"`kind` cannot be `{kind}`. {nearest(str(kind), SCENARIO_MODELS)}")
    return [document.validate(SCENARIO_MODELS[kind], variant) for variant in _variants(document, data)]


def _keeps_text(place: ValuePath) -> bool:
    return bool(place) and place[-1] in ("name", "asks", "key", "intent")


def _variants(document: Document, data: dict[str, Any]) -> Iterator[dict[str, Any]]:
    each = data.pop("each", None)
    known = {"each"} if each else set()
    for place, text in placeholders.texts(data.get("steps"), ("steps",)):
        if unknown := sorted(placeholders.names(text) - known):
            hint = "Did you mean `{each}`?" if each else f"Write `{{{{{unknown[0]}}}}}` to mean that text."
            raise document.error(place, f"unknown placeholder `{{{unknown[0]}}}`. {hint}")
    if each is not None and not (isinstance(each, dict) and each):
        raise document.error(("each",), "`each` maps a name to a value, such as {small: 100, large: 90000}.")
    for label, value in (each or {"": None}).items():
        variant = {**data, "steps": placeholders.fill(data["steps"], {"each": value})} if "steps" in data else data
        if label:
            variant = {**variant, "name": f"{data['name']}-{label}"}
        yield variant


def load_entries(path: Path) -> list[Entry]:
    files = sorted(each for each in path.iterdir() if each.suffix in _SUFFIXES) if path.is_dir() else [path]
    return [Entry(scenario, file) for file in files for scenario in load_scenarios(file)]
