"""Loads `paylab.yaml`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from paylab.inputs import placeholders
from paylab.inputs.document import Document, nearest
from paylab.inputs.model import Model, Name
from paylab.inputs.placeholders import Path as ValuePath
from paylab.inputs.targets import BaseTarget, ToolTarget

REFERENCE_CONFIG = Path(__file__).parent.parent / "reference.yaml"

TARGET_MODELS: dict[str, type[BaseTarget]] = {"mcp": ToolTarget, "http": ToolTarget}

_LIVE_KEY = re.compile(r"(?<![A-Za-z0-9])[srp]k_(live|prod)_\w")
_TEXT_FIELDS = {"command", "builtin", "setup", "env", "headers", "metadata"}


class ConfigFile(Model):
    targets: dict[Name, dict[str, Any]] = Field(min_length=1)
    scenarios: list[str] = Field(default_factory=list, description="Your own scenario files, or folders of them.")
    secrets: list[Annotated[str, Field(min_length=4)]] = Field(
        default_factory=list, description="Texts to keep out of the evidence, or the names of `env` entries."
    )


@dataclass(frozen=True)
class Config:
    path: Path
    targets: dict[str, BaseTarget]
    scenario_paths: list[Path]
    secrets: list[str]

    @property
    def is_reference(self) -> bool:
        return self.path == REFERENCE_CONFIG


def load_config(path: Path) -> Config:
    document = Document(path, _keeps_text)
    for place, text in placeholders.texts(document.data):
        if _LIVE_KEY.search(text):
            raise document.error(place, "this looks like a live API key. paylab needs none: use `{provider_key}`.")
    file = document.validate(ConfigFile, document.data)
    folder = path.parent.resolve()
    targets = {name: _target(document, name, data).place(name, folder) for name, data in file.targets.items()}
    named = [target.env[name] for target in targets.values() for name in file.secrets if target.env.get(name)]
    literal = [secret for secret in file.secrets if not any(secret in target.env for target in targets.values())]
    return Config(path, targets, [path.parent / each for each in file.scenarios], named + literal)


def _keeps_text(place: ValuePath) -> bool:
    match place:
        case ("targets", _, field, _):
            return field in _TEXT_FIELDS
        case ("targets", _, _, "headers", _) | ("targets", _, "outcomes", _, "text") | ("secrets", _):
            return True
        case ("targets", _, _, "outcomes", _, "text"):
            return True
    return False


def _target(document: Document, name: str, data: dict[str, Any]) -> BaseTarget:
    at = ("targets", name)
    kind = data.get("kind")
    if kind is None:
        # A misspelt `kind` is then reported as the unknown key that it is.
        kind = "app" if "webhook" in data else "mcp"
    if not isinstance(kind, str) or kind not in TARGET_MODELS:
        raise document.error((*at, "kind"), f"`kind` cannot be `{kind}`. {nearest(str(kind), TARGET_MODELS)}")
    target = document.validate(TARGET_MODELS[kind], data, at)
    for field, known in target.placeholders_by_field().items():
        for place, text in placeholders.texts(data.get(field), (*at, field)):
            if "outcomes" not in place[3:4] and (unknown := sorted(placeholders.names(text) - known)):
                hint = nearest(f"{{{unknown[0]}}}", (f"{{{each}}}" for each in known))
                raise document.error(place, f"unknown placeholder `{{{unknown[0]}}}` in `{field}`. {hint}")
    return target
