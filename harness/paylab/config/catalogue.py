"""Finds and loads scenario files, paylab's own and the user's, through one loader."""

import json
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from paylab import limits
from paylab.config import placeholders
from paylab.config.app_scenario import AppScenario
from paylab.config.document import Document, nearest
from paylab.config.model import Model, is_name_character
from paylab.config.scenario import Scenario
from paylab.config.tool_scenario import ToolScenario
from paylab.errors import InputError

BUILT_IN = Path(__file__).parent.parent / "scenarios"
SCENARIO_MODELS: dict[str, type[Scenario]] = {"tool": ToolScenario, "app": AppScenario}
DEFAULT_KIND = "tool"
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
    document = Document(path)
    if not isinstance(document.data, dict):
        raise document.error((), "a scenario is a mapping with `steps`.")
    data = {"name": _name_of(path), **document.data}
    kind = data.get("kind", DEFAULT_KIND)
    if not isinstance(kind, str) or kind not in SCENARIO_MODELS:
        raise document.error(("kind",), f"`kind` cannot be `{kind}`. {nearest(str(kind), SCENARIO_MODELS)}")
    variants = list(_variants(document, data))
    try:
        return [document.validate(SCENARIO_MODELS[kind], variant) for variant in variants]
    except InputError:
        for other in SCENARIO_MODELS.keys() - {kind}:
            with suppress(ValidationError):
                SCENARIO_MODELS[other].model_validate(variants[0] | {"kind": other})
                raise document.error(("kind",), f"these steps are for another kind. Write `kind: {other}`.") from None
        raise


def _name_of(path: Path) -> str:
    stem = unicodedata.normalize("NFC", path.stem)
    return "".join(filter(is_name_character, stem)).strip("-_. ") or "unnamed"


def _variants(document: Document, data: dict[str, Any]) -> Iterator[dict[str, Any]]:
    each = data.pop("each", None)
    if each is not None and not (isinstance(each, dict) and each):
        raise document.error(("each",), "`each` maps a name to a value, such as {small: 100, large: 90000}.")
    body = {field: data[field] for field in ("faults", "steps") if field in data}
    uses = 0
    for place, text in placeholders.texts(body):
        document.check_placeholders(place, text, ["each"] if each else [])
        uses += text.count("{each}")
    if each and len(each) > limits.VARIANTS:
        raise document.error(("each",), f"`each` has {len(each):,} entries, over the limit of {limits.VARIANTS}.")
    if each and uses * len(json.dumps(each)) + len(each) * len(json.dumps(body)) > limits.FILE_BYTES:
        raise document.error(("each",), f"`each` expands the file past the limit of {limits.FILE_BYTES:,} characters.")
    for label, value in (each or {"": None}).items():
        named = {"name": f"{data['name']}-{label}"} if label else {}
        yield data | placeholders.fill(body, {"each": value}) | named


def load_entries(path: Path) -> list[Entry]:
    return [Entry(scenario, file) for file in _files_in(path) for scenario in load_scenarios(file)]


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Editors and macOS leave hidden files with the same suffix.
    files = [each for each in path.iterdir() if each.suffix.lower() in _SUFFIXES and not each.name.startswith(".")]
    if not files:
        raise InputError(f"{path}: the folder has no scenario in it. Their names end in .yaml, .yml or .json.")
    return sorted(files)
