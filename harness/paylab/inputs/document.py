"""Reads a YAML or JSON file into plain values, and remembers each value's line for error messages."""

import difflib
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from paylab import limits
from paylab.errors import InputError
from paylab.inputs.placeholders import Path as ValuePath

M = TypeVar("M", bound=BaseModel)

# YAML 1.2's core types. PyYAML's own are 1.1's, which read `no` as false, `010` as eight and `1:30` as ninety.
_PLAIN_SCALARS: tuple[tuple[re.Pattern[str], Callable[[str], Any]], ...] = (
    (re.compile(r"~|null|Null|NULL|"), lambda _: None),
    (re.compile(r"true|True|TRUE|false|False|FALSE"), lambda text: text.lower() == "true"),
    (re.compile(r"[-+]?(0|[1-9][0-9]{0,99})"), int),
    (re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,2})?"), float),
)


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a word that is not one of the choices."""
    choices = sorted(choices)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"Choose from: {', '.join(choices)}."


class Document:
    """`keeps_text` names the places where `8080` or `10.00` is meant as text, exactly as typed."""

    def __init__(self, path: Path, keeps_text: Callable[[ValuePath], bool] = lambda _: False) -> None:
        self.path = path
        self._keeps_text = keeps_text
        self._lines: dict[ValuePath, int] = {}
        self._nodes = 0
        text = self._read()
        try:
            self._check_size(text)
            root = yaml.compose(text, yaml.CSafeLoader)
        except yaml.MarkedYAMLError as error:
            line = (error.problem_mark.line + 1) if error.problem_mark else 1
            raise self._error_at(line, f"this is not valid YAML or JSON: {error.problem}") from error
        except yaml.YAMLError as error:
            raise InputError(f"{path}: this is not valid YAML or JSON: {error}") from error
        if root is None:
            raise InputError(f"{path}: the file is empty.")
        self.data = self._value(root, ())

    def error(self, place: ValuePath, message: str) -> InputError:
        while place and place not in self._lines:
            place = place[:-1]
        return self._error_at(self._lines.get(place, 1), message)

    def validate(self, model: type[M], data: Any, at: ValuePath = ()) -> M:
        try:
            return model.model_validate(data)
        except ValidationError as invalid:
            # A misspelt key also leaves the real one missing. The misspelling is the cause.
            problem = min(invalid.errors(), key=lambda each: (each["type"] != "extra_forbidden", -len(each["loc"])))
            place = self._place(at, problem["loc"])
            raise self.error(place, _explain(model, problem, place)) from invalid

    def _place(self, at: ValuePath, location: ValuePath) -> ValuePath:
        """pydantic's location, less the names that it gives to union members and normalised forms."""
        for part in location:
            if (*at, part) in self._lines:
                at = (*at, part)
        return at

    def _error_at(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {message}")

    def _read(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                content = file.read(limits.FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}.") from error
        if len(content) > limits.FILE_BYTES:
            raise InputError(f"{self.path}: the file is over the limit of {limits.FILE_BYTES:,} bytes.")
        return content

    def _check_size(self, text: bytes) -> None:
        """On the flat event stream, because composing a deep file would overflow the C stack."""
        depth = aliases = 0
        for event in yaml.parse(text, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            line = event.start_mark.line + 1 if event.start_mark else 1
            if depth > limits.NESTING_DEPTH:
                raise self._error_at(line, f"nesting is over the limit of {limits.NESTING_DEPTH} levels.")
            if aliases > limits.YAML_ALIASES:
                raise self._error_at(line, f"the file is over the limit of {limits.YAML_ALIASES} aliases.")

    def _value(self, node: yaml.Node, place: ValuePath, depth: int = 0) -> Any:
        line = self._lines.setdefault(place, node.start_mark.line + 1)
        self._nodes += 1
        if self._nodes > limits.YAML_NODES or depth > limits.NESTING_DEPTH:
            raise self._error_at(
                line, f"aliases expand past the limit of {limits.YAML_NODES:,} values or {limits.NESTING_DEPTH} levels."
            )
        if not node.tag.startswith("tag:yaml.org,2002:"):
            raise self._error_at(line, f"the tag {node.tag} is not supported. Put the value in quotes.")
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, index), depth + 1) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return _bare_placeholder(node) or self._mapping(node, place, depth)
        assert isinstance(node, yaml.ScalarNode)
        if not node.style and not self._keeps_text(place):
            for pattern, convert in _PLAIN_SCALARS:
                if pattern.fullmatch(node.value):
                    return convert(node.value)
        return node.value

    def _mapping(self, node: yaml.MappingNode, place: ValuePath, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise self._error_at(line, "a key must be text. Put a value that starts with `{` in quotes.")
            if key.tag.endswith(":merge"):
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    inherited = self._value(source, place, depth + 1)
                    if not isinstance(inherited, dict):
                        raise self._error_at(line, "`<<` merges only mappings.")
                    merged = inherited | merged
                continue
            if key.value in own:
                first = self._lines[*place, key.value]
                raise self._error_at(line, f"the key `{key.value}` is repeated; it is also on line {first}. Keep one.")
            self._lines[*place, key.value] = line
            own[key.value] = self._value(value, (*place, key.value), depth + 1)
        return merged | own


def _bare_placeholder(node: yaml.MappingNode) -> str | None:
    """YAML reads an unquoted `{amount}` as a mapping with no value, which nobody means."""
    if node.flow_style and len(node.value) == 1:
        key, value = node.value[0]
        if isinstance(key.value, str) and value.value == "" and not value.style:
            return f"{{{key.value}}}"
    return None


def _explain(model: type[BaseModel], problem: ErrorDetails, place: ValuePath) -> str:
    name = next((f"`{part}`" for part in reversed(place) if isinstance(part, str)), "the file")
    given = problem["input"]
    match problem["type"]:
        case "extra_forbidden":
            key = str(problem["loc"][-1])
            return f"unknown key `{key}`. {nearest(key, _keys_at(model, problem['loc'][:-1]))}"
        case "missing":
            return f"{name} lacks the key `{problem['loc'][-1]}`."
        case "literal_error":
            expected = re.findall(r"'([^']*)'|(\d+)", problem["ctx"]["expected"])
            return f"{name} cannot be `{given}`. {nearest(str(given), (text or number for text, number in expected))}"
        case "value_error":
            return f"{problem['ctx']['error']}."
        case "model_type" | "dict_type":
            return f"{name} should be a mapping of keys to values, not {_describe(given)}."
        case "list_type":
            return f"{name} should be a list, such as [a, b], not {_describe(given)}."
    return f"{name}: {problem['msg'][0].lower()}{problem['msg'][1:]}, not {_describe(given)}."


def _describe(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"{'a list' if isinstance(value, list) else 'a mapping'} of {len(value)}"
    return "nothing" if value is None else f"`{str(value)[:60]}`"


def _keys_at(model: type[BaseModel], location: ValuePath) -> set[str]:
    models = [model]
    for part in location:
        fields = [field for each in models for name, field in each.model_fields.items() if part in (name, field.alias)]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return {field.alias or name for each in models for name, field in each.model_fields.items()}


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]
