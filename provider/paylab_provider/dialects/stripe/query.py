"""Stripe's search query language, as a test on rendered objects."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from paylab_provider.core.refusals import Json, Refusal, invalid, shown

MAX_CLAUSES = 10
MIN_SUBSTRING_LENGTH = 3
QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
CLAUSE = re.compile(
    rf"(?P<negated>-?)(?P<field>[a-z_][a-z0-9_.]*)(?:\[(?P<key>{QUOTED})\])?\s*(?P<operator>>=|<=|[:~<>=])\s*"
    rf"(?P<value>{QUOTED}|-?[0-9]{{1,18}}|(?i:null))",
    re.DOTALL,
)
JOINER = re.compile(r"\s+(?:(AND|OR)\s+)?", re.IGNORECASE)
COMPARISONS = {
    ":": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Kind(Enum):
    """A field's type, as the operators that it takes."""

    TOKEN = (":",)
    STRING = (":", "~")
    NUMERIC = tuple(COMPARISONS)


@dataclass(frozen=True)
class Clause:
    path: list[str]
    kind: Kind
    operator: str
    value: str | None
    negated: bool

    def holds(self, item: Json) -> bool:
        found: Any = item
        for name in self.path:
            found = found and found.get(name)
        return self._matches(None if found in ("", {}) else found) != self.negated

    def _matches(self, found: Any) -> bool:
        if self.value is None or found is None:
            return self.value is None and found is None
        if self.kind is Kind.NUMERIC:
            return bool(COMPARISONS[self.operator](found, int(self.value)))
        # Stripe's search ignores case.
        have, wanted = str(found).lower(), self.value.lower()
        if self.operator == "~":
            return wanted in have
        # On a string, `:` looks for the words in order, not for the whole value.
        return f" {wanted} " in f" {have} " if self.kind is Kind.STRING else wanted == have


def parse(query: str, searchable: Mapping[str, Kind]) -> Callable[[Json], bool]:
    query = query.strip()
    clauses, joiners, position = [], set(), 0
    while True:
        match = CLAUSE.match(query, position)
        if not match:
            raise _bad(f"expected a clause such as metadata['key']:'value' at {shown(query[position:])}")
        clauses.append(_clause(match, searchable))
        if match.end() == len(query):
            break
        joiner = JOINER.match(query, match.end())
        if not joiner:
            raise _bad(f"expected AND or OR at {shown(query[match.end() :])}")
        joiners.add((joiner[1] or "AND").upper())
        position = joiner.end()
    if len(joiners) > 1:
        raise _bad("AND and OR cannot be mixed")
    if len(clauses) > MAX_CLAUSES:
        raise _bad(f"it has more than {MAX_CLAUSES} clauses")
    combine = any if "OR" in joiners else all
    return lambda item: combine(clause.holds(item) for clause in clauses)


def _clause(match: re.Match[str], searchable: Mapping[str, Kind]) -> Clause:
    field, sign, written = match["field"], match["operator"], match["value"]
    if field not in searchable or (field == "metadata") != bool(match["key"]):
        raise _bad(f"{shown(field)} is not a field to search by; those are {', '.join(searchable)}")
    kind, is_quoted = searchable[field], written[0] in "'\""
    if sign not in kind.value:
        raise _bad(f"{field} does not take the operator {sign}")
    value = _unquoted(written) if is_quoted else None if written.lower() == "null" else written
    if value is None and sign != ":":
        raise _bad("null takes only the operator :")
    if value is not None and kind is Kind.NUMERIC and not re.fullmatch("-?[0-9]{1,18}", value):
        raise _bad(f"{field} takes a number")
    if sign == "~" and len(value or "") < MIN_SUBSTRING_LENGTH:
        raise _bad(f"~ needs at least {MIN_SUBSTRING_LENGTH} characters")
    path = [field, _unquoted(match["key"])] if match["key"] else field.split(".")
    return Clause(path, kind, sign, value, bool(match["negated"]))


def _unquoted(written: str) -> str:
    return re.sub(r"\\(.)", r"\1", written[1:-1], flags=re.DOTALL)


def _bad(why: str) -> Refusal:
    return invalid(f"The search query cannot be read: {why}", param="query")
