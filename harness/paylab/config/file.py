"""Loads `paylab.yaml`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from paylab.config import placeholders
from paylab.config.agent import Agent
from paylab.config.document import Document, nearest
from paylab.config.flows import saved_by
from paylab.config.known import Known, KnownFile
from paylab.config.model import FileModel, Mismatch, Name
from paylab.config.source import near_path
from paylab.config.state import ORDER_PARAMETERS, RULE_PLACEHOLDERS
from paylab.config.target import Target

REFERENCE_CONFIG = Path(__file__).parent.parent / "reference.yaml"

# A shorter text would be cut out of every word and number that has it.
_LEAST_SECRET_CHARACTERS = 4
# An app may have its own idea of these.
_MAY_BE_SAVED = frozenset(ORDER_PARAMETERS)


class ConfigFile(FileModel):
    targets: dict[Name, dict[str, Any]] = Field(min_length=1)
    scenarios: list[str] = Field(default_factory=list, description="Your own scenario files, or folders of them.")
    known: str | None = Field(None, description="The file of known findings. A missing file has none.")
    secrets: list[str] = Field(
        default_factory=list, description="Texts to keep out of the evidence, or the names of `env` entries."
    )


@dataclass(frozen=True)
class Config:
    path: Path
    targets: dict[str, Target]
    scenario_paths: list[Path]
    secrets: list[str]
    known_path: Path | None = None
    known: Sequence[Known] = ()

    @property
    def is_reference(self) -> bool:
        return self.path == REFERENCE_CONFIG


def load_config(path: Path) -> Config:
    return config_of(Document(path))


def config_of(document: Document) -> Config:
    path = document.path
    for place, text in placeholders.texts(document.data):
        if "\0" in text:
            raise document.error(place, "this text holds a NUL character, which no command or request can carry.")
    file = document.validate(ConfigFile, document.data)
    folder = path.parent.resolve()
    plain = {name: _target(document, name, data) for name, data in file.targets.items() if not _is_agent(data)}
    targets = {
        name: (plain.get(name) or _agent(document, name, data, plain)).place(name, folder)
        for name, data in file.targets.items()
    }
    known_path = path.parent / file.known if file.known else None
    if known_path and known_path.resolve() == path.resolve():
        raise document.error(("known",), "`known` names this very file. Give it one of its own, such as known.yaml.")
    known = _known(known_path, targets) if known_path and known_path.exists() else []
    for target in targets.values():
        target.known.extend(each for each in known if each.target == target.name)
    secrets = _secrets(document, file, targets.values())
    return Config(path, targets, _scenario_paths(document, file), secrets, known_path, known)


def _known(path: Path, targets: Collection[str]) -> list[Known]:
    document = Document(path, may_be_empty=True)
    entries = document.validate(KnownFile, document.data or {}).known
    for index, entry in enumerate(entries):
        if entry.target not in targets:
            message = (
                f"this entry is out of date: no target is named `{entry.target}`. {nearest(entry.target, targets)}"
            )
            document.warn(("known", index, "target"), message)
    return entries


def _scenario_paths(document: Document, file: ConfigFile) -> list[Path]:
    paths = [document.path.parent / each for each in file.scenarios]
    for index, path in enumerate(paths):
        if not path.exists():
            raise document.error(("scenarios", index), f"there is no file or folder `{path}`.{near_path(path)}")
    return paths


def _secrets(document: Document, file: ConfigFile, targets: Collection[Target]) -> list[str]:
    secrets: list[str] = []
    for index, entry in enumerate(file.secrets):
        texts = [env[entry] for target in targets if entry in (env := (target.agent or target).env)] or [entry]
        if any(0 < len(text) < _LEAST_SECRET_CHARACTERS for text in texts):
            message = (
                f"a secret needs {_LEAST_SECRET_CHARACTERS} characters or more, or masking it garbles the evidence."
            )
            raise document.error(("secrets", index), message)
        secrets += filter(None, texts)
    return secrets


def _target(document: Document, name: str, data: dict[str, Any]) -> Target:
    at = ("targets", name)
    target = document.validate(Target, data, at)
    for field, known in target.placeholders_by_field().items():
        for place, text in placeholders.texts(data.get(field), (field,)):
            if not _is_taken_as_typed(place):
                document.check_placeholders((*at, *place), text, known | _saved_before(target, place))
    for number, request in enumerate(target.checkout or []):
        for name in request.save.keys() & (target.start_placeholders | RULE_PLACEHOLDERS | {"now"}) - _MAY_BE_SAVED:
            message = f"paylab gives `{{{name}}}` a value of its own. Save this one under another name."
            raise document.error((*at, "checkout", number, "save", name), message)
    return target


def _is_agent(data: dict[str, Any]) -> bool:
    """Only an agent has `tool`, so one whose `kind` is missing or misspelt is told what it should be."""
    return data.get("kind") == "agent" or ("tool" in data and data.get("kind") not in ("mcp", "http", "app"))


def _agent(document: Document, name: str, data: dict[str, Any], tools: dict[str, Target]) -> Target:
    at = ("targets", name)
    for key in (key for key in data if key in Target.model_fields and key not in Agent.model_fields):
        raise document.error((*at, key), f"an agent has no `{key}`. That key belongs to the target that is its `tool`.")
    agent = document.validate(Agent, data, at)
    for field, known in agent.placeholders_by_field().items():
        for place, text in placeholders.texts(data.get(field), (field,)):
            document.check_placeholders((*at, *place), text, known)
    try:
        agent.check_wiring()
    except Mismatch as error:
        raise document.error((*at, *error.place), f"{error}.") from None
    callable_ = {name: tool for name, tool in tools.items() if tool.operations}
    if agent.tool not in callable_:
        message = f"`tool` must name a target of this file with `charge`, `refund` or `subscribe`, not `{agent.tool}`."
        raise document.error((*at, "tool"), f"{message} {nearest(agent.tool, callable_) if callable_ else ''}".strip())
    return callable_[agent.tool].behind(agent)


def _is_taken_as_typed(place: placeholders.Path) -> bool:
    """SQL, an outcome rule, a pattern and a glob may have braces of their own."""
    is_sql = place == ("settled",) or (place[0] == "state" and len(place) == 2)
    is_pattern = place[-1] == "pattern" and (place[-2:-1] == ("value",) or place[-3:-2] == ("save",))
    is_glob = place[0] == "effects" and place[-1] != "to"
    return is_sql or is_pattern or is_glob or "outcomes" in place[1:2]


def _saved_before(target: Target, place: placeholders.Path) -> set[str]:
    """By the earlier requests of the flow that this place is in."""
    flow, rest = getattr(target, str(place[0])), place[1:]
    if place[0] in ("actions", "jobs"):
        flow, rest = flow[rest[0]], rest[1:]
    elif place[0] not in ("checkout", "return_url"):
        return set()
    return saved_by(flow[: rest[0]]) if rest and isinstance(rest[0], int) else set()
