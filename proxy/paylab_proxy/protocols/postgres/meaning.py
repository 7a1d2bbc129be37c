"""What a statement does, as far as its text shows. In doubt it is taken to do more, which only costs more schedules."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

from paylab_proxy.protocols.postgres.text import Token, spelt, tokens_of

# The weakest first. A `try-lock` never waits, and an `insert` changes no row that is there.
Effect = Literal["none", "read", "try-lock", "lock", "insert", "write"]
# Stands for the tables of a function, which the tap cannot see.
ANY_TABLE = "*"

_MOST_TABLES = 50
_LONGEST_CACHED_BYTES = 8192
_BOUNDARIES = {"begin": "begin", "start": "begin", "commit": "commit", "end": "commit"}
_BOUNDARIES |= {"rollback": "rollback", "abort": "rollback"}
_WRITES_AFTER = {("insert", "into"), ("merge", "into"), ("delete", "from")}
_BEFORE_ANOTHER_UPDATE = ("for", "do", "key", "on", "then")
_ENDS_A_LIST_OF_TABLES = frozenset(
    {"where", "group", "order", "having", "limit", "returning", "set", "union", "select", "for", "window", "values"}
)
_BEFORE_A_TABLE = ("only", "lateral", "table")
_CATALOGUES = ("pg_catalog", "information_schema")
_HARMLESS_CALL = re.compile(
    r"pg_\w+|current_\w+|\w*timestamp\w*|jsonb?_\w+|to_\w+|txid_\w+|\w*uuid\w*|(next|curr|last)val|version|now|set_config"
    r"|unnest|generate_series|cast|coalesce|exists|extract|count|sum|min|max|select|as|in|and|or|not|any|from|values"
)
_ROW_LOCK = re.compile(r"\bfor (?:update|share|no key update|key share)\b|\bpg_(?:try_)?advisory_(?:xact_)?lock")
_NEVER_WAITS = re.compile(r"\bskip locked\b|\bnowait\b|\bpg_try_advisory")
_ISOLATION = re.compile(
    r"(?:isolation\s+level|transaction_isolation)(?:\W|to\b){1,12}(serializable|repeatable|read)", re.IGNORECASE
)
_OF_THE_SESSION = re.compile(r"default_transaction_isolation|session\s+characteristics", re.IGNORECASE)
_LEVELS = {"serializable": "serializable", "repeatable": "repeatable read", "read": "read committed"}


@dataclass(frozen=True)
class Sql:
    text: str
    effect: Effect = "none"
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    # The last `begin`, `commit` or `rollback` in it.
    boundary: str | None = None
    # The isolation level that it chooses, and whether that outlasts its transaction.
    isolation: str | None = None
    sets_session: bool = False


def understand(raw: bytes, *, backslash_escapes: bool = False) -> Sql:
    return (_cached if len(raw) <= _LONGEST_CACHED_BYTES else _understand)(raw, backslash_escapes)


def isolation_in(text: str) -> str | None:
    found = _ISOLATION.search(text)
    return _LEVELS[found[1].lower()] if found else None


def _understand(raw: bytes, backslash_escapes: bool) -> Sql:
    source = raw.decode(errors="replace")
    statements = tokens_of(source, backslash_escapes=backslash_escapes)
    parts = [_effect_of(each) for each in statements]
    boundaries = [_BOUNDARIES.get(each[0].text) for each in statements if all(word.text != "to" for word in each[:3])]
    chooses = any(each[0].text in ("begin", "start", "set") for each in statements)
    return Sql(
        text=spelt(statements),
        effect=max((effect for effect, _, _ in parts), key=get_args(Effect).index, default="none"),
        reads=tuple(sorted({name for _, reads, _ in parts for name in reads})[:_MOST_TABLES]),
        writes=tuple(sorted({name for _, _, writes in parts for name in writes})[:_MOST_TABLES]),
        boundary=next(filter(None, reversed(boundaries)), None),
        isolation=isolation_in(source) if chooses else None,
        sets_session=chooses and bool(_OF_THE_SESSION.search(source)),
    )


_cached = functools.lru_cache(1024)(_understand)


def _effect_of(tokens: list[Token]) -> tuple[Effect, set[str], set[str]]:
    """With the tables that it reads, and those that it writes."""
    verb, words = tokens[0].text, " ".join(token.text for token in tokens)
    if verb in ("call", "do", "execute"):
        return "write", {ANY_TABLE}, {ANY_TABLE}
    if verb not in (
        "select",
        "with",
        "insert",
        "update",
        "delete",
        "merge",
        "copy",
        "truncate",
        "lock",
        "declare",
        "(",
    ):
        return "none", set(), set()
    tables = list(_tables(tokens))
    if any(name.startswith("pg_") or name in _CATALOGUES for path, _ in tables for name in path):
        tables = [(path, is_written) for path, is_written in tables if is_written]
    reads, writes = ({path[-1] for path, is_written in tables if is_written == wanted} for wanted in (False, True))
    if ANY_TABLE in reads or (not tables and " from " not in words and any(_calls(tokens))):
        return "write", reads | {ANY_TABLE}, writes | {ANY_TABLE}
    if writes:
        return "insert" if verb in ("insert", "copy") and " do update " not in words else "write", reads, writes
    if verb == "lock" or _ROW_LOCK.search(words):
        return "try-lock" if _NEVER_WAITS.search(words) else "lock", reads, writes
    return "read" if reads else "none", reads, writes


def _calls(tokens: list[Token]) -> Iterator[str]:
    """The functions that may be the target's own."""
    for token, following in pairwise(tokens):
        if token.is_name and following.text == "(" and not _HARMLESS_CALL.fullmatch(token.text):
            yield token.text


def _tables(tokens: list[Token]) -> Iterator[tuple[list[str], bool]]:
    """Each name with its schema, and whether it is written."""
    words = [token.text for token in tokens]
    # For each open parenthesis, whether a comma there is followed by a table.
    in_list = [False]
    for index, word in enumerate(words):
        before = words[index - 1] if index else ""
        is_written = (before, word) in _WRITES_AFTER or (word == "update" and before not in _BEFORE_ANOTHER_UPDATE)
        is_written |= not index and (word == "truncate" or (word == "copy" and "stdin" in words))
        is_listed = word in ("from", "join", "using") and before != "distinct"
        if word == "(":
            in_list.append(False)
        elif word == ")" and in_list[1:]:
            in_list.pop()
        elif is_listed or word in _ENDS_A_LIST_OF_TABLES:
            in_list[-1] = is_listed
        if is_written or is_listed or (word == "," and in_list[-1]) or (not index and word in ("lock", "copy")):
            path, is_call = _name_at(tokens, index + 1)
            if is_call and not is_written and index:
                yield from [] if _HARMLESS_CALL.fullmatch(path[-1]) else [([ANY_TABLE], False)]
            elif path and path != ["stdin"]:
                yield path, is_written


def _name_at(tokens: list[Token], at: int) -> tuple[list[str], bool]:
    """And whether a parenthesis follows it."""
    at += at < len(tokens) and tokens[at].text in _BEFORE_A_TABLE
    path: list[str] = []
    while at < len(tokens) and tokens[at].is_name:
        path.append(tokens[at].text.strip('"')[:63])
        following = tokens[at + 1].text if at + 1 < len(tokens) else ""
        if following != ".":
            return path, following == "("
        at += 2
    return path, False
