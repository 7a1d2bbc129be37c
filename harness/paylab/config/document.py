"""Checks a user's file against a model, and says what is wrong by file, line, cause and nearest valid choice."""

import copy
import difflib
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from paylab.config import placeholders
from paylab.config.model import Mismatch
from paylab.config.placeholders import Path as ValuePath
from paylab.config.placeholders import as_text
from paylab.config.source import Source
from paylab.config.typo_hints import shortened
from paylab.errors import InputError, InputWarning

M = TypeVar("M", bound=BaseModel)

_LEAST_PART_CHARACTERS = 3
_SHOULD_BE = {
    "model_type": "a mapping of keys to values",
    "dict_type": "a mapping of keys to values",
    "string_type": "text",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_from_float": "a whole number",
    "int_parsing": "a whole number, with no unit",
    "float_type": "a number",
    "float_parsing": "a number, with no unit",
}


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a word that is not one of the choices."""
    by_core = {_core(choice): choice for choice in sorted(choices)}
    typed = _core(shortened(word))
    close = difflib.get_close_matches(typed, by_core, n=1) or [
        core
        for core in by_core
        if min(len(core), len(typed)) >= _LEAST_PART_CHARACTERS and (core in typed or typed in core)
    ]
    return f"Did you mean `{by_core[close[0]]}`?" if close else f"Choose from: {', '.join(by_core.values())}."


class Document:
    """Where a model wants text, `8080`, `10.00` and `true` are that text, exactly as typed."""

    def __init__(self, path: Path, *, may_be_empty: bool = False) -> None:
        self.path = path
        self._source = Source(path, may_be_empty=may_be_empty)
        self.data: Any = self._source.data

    def error(self, place: ValuePath, message: str) -> InputError:
        while place not in self._source.lines:
            place = place[:-1]
        return self._source.error_at(self._source.lines[place], message)

    def warn(self, place: ValuePath, message: str) -> None:
        warnings.warn(str(self.error(place, message)), InputWarning, stacklevel=1)

    def validate(self, model: type[M], data: Any, at: ValuePath = ()) -> M:
        """`data` is what the file holds at `at`."""
        try:
            return model.model_validate(data)
        except ValidationError as invalid:
            problems = invalid.errors()
        if meant_as_text := [each for each in problems if _is_untyped_text(each)]:
            retyped = copy.deepcopy(data)
            if sum(self._retype(retyped, at, each) for each in meant_as_text):
                return self.validate(model, retyped, at)
        problem = min(problems, key=_rank)
        place = (*at, *_steps_in(data, problem["loc"]))
        if isinstance(cause := problem.get("ctx", {}).get("error"), Mismatch):
            place += cause.place
        raise self.error(place, _explain(model, problem, place, self._source.spellings.get(place)))

    def check_placeholders(self, place: ValuePath, text: str, known: Collection[str]) -> None:
        if unknown := sorted(placeholders.names(text).difference(known)):
            name = shortened(unknown[0])
            hint = nearest(name, (f"{{{each}}}" for each in known)) if known else ""
            literal = "" if hint.startswith("Did") else f" Write `{{{{{name}}}}}` to mean that text."
            raise self.error(place, f"unknown placeholder `{{{name}}}`. {hint}".rstrip() + literal)
        if miswritten := placeholders.miswritten(text, known):
            typed, name = miswritten
            raise self.error(place, f"`{shortened(typed)}` would not be filled in. Did you mean `{{{name}}}`?")

    def _retype(self, data: Any, at: ValuePath, problem: ErrorDetails) -> bool:
        steps = _steps_in(data, problem["loc"])
        if not steps:
            return False
        for step in steps[:-1]:
            data = data[step]
        value = data[steps[-1]]
        if isinstance(value, str | list | dict):
            return False
        unset = value is None and isinstance(data, dict)
        data[steps[-1]] = "" if unset else self._source.spellings.get((*at, *steps), as_text(value))
        return True


def validate_settings(model: type[M], settings: dict[str, Any]) -> M:
    """For settings that come from no file."""
    try:
        return model.model_validate(settings)
    except ValidationError as invalid:
        problem = min(invalid.errors(), key=_rank)
        raise InputError(_explain(model, problem, _steps_in(settings, problem["loc"]), None)) from None


def _core(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().strip("{} ")


def _is_untyped_text(problem: ErrorDetails) -> bool:
    return problem["type"] == "string_type" and not isinstance(problem["input"], list | dict)


def _rank(problem: ErrorDetails) -> tuple[bool, bool, int]:
    """A misspelt key also leaves the real one missing, and a value fails every member of a union but for one cause."""
    other_member = problem["type"].endswith("_type") or (
        problem["type"] == "literal_error" and not isinstance(problem["input"], str)
    )
    return problem["type"] != "extra_forbidden", other_member, -len(problem["loc"])


def _steps_in(data: Any, location: ValuePath) -> ValuePath:
    """pydantic's location, less the names that it gives to union members and normalised forms."""
    steps: list[str | int] = []
    for part in location:
        if part in (data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()):
            data = data[part]
            steps.append(part)
    return tuple(steps)


