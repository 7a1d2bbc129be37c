"""Removes secrets from whatever is about to be written, and leaves alone all that a verdict rests on."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, get_args

from paylab.trace import sensitive
from paylab.trace.events import Record, TargetDescribed
from paylab.trace.registry import EVENT_MODELS

MASK = "[redacted]"

# Names and ids that paylab or a scenario made up. They tie events together, and the engine reads them back.
_OWN_FIELDS = frozenset(
    {"type", "case", "utc", "target", "scenario", "suite", "name", "id", "kind", "runtime", "command", "versions"}
    | {"image", "commit", "planned", "not_run", "logs", "promised", "reference", "while_held", "toxics"}
    | {"fault", "request", "hop", "method", "intent", "amount", "currency", "payment", "charge", "account", "status"}
    | {"event", "event_type", "twin_of", "order", "change", "payment_id", "charge_id", "stored_as", "CallSent.key"}
    | {"lacks"}
)
# The checks compare these and provider keys. What was equal must stay equal, and what differed must still differ.
_STATE_FIELDS = frozenset({"state", "several", "expected"})
_AMOUNT = re.compile(r"-?[0-9]{1,12}(?:\.[0-9]+)?")
# A setting that only looks secret by its name is taken out of other texts if it is at least this long.
_SHORTEST_GUESSED_SECRET = 6
_ROUTE_WORD = re.compile(r"[a-z_]+")

Mask = Callable[[str], str]


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._patterns: dict[str, re.Pattern[str]] = {}
        # Never saved, so a pseudonym cannot be used to test guesses.
        self._salt = os.urandom(16)
        self._add(secrets)

    def text(self, text: str) -> str:
        return self._masked(text, _plain)

    def config(self, config: dict[str, Any]) -> dict[str, Any]:
        """A target's settings. The secrets among them are from now on removed wherever they turn up."""
        found = set(sensitive.secret_settings(config))
        self._add(secret for secret in found if len(secret) >= _SHORTEST_GUESSED_SECRET)
        return {name: self._setting(value, found) for name, value in config.items()}

    def event(self, fields: dict[str, Any]) -> dict[str, Any]:
        model = EVENT_MODELS[fields["type"]]
        if model is TargetDescribed:
            config = self.config(fields["config"])
            return self._record(model, {**fields, "config": {}}) | {"config": config}
        return self._record(model, fields)

    def _add(self, secrets: Iterable[str]) -> None:
        # A new dict, since another thread may be going through the old one.
        self._patterns = self._patterns | {each: sensitive.in_any_encoding(each) for each in secrets if each}

    def _record(self, model: type[Record], fields: dict[str, Any]) -> dict[str, Any]:
        safe = dict(fields)
        for name, inner in _open_fields(model).items():
            if not (value := fields.get(name)):
                continue
            if inner and isinstance(value, list):
                safe[name] = [self._record(inner, item) for item in value]
            elif inner:
                safe[name] = self._record(inner, value)
            elif name == "rerun":
                ours, flag, theirs = value.partition(" --adapter ")
                safe[name] = ours + flag + self.text(theirs)
            elif name == "expect":
                safe[name] = {status: self._state(rules) for status, rules in value.items()}
            elif name in _STATE_FIELDS:
                safe[name] = self._state(value)
            elif name == "queries":
                safe[name] = {field: self.text(query) for field, query in value.items()}
            elif name == "path":
                safe[name] = self._path(value)
            else:
                safe[name] = self._value(value, self._pseudonym if name == "key" else _plain)
        return safe

    def _value(self, value: Any, mask: Mask, sensitive_field: bool = False) -> Any:
        if isinstance(value, str):
            return mask(value) if sensitive_field and value else self._masked(value, mask)
        if isinstance(value, dict):
            return {
                self._masked(key, self._pseudonym): self._value(item, mask, sensitive.is_sensitive_field(key))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._value(item, mask, sensitive_field) for item in value]
        if type(value) is int and (sensitive_field or self._spans(str(value)) == [(0, len(str(value)))]):
            return mask(str(value))
        return value

    def _state(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Amounts stay, since the checks read 1000 and "1000" as one value, and ask which of two is greater."""

        def compared(value: Any, name: str) -> Any:
            if isinstance(value, list):
                return [compared(item, name) for item in value]
            if _AMOUNT.fullmatch(str(value)) or sensitive.PLACEHOLDER.fullmatch(str(value)):
                return value
            return self._value(value, self._pseudonym, sensitive.is_sensitive_field(name))

        return {name: compared(value, name) for name, value in fields.items()}

    def _setting(self, value: Any, secrets: set[str]) -> Any:
        if isinstance(value, dict):
            return {name: self._setting(item, secrets) for name, item in value.items()}
        if isinstance(value, list):
            return [self._setting(item, secrets) for item in value]
        if not isinstance(value, str):
            return value
        name, equals, assigned = value.partition("=")
        return MASK if value in secrets else f"{name}{equals}{MASK}" if assigned in secrets else self.text(value)

    def _path(self, path: str) -> str:
        """Faults are aimed by the words of a route, as in /v1/WORD/id/WORD, so those stay."""
        segments = path.split("/")
        first = 2 if segments[1:2] == ["v1"] else 1
        words = {index for index, each in enumerate(segments) if index in (first, first + 2) or each == "search"}
        if self._masked(path, _plain) == path:
            return path
        kept = (
            each if index in words and _ROUTE_WORD.fullmatch(each) else self._masked(each, self._pseudonym)
            for index, each in enumerate(segments)
        )
        # A secret may also reach across a slash.
        across = any("/" in path[start:end] for start, end in self._spans(path))
        return self._masked(path, self._pseudonym) if across else "/".join(kept)

    def _masked(self, text: str, mask: Mask) -> str:
        parts, position = [], 0
        for start, end in self._spans(text):
            parts += [text[position:start], mask(text[start:end])]
            position = end
        return "".join([*parts, text[position:]]) if parts else text

    def _spans(self, text: str) -> list[sensitive.Span]:
        """All are found in the text as it came, or masking one could hide the rest of another."""
        listed = (found.span() for pattern in self._patterns.values() for found in pattern.finditer(text))
        merged: list[sensitive.Span] = []
        for start, end in sorted([*listed, *sensitive.spans(text)]):
            if merged and start <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
            else:
                merged.append((start, end))
        return merged

    def _pseudonym(self, secret: str) -> str:
        digest = hashlib.blake2s(secret.encode("utf-8", "surrogatepass"), key=self._salt, digest_size=5).digest()
        return f"[redacted-{int.from_bytes(digest)}]"


def _plain(_: str) -> str:
    return MASK


@cache
def _open_fields(model: type[Record]) -> dict[str, type[Record] | None]:
    """The fields that can hold somebody else's text, each with the record that it holds, if any."""
    found: dict[str, type[Record] | None] = {}
    for name, field in model.model_fields.items():
        types = list(_types_in(field.annotation))
        inner = next((each for each in types if isinstance(each, type) and issubclass(each, Record)), None)
        # A call's `request` is what was sent. Elsewhere the word names a request's id.
        own = not _OWN_FIELDS.isdisjoint((name, f"{model.__name__}.{name}")) and (name != "request" or Any not in types)
        if not own and (inner or str in types or Any in types):
            found[name] = inner
    return found


def _types_in(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _types_in(argument)
