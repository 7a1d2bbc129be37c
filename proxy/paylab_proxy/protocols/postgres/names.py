"""Finds the tables and the functions that one statement names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from paylab_proxy.protocols.postgres.text import Token


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LONGEST_NAME = 63
_WRITES_AFTER = {("delete", "from"), ("materialized", "view")}
_BEFORE_ANOTHER_UPDATE = _words("for do key on then . as")
_ENDS_A_LIST_OF_TABLES = _words("where group order having limit returning set union select for window values")
_BEFORE_A_TABLE = _words("only lateral table concurrently")
_BEGINS_A_QUERY = _words("select values with")
_CALLS_WITH_FROM = _words("extract substring trim overlay")
# A name and a parenthesis after one of these is a table, an alias or a type.
_BEFORE_NO_CALL = _words("into copy as ordinality : )")
_CATALOGUES = ("pg_catalog", "information_schema")
# A target's own table may begin with `pg_` too.
_CATALOGUE_TABLE = re.compile(
    r"pg_(?:class|type|attribute|attrdef|namespace|index|indexes|constraint|proc|enum|range|database|settings|locks|am"
    r"|tables|views|matviews|sequences?|description|collation|depend|inherits|extension|roles|user|trigger|opclass"
    r"|stat_\w+|timezone_\w+|prepared_\w+)"
)
# What may stand before a parenthesis and touches no table. Any other name is taken for a function of the target's.
_HARMLESS = _words(
    """select from where join on for using as in and or not any all some exists values row array case when then else by
    having distinct over filter group within union intersect except lateral limit offset set returning conflict with
    between like ilike is to zone materialized recursive insert first next rollup cube sets explain stdin stdout only
    cast coalesce nullif greatest least extract substring trim overlay position interval varying numeric decimal
    varchar char timestamp timestamptz time date text count sum min max avg bool_and bool_or every array_agg string_agg
    row_number rank dense_rank lag lead first_value last_value abs round floor ceil ceiling trunc mod power sign random
    lower upper length char_length concat concat_ws left right replace substr split_part strpos btrim ltrim rtrim lpad
    rpad format md5 sha256 encode decode hashtext hashtextextended quote_ident now age timezone date_trunc date_part
    clock_timestamp statement_timestamp transaction_timestamp current_timestamp make_interval to_char to_date to_number
    to_timestamp to_json to_jsonb to_regclass to_regtype to_tsvector to_tsquery row_to_json array_to_json unnest
    array_to_string string_to_array array_length array_append array_remove array_position cardinality generate_series
    gen_random_uuid uuid_generate_v4 uuidv4 uuidv7 nextval currval lastval version set_config current_setting
    current_schema current_schemas current_database txid_current format_type pg_sleep pg_notify pg_backend_pid
    pg_typeof pg_is_in_recovery pg_current_xact_id"""
)
_HARMLESS_FAMILY = re.compile(
    r"pg_(?:try_)?advisory_\w+|pg_get_\w+|regexp_\w+"
    r"|jsonb?_(?:agg|set|insert|typeof|strip_nulls|(?:build|object|array|each|extract|path|to|populate)\w*)"
)


class Names(NamedTuple):
    reads: set[str]
    writes: set[str]
    # Of a function that may be the target's own.
    has_call: bool


def names_in(tokens: list[Token]) -> Names:
    # Looking a little past either end then finds an empty word.
    tokens = [*tokens, *[Token("", False, False)] * 4]
    words = [token.text for token in tokens]
    named = dict(_named_subqueries(words))
    subqueries = {_name(words[at]): since for at, since in named.items()}
    reads, writes, asks_the_catalogue = set[str](), set[str](), False
    for at, is_written in _places_of_tables(words):
        path, end = _path_at(tokens, at)
        if not path:
            continue
        if is_written:
            writes.add(path[-1])
        elif path[0] in _CATALOGUES or (len(path) == 1 and _CATALOGUE_TABLE.fullmatch(path[0])):
            asks_the_catalogue = True
        elif (words[end] != "(" or words[0] == "copy") and (path[1:] or at < subqueries.get(path[0], end)):
            reads.add(path[-1])
    # The catalogue has too many functions to list.
    is_about_the_schema = asks_the_catalogue and not reads and not writes
    return Names(reads, writes, not is_about_the_schema and any(at not in named for at in _calls(tokens)))


def _calls(tokens: list[Token]) -> Iterator[int]:
    at = 1
    while at < len(tokens):
        path, end = _path_at(tokens, at)
        if path and tokens[end].text == "(" and tokens[at - 1].text not in _BEFORE_NO_CALL:
            name = ".".join(path)
            if not (path[0] == "pg_catalog" or name in _HARMLESS or _HARMLESS_FAMILY.fullmatch(name)):
                yield at
        at = max(end, at + 1)


def _named_subqueries(words: list[str]) -> Iterator[tuple[int, int]]:
    """Where WITH gives each name, and from where on that means the subquery and not a table."""
    opened, partner = list[int](), dict[int, int]()
    for at, word in enumerate(words):
        if word == "(":
            opened.append(at)
        elif word == ")" and opened:
            start = partner[at] = opened.pop()
            start -= (words[start - 1] == "materialized") + (words[start - 2 : start] == ["not", "materialized"])
            if words[start - 1] == "as":
                name_at = partner.get(start - 2, start - 1) - 1
                if words[name_at - 1] in ("with", "recursive", ","):
                    yield name_at, 0 if words[name_at - 1] == "recursive" else at


def _places_of_tables(words: list[str]) -> Iterator[tuple[int, bool]]:
    """Where each name would begin, and whether it is written."""
    verb = words[0]
    # For each open parenthesis: the word before it, and whether a comma in it is followed by a table.
    openers, in_list = [""], [verb in ("truncate", "lock")]
    for at, word in enumerate(words):
        before = words[at - 1]
        is_listed = word in ("from", "join", "using") and before != "distinct" and openers[-1] not in _CALLS_WITH_FROM
        is_listed &= verb != "copy" or len(openers) > 1
        is_written = word == "into" or (before, word) in _WRITES_AFTER
        is_written |= word == "update" and before not in _BEFORE_ANOTHER_UPDATE
        if word == "(":
            # Tables that are joined may stand in parentheses.
            is_listed = in_list[-1] and before in ("from", "join", "(") and words[at + 1] not in _BEGINS_A_QUERY
            openers.append(before)
            in_list.append(is_listed)
        elif word == ")" and len(openers) > 1:
            del openers[-1], in_list[-1]
        elif is_listed or word in _ENDS_A_LIST_OF_TABLES:
            in_list[-1] = is_listed
        is_first = not at and verb in ("truncate", "lock", "copy", "table")
        if is_written or is_listed or is_first or (word == "," and in_list[-1]):
            start = at + 1 + (words[at + 1] in _BEFORE_A_TABLE)
            is_loaded = is_first and verb == "copy" and "to" not in words
            yield start + (words[start] in _BEFORE_A_TABLE), is_written or is_loaded or verb == "truncate"


def _path_at(tokens: list[Token], at: int) -> tuple[list[str], int]:
    """A name with its schema, and where it ends."""
    path: list[str] = []
    while tokens[at].is_name:
        path.append(_name(tokens[at].text))
        if tokens[at + 1].text != ".":
            return path, at + 1
        at += 2
    return path, at


def _name(word: str) -> str:
    return word.strip('"')[:_LONGEST_NAME]