def _explain(model: type[BaseModel], problem: ErrorDetails, place: ValuePath, spelling: str | None) -> str:
    name = next((f"`{shortened(part)}`" for part in reversed(place) if isinstance(part, str)), "the file")
    name = f"item {place[-1] + 1} of {name}" if place and isinstance(place[-1], int) else name
    given, context = problem["input"], problem.get("ctx", {})
    shown = f"`{spelling}`" if spelling and not isinstance(given, str | list | dict) else _describe(given)
    match problem["type"]:
        case "extra_forbidden":
            key = str(problem["loc"][-1])
            return f"unknown key `{shortened(key)}`. {_place_for(key, _models_at(model, problem['loc'][:-1]))}"
        case "missing":
            return f"{name} lacks the key `{problem['loc'][-1]}`."
        case "literal_error":
            choices = [text or number for text, number in re.findall(r"'([^']*)'|(\d+)", context["expected"])]
            if isinstance(given, str) and given.isdecimal() and given in choices:
                return f"{name} should be the number {given}, with no quotes."
            hint = nearest(given if isinstance(given, str) else "", choices)
            return f"{name} cannot be {shown}. {hint}"
        case "value_error":
            message = str(context["error"])
            return message if message.endswith((".", "?")) else f"{message}."
        case "list_type":
            example = shortened(given) if isinstance(given, str) else "a, b"
            return f"{name} should be a list, such as [{example}], not {shown}."
        case "too_long":
            return f"{name} has {len(given):,} entries, which is over the limit of {context['max_length']:,}."
        case "too_short" | "string_too_short" if context["min_length"] == 1:
            return f"{name} cannot be empty."
        case "string_pattern_mismatch" if context["pattern"] == "^/":
            return f"{name} should be a path that starts with `/`, with no host, not {shown}."
        case kind if kind in _SHOULD_BE:
            return f"{name} should be {_SHOULD_BE[kind]}, not {shown}."
    return f"{name} {problem['msg'].partition(' ')[2]}, not {shown}."


def _describe(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    return "empty" if value is None or value == "" else f"`{shortened(as_text(value))}`"


def _place_for(key: str, models: list[type[BaseModel]]) -> str:
    """A key that is spelt right for a level further in was not indented enough."""
    homes = [f"`{name}`" for name, inner in _fields(models).items() if key in _fields(inner)]
    return f"It belongs under {' or '.join(homes)}: indent it." if homes else nearest(key, _fields(models))


def _fields(models: list[type[BaseModel]]) -> dict[str, list[type[BaseModel]]]:
    """Each key of the models, with the models that its value may be."""
    return {
        field.alias or name: _models_in(field.annotation)
        for model in models
        for name, field in model.model_fields.items()
    }


def _models_at(model: type[BaseModel], location: ValuePath) -> list[type[BaseModel]]:
    models = [model]
    for part in location:
        models = _fields(models).get(str(part)) or models
    return models


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]
