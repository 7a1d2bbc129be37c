"""What a statement does, as far as its text shows. In doubt it is taken to do more, which only costs more schedules."""

import functools
import re
from dataclasses import dataclass, replace
from typing import Literal, get_args

from paylab_proxy.protocols.postgres.names import names_in
from paylab_proxy.protocols.postgres.text import Token, spelt, tokens_of, without_values

# The weakest first. A `try-lock` never waits, and an `insert` changes no row that is there.
Effect = Literal["none", "read", "try-lock", "lock", "insert", "write"]
# Stands for the tables of a function, which the tap cannot see.
ANY_TABLE = "*"

_MOST_TABLES = 50
_LONGEST_CACHED = 16_384
_BOUNDARIES = {"begin": "begin", "start": "begin", "commit": "commit", "end": "commit"}
_BOUNDARIES |= {"rollback": "rollback", "abort": "rollback"}
_VERBS_ON_TABLES = {"select", "with", "insert", "update", "delete", "merge", "copy", "truncate", "lock", "declare"}
_VERBS_ON_TABLES |= {"(", "table", "values", "refresh"}
_ROW_LOCK = re.compile(r"\bfor (?:update|share|no key update|key share)\b|\bpg_(?:try_)?advisory_(?:xact_)?lock")
_NEVER_WAITS = re.compile(r"\bskip locked\b|\bnowait\b|\bpg_try_advisory")
_ISOLATION = re.compile(
    r"(?ai)(?:isolation\s++level|transaction_isolation)(?:\W|to\b){1,40}(serializable|repeatable|read)"
)
# Here the level is a value, which only the source still has.
_SETS_A_LEVEL = re.compile(r"set (?:local |session )?(?:default_)?transaction_isolation")
_OF_THE_SESSION = re.compile(r"\bdefault_transaction_isolation|\bsession characteristics")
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
    is_cut: bool = False


def understand(raw: bytes, *, backslash_escapes: bool = False, is_cut: bool = False) -> Sql:
    source = raw.decode(errors="replace")
    bare = without_values(source, backslash_escapes=backslash_escapes)
    sql = (_cached if len(bare) <= _LONGEST_CACHED else _understand)(bare)
    if _SETS_A_LEVEL.search(sql.text):
        sql = replace(sql, isolation=isolation_in(source))
    # The part that was not read may do anything.
    return replace(sql, effect="write", writes=tuple(sorted({ANY_TABLE, *sql.writes})), is_cut=True) if is_cut else sql


def isolation_in(text: str) -> str | None:
    found = _ISOLATION.search(text)
    return _LEVELS[found[1].lower()] if found else None


def _understand(bare: str) -> Sql:
    statements = tokens_of(bare)
    parts = [_effect_of(each) for each in statements]
    boundaries = [_BOUNDARIES.get(each[0].text) for each in statements if all(word.text != "to" for word in each[:3])]
    settings = " ".join(spelt([each]) for each in statements if each[0].text in ("begin", "start", "set"))
    return Sql(
        text=spelt(statements),
        effect=max((effect for effect, _, _ in parts), key=get_args(Effect).index, default="none"),
        reads=tuple(sorted({name for _, reads, _ in parts for name in reads})[:_MOST_TABLES]),
        writes=tuple(sorted({name for _, _, writes in parts for name in writes})[:_MOST_TABLES]),
        boundary=next(filter(None, reversed(boundaries)), None),
        isolation=isolation_in(settings),
        sets_session=bool(_OF_THE_SESSION.search(settings)),
    )


_cached = functools.lru_cache(1024)(_understand)


def _effect_of(tokens: list[Token]) -> tuple[Effect, set[str], set[str]]:
    """With the tables that it reads, and those that it writes."""
    verb, words = tokens[0].text, " ".join(token.text for token in tokens)
    if verb in ("call", "do", "execute"):
        return "write", {ANY_TABLE}, {ANY_TABLE}
    if verb not in _VERBS_ON_TABLES and not (verb == "explain" and " analy" in words):
        return "none", set(), set()
    reads, writes, has_call = names_in(tokens)
    if has_call:
        return "write", reads | {ANY_TABLE}, writes | {ANY_TABLE}
    if writes:
        return "insert" if verb in ("insert", "copy") and " do update " not in words else "write", reads, writes
    if verb == "lock" or _ROW_LOCK.search(words):
        return "try-lock" if _NEVER_WAITS.search(words) else "lock", reads, writes
    return "read" if reads else "none", reads, writes
