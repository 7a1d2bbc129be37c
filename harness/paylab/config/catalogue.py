"""Finds and loads scenario files, paylab's own and the user's, through one loader."""

import json
import unicodedata
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field

from paylab import limits
from paylab.config import placeholders
from paylab.config.document import Document
from paylab.config.model import Model, is_name_character
from paylab.config.scenario import Scenario
from paylab.config.stories import expand_story
from paylab.errors import InputError

BUILT_IN = Path(__file__).parent.parent / "scenarios"
# The scenarios with no fault, which a target must get through before those that build on them are run.
_BASELINES = ("baseline", "baseline-payment")
# Ends the name of a built-in scenario whose own name a user's scenario has.
BUILT_IN_SUFFIX = ".built-in"
# A user's scenario in this suite is opt-in too. A suite that is added later must not hide theirs of the same name.
_SHARED_OPT_IN_SUITE = "beyond"
_SUFFIXES = {".yaml", ".yml", ".json"}


class Suite(Model):
    about: str
    opt_in: bool = False
    targets: list[str] = Field(default_factory=list, description="The reference targets that it runs without -c.")


@dataclass(frozen=True)
class Entry:
    scenario: Scenario
    path: Path
    is_baseline: bool = False

    @property
    def built_in(self) -> bool:
        return self.path.is_relative_to(BUILT_IN)

    @property
    def opt_in(self) -> bool:
        suite = self.scenario.suite
        return suites()[suite].opt_in if self.built_in else suite == _SHARED_OPT_IN_SUITE


@cache
def suites() -> dict[str, Suite]:
    document = Document(BUILT_IN / "suites.yaml")
    return {name: document.validate(Suite, data, (name,)) for name, data in document.data.items()}


@cache
def built_in_entries() -> tuple[Entry, ...]:
    entries = (entry for name in suites() for entry in load_entries(BUILT_IN / name))
    return tuple(replace(entry, is_baseline=entry.scenario.name in _BASELINES) for entry in entries)


def load_catalogue(user_paths: Iterable[Path] = ()) -> list[Entry]:
    """A user's scenario keeps its name. A built-in one of the same name runs beside it, under a longer one."""
    own: dict[str, Entry] = {}
    for entry in (entry for path in user_paths for entry in load_entries(path)):
        if entry.path.resolve().is_relative_to(BUILT_IN.resolve()):
            continue
        first = own.setdefault(entry.scenario.name, entry)
        if not first.path.samefile(entry.path):
            raise InputError(
                f"{entry.path}: the name `{entry.scenario.name}` is taken by {first.path}. Choose another."
            )
    return [*(_renamed(entry, own) for entry in built_in_entries()), *own.values()]


def _renamed(entry: Entry, taken: Container[str]) -> Entry:
    if (name := entry.scenario.name) not in taken:
        return entry
    while name in taken:
        name += BUILT_IN_SUFFIX
    return replace(entry, scenario=entry.scenario.model_copy(update={"name": name}))


def load_scenarios(path: Path) -> list[Scenario]:
    """One scenario, or one for each entry of the file's `each` and for each pattern that it `meets`."""
    document = Document(path)
    if not isinstance(document.data, dict):
        raise document.error((), "a scenario is a mapping with `steps`.")
    data = {"name": _name_of(path), **document.data}
    family, meets, scenarios = str(data["name"]), data.pop("meets", None), []
    for variant in _variants(document, data):
        for index, each in enumerate([variant] if meets is None else expand_story(document, variant, meets)):
            scenarios.append(
                document.validate(Scenario, each).in_family(family, is_story=meets is not None and not index)
            )
    for scenario in scenarios:
        for place, fault in scenario.placed_faults:
            for setting in fault.unused_settings:
                document.warn((*place, setting), f"{fault.no_such_setting(setting)}, so it is ignored. Remove it.")
    return scenarios


def _name_of(path: Path) -> str:
    stem = unicodedata.normalize("NFC", path.stem)
    return "".join(filter(is_name_character, stem)).strip("-_. ") or "unnamed"


def _variants(document: Document, data: dict[str, Any]) -> Iterator[dict[str, Any]]:
    each = data.pop("each", None)
    if each is not None and not (isinstance(each, dict) and each):
        raise document.error(("each",), "`each` maps a name to a value, such as {small: 100, large: 90000}.")
    body = {field: data[field] for field in ("faults", "steps") if field in data}
    values = {
        label: (value if isinstance(value, dict) else {}) | {"each": value} for label, value in (each or {}).items()
    }
    known = set.intersection(*map(set, values.values())) if values else set()
    uses = 0
    for place, text in placeholders.texts(body):
        document.check_placeholders(place, text, known)
        uses += sum(text.count(f"{{{name}}}") for name in placeholders.names(text))
    if each and len(each) > limits.VARIANTS:
        raise document.error(("each",), f"`each` has {len(each):,} entries, over the limit of {limits.VARIANTS}.")
    if each and uses * len(json.dumps(each)) + len(each) * len(json.dumps(body)) > limits.FILE_BYTES:
        raise document.error(("each",), f"`each` expands the file past the limit of {limits.FILE_BYTES:,} characters.")
    for label, filling in (values or {"": {}}).items():
        named = {"name": f"{data['name']}-{label}"} if label else {}
        yield data | placeholders.fill(body, filling) | named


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
