"""Turns a YAML or JSON file into plain values, and remembers the line and the spelling of each."""

import difflib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from yaml.reader import Reader, ReaderError

from paylab import limits
from paylab.config import typo_hints
from paylab.config.placeholders import Path as ValuePath
from paylab.errors import InputError
from paylab.trace.sensitive import LIVE_KEY

# YAML 1.2's core types. PyYAML's own are 1.1's, which read `no` as false, `010` as eight and `1:30` as ninety.
_PLAIN_SCALARS: tuple[tuple[re.Pattern[str], Callable[[str], Any]], ...] = (
    (re.compile(r"~|null|Null|NULL|"), lambda _: None),
    (re.compile(r"true|True|TRUE|false|False|FALSE"), lambda text: text.lower() == "true"),
    (re.compile(r"[-+]?(0|[1-9][0-9]{0,99})"), int),
    (re.compile(r"[-+]?([0-9]{1,99}\.[0-9]*|\.[0-9]+|[0-9]{1,99}(?=[eE]))([eE][-+]?[0-9]{1,2})?"), float),
)
# An escaped backslash is matched too, so that a `u` after it is not taken for an escape.
_SURROGATE_PAIR = re.compile(r"\\\\|\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.IGNORECASE)
_COLON = re.compile(r"\s*:")
_PLACEHOLDER_NAME = re.compile(r"[\w-]+")

Entries = dict[str, tuple[yaml.ScalarNode, yaml.Node]]


class Source:
    def __init__(self, path: Path, *, may_be_empty: bool = False) -> None:
        self.path = path
        self.lines: dict[ValuePath, int] = {}
        # How each unquoted value was typed, since `10.00` and `10.0` are one number and two texts.
        self.spellings: dict[ValuePath, str] = {}
        self._nodes = self._characters = 0
        self.text = self._decoded()
        self._rows = self.text.splitlines()
        try:
            self._screen()
            root = yaml.compose(self.text, yaml.CSafeLoader)
        except yaml.MarkedYAMLError as error:
            raise self.error_at(*typo_hints.in_syntax(error, self._rows)) from error
        self.data = None if root is None else self._value(root, ())
        if self.data is None and not may_be_empty:
            raise InputError(f"{path}: the file is empty.")

    def error_at(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {message}".replace("\n", "\\n"))

    def _read(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                content = file.read(limits.FILE_BYTES + 1)
        except FileNotFoundError as error:
            raise InputError(f"{self.path}: there is no such file.{near_path(self.path)}") from error
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}.") from error
        if len(content) > limits.FILE_BYTES:
            raise InputError(f"{self.path}: the file is over the limit of {limits.FILE_BYTES:,} bytes.")
        return content

    def _decoded(self) -> str:
        content = self._read()
        try:
            text: str = Reader(content).prefix(len(content)).removeprefix("\ufeff").removesuffix("\0")
        except ReaderError as error:
            cause = f"the control character U+{error.character:04X}" if error.encoding == "unicode" else "other bytes"
            line = content.count(b"\n", 0, error.position) + 1
            raise self.error_at(line, f"the file should be UTF-8 text, and has {cause}. Save it as UTF-8.") from error
        # JSON writes an emoji as two escapes, which libyaml refuses.
        return _SURROGATE_PAIR.sub(_as_one_escape, text) if text.lstrip().startswith(("{", "[")) else text

    def _screen(self) -> None:
        """On the flat event stream: composing a deep file would overflow the C stack, and no message may show a key."""
        depth = aliases = nodes = 0
        for event in yaml.parse(self.text, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            nodes += isinstance(event, yaml.NodeEvent)
            problem = None
            if depth > limits.NESTING_DEPTH:
                problem = typo_hints.TOO_DEEP
            elif aliases > limits.YAML_ALIASES:
                problem = f"the file is over the limit of {limits.YAML_ALIASES} aliases."
            elif nodes > limits.YAML_NODES:
                problem = f"the file is over the limit of {limits.YAML_NODES:,} values."
            elif getattr(event, "tag", None):
                problem = "YAML reads a value that starts with `!` as a tag, and paylab has none. Put it in quotes."
            elif isinstance(event, yaml.ScalarEvent) and LIVE_KEY.search(event.value):
                problem = "this looks like a live API key. paylab needs none: use `{provider_key}`."
            elif isinstance(event, yaml.ScalarEvent):
                problem = typo_hints.in_scalar(event.value, quoted=bool(event.style))
            if problem:
                raise self.error_at(event.start_mark.line + 1 if event.start_mark else 1, problem)

    def _count(self, node: yaml.Node, depth: int) -> None:
        self._nodes += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if depth > limits.NESTING_DEPTH:
            raise self.error_at(_line(node), f"aliases nest past the limit of {limits.NESTING_DEPTH} levels.")
        if self._nodes > limits.YAML_NODES or self._characters > limits.FILE_BYTES:
            limit = f"{limits.YAML_NODES:,} values or {limits.FILE_BYTES:,} characters"
            raise self.error_at(_line(node), f"aliases expand the file past the limit of {limit}.")

    def _value(self, node: yaml.Node, place: ValuePath) -> Any:
        self.lines.setdefault(place, _line(node))
        self._count(node, len(place))
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._bare_placeholder(node) or self._mapping(node, place)
        assert isinstance(node, yaml.ScalarNode)
        for pattern, convert in () if node.style else _PLAIN_SCALARS:
            if pattern.fullmatch(node.value):
                self.spellings[place] = node.value
                return convert(node.value)
        return node.value

    def _mapping(self, node: yaml.MappingNode, place: ValuePath) -> dict[str, Any]:
        entries = self._entries(node, len(place))
        self.lines |= {(*place, name): _line(key) for name, (key, _) in entries.items()}
        return {name: self._value(value, (*place, name)) for name, (_, value) in entries.items()}

    def _entries(self, node: yaml.MappingNode, depth: int) -> Entries:
        """A mapping's own entries, over those that it takes in with `<<`."""
        own: Entries = {}
        merged: Entries = {}
        for key, value in node.value:
            self._count(key, depth)
            self._check_key(node, key, value, own)
            if key.value != "<<" or key.style:
                own[key.value] = key, value
                continue
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(source, yaml.MappingNode):
                    raise self.error_at(_line(key), "`<<` merges only mappings, such as `<<: *name`.")
                self._count(source, depth)
                merged = self._entries(source, depth + 1) | merged
        return merged | own

    def _check_key(self, mapping: yaml.MappingNode, key: yaml.Node, value: yaml.Node, earlier: Entries) -> None:
        if not isinstance(key, yaml.ScalarNode):
            raise self.error_at(_line(key), 'a key must be text. A placeholder has single braces, as in "{key}".')
        name = typo_hints.shortened(key.value)
        if key.value in earlier:
            first = _line(earlier[key.value][0])
            raise self.error_at(_line(key), f"the key `{name}` is repeated; it is also on line {first}. Keep one.")
        if mapping.flow_style and self._lacks_colon(key, value):
            fix = (
                "a space after the colon" if ":" in name else "a colon after a key, and quotes round text with a comma"
            )
            raise self.error_at(_line(key), f"`{name}` has no value. Put {fix}.")

    def _lacks_colon(self, key: yaml.Node, value: yaml.Node) -> bool:
        empty = isinstance(value, yaml.ScalarNode) and not value.value and not value.style
        return empty and not _COLON.match(self._rows[key.end_mark.line], key.end_mark.column)

    def _bare_placeholder(self, node: yaml.MappingNode) -> str | None:
        """YAML reads an unquoted `{amount}` as a mapping with no value, which nobody means."""
        if node.flow_style and len(node.value) == 1:
            key, value = node.value[0]
            if isinstance(key.value, str) and _PLACEHOLDER_NAME.fullmatch(key.value) and self._lacks_colon(key, value):
                return f"{{{key.value}}}"
        return None


def near_path(missing: Path) -> str:
    """The end of a message about a file that is not there."""
    close = difflib.get_close_matches(missing.name, [each.name for each in missing.parent.glob("*")], n=1, cutoff=0.8)
    return f" Did you mean `{missing.with_name(close[0])}`?" if close else ""


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _as_one_escape(found: re.Match[str]) -> str:
    return f"\\U{ord(bytes.fromhex(found[1] + found[2]).decode('utf-16-be')):08X}" if found[1] else found[0]
