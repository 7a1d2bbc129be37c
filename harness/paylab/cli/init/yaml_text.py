"""Writes values as YAML, and puts drafted lines into the text of a config."""

import copy
import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from paylab.config.source import Source


class Addition(NamedTuple):
    # The keys that the lines hold. The target's own lines for these are taken out.
    keys: Collection[str]
    lines: list[str]


def as_yaml(value: Any) -> str:
    """On one line, and quoted unless it is a plain word."""
    if isinstance(value, list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{as_yaml(key)}: {as_yaml(item)}' for key, item in value.items())}}}"
    if isinstance(value, str) and re.fullmatch(r"-*[A-Za-z./][\w./=@-]*", value, re.ASCII):
        return value if yaml.safe_load(f"[{value}]") == [value] else json.dumps(value)
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=float("inf")).strip()
    return json.dumps(value)


def merged(path: Path, additions: Mapping[str, Addition], without: Collection[str]) -> str:
    """The config with those lines in those targets, and without the targets that `without` names.

    Its comments and layout stay, unless it has aliases, which would carry a change elsewhere, or a target in braces.
    """
    text = Source(path).text
    has_aliases = any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.CSafeLoader))
    root: Any = yaml.compose(text, yaml.CSafeLoader)
    targets = _entries(root)["targets"][1]
    if has_aliases or any(node.flow_style for node in (root, targets, *(each for _, each in targets.value))):
        text = yaml.serialize(_spelt_out(root, 0), allow_unicode=True, width=10**6)
        targets = _entries(yaml.compose(text, yaml.CSafeLoader))["targets"][1]
    rows = [[line] for line in text.splitlines()]
    for name, (key, target) in _entries(targets).items():
        own = _entries(target)
        removed = [(key, target)] if name in without else []
        removed += [own[each] for each in additions[name].keys if each in own] if name in additions else []
        for first, value in removed:
            for number in range(first.start_mark.line, _last_line(value) + 1):
                rows[number] = []
        if name in additions:
            indent = " " * target.value[0][0].start_mark.column
            rows[_last_line(target)] += [indent + line for line in additions[name].lines]
    return "".join(f"{line}\n" for row in rows for line in row)


def _entries(mapping: Any) -> dict[str, tuple[Any, Any]]:
    """With those that `<<` takes in."""
    taken: dict[str, tuple[Any, Any]] = {}
    own: dict[str, tuple[Any, Any]] = {}
    for key, value in mapping.value:
        if key.value != "<<" or key.style:
            own[key.value] = key, value
            continue
        for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            taken = _entries(source) | taken
    return taken | own


def _spelt_out(node: Any, depth: int) -> Any:
    """A copy with no aliases, and in lines down to each target's keys. A scalar keeps its spelling."""
    fresh = copy.copy(node)
    if isinstance(node, yaml.MappingNode):
        fresh.value = [(copy.copy(key), _spelt_out(value, depth + 1)) for key, value in _entries(node).values()]
        fresh.flow_style = node.flow_style and depth > 2
    elif isinstance(node, yaml.SequenceNode):
        fresh.value = [_spelt_out(each, depth + 1) for each in node.value]
    return fresh


def _last_line(node: Any) -> int:
    """A block ends only where the next one begins, after that one's comments."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _last_line(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return int(node.end_mark.line - (node.end_mark.column == 0))
