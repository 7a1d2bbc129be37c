"""A database as the statements that make it again, under any name. MySQL has no statement that copies one."""

import re
from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import Any

import pymysql
from pymysql.constants import ER

from paylab.clients.storage.mysql.sql import (
    Connection,
    literal,
    object_names,
    quoted,
    run,
    run_by_column,
    unquoted,
    without_database,
)
from paylab.config.sql_tokens import MYSQL, tokens

# Well within the smallest `max_allowed_packet` that these servers start with, 16 MB.
_INSERT_CHARACTERS = 500_000
# Not strict, so that whatever the original holds is taken, and an id of 0 stays 0.
_SESSION = "set sql_mode = 'NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00', foreign_key_checks = 0"
# Only an administrator may make something in another user's name.
_DEFINER = re.compile(r"""\A(CREATE (?:ALGORITHM=\w+ )?)DEFINER=(?:(?:`[^`]*`|"[^"]*"|[^\s`"])+) """)
_TABLES = (
    "select table_name, table_type from information_schema.tables where table_schema = database() "
    # A column's default may use a sequence.
    "order by table_type <> 'SEQUENCE', table_name"
)
_STORED_COLUMNS = (
    "select table_name, column_name, data_type from information_schema.columns "
    "where table_schema = database() and coalesce(generation_expression, '') = '' order by ordinal_position"
)
_ROUTINES = "select routine_type, routine_name from information_schema.routines where routine_schema = database()"
_TRIGGERS = (
    "select trigger_name from information_schema.triggers where trigger_schema = database() order by action_order"
)


def dump(db: "Connection[Any]") -> list[str]:
    """Reads the connection's database at one moment, in a session that cannot write. It stays read-only."""
    # Values stay as the server spells them.
    db.decoders = {}
    run(db, _SESSION)
    run(db, "set session transaction isolation level repeatable read, read only")
    run(db, "start transaction with consistent snapshot")
    return list(_Dump(db).statements())


class _Dump:
    def __init__(self, db: "Connection[Any]") -> None:
        self._db = db
        [(self._name, self._collation)] = run(db, "select database(), @@collation_database")
        self._objects = object_names(db)

    def statements(self) -> Iterator[str]:
        yield _SESSION
        yield f"alter database collate {self._collation}"
        kinds = dict(run(self._db, _TABLES))
        columns = run(self._db, _STORED_COLUMNS)
        for table in (name for name, kind in kinds.items() if kind != "VIEW"):
            yield self._portable(run(self._db, f"show create table {quoted(table)}")[0][1])
            yield from self._inserts(table, {name: kind for owner, name, kind in columns if owner == table})
        for kind, name in run(self._db, _ROUTINES):
            yield from self._definition(kind, name, f"Create {kind.title()}")
        yield from self._views([name for name, kind in kinds.items() if kind == "VIEW"])
        # After the rows, which must not set them off again.
        for (name,) in run(self._db, _TRIGGERS):
            yield from self._definition("trigger", name, "SQL Original Statement")

    def _inserts(self, table: str, columns: dict[str, str]) -> Iterator[str]:
        # The server rounds a FLOAT to six digits as it prints it.
        selected = ", ".join(quoted(name) + (" + 0e0" if kind == "float" else "") for name, kind in columns.items())
        start = f"insert into {quoted(table)} ({', '.join(map(quoted, columns))}) values "
        rows: list[str] = []
        characters = 0
        for row in run(self._db, f"select {selected} from {quoted(table)}"):
            rows.append(f"({','.join(map(literal, row))})")
            characters += len(rows[-1])
            if characters > _INSERT_CHARACTERS:
                yield start + ",".join(rows)
                rows, characters = [], 0
        if rows:
            yield start + ",".join(rows)

    def _views(self, names: list[str]) -> Iterator[str]:
        definitions = {name: self._definition("view", name, "Create View") for name in names}
        # A view's WITH clause may use the view's own name.
        uses = {name: _relations(each[-1]) & (set(names) - {name}) for name, each in definitions.items()}
        for name in TopologicalSorter(uses).static_order():
            yield from definitions[name]

    def _definition(self, kind: str, name: str, column: str) -> list[str]:
        """With the settings that it was made under, which it keeps."""
        [shown] = run_by_column(self._db, f"show create {kind} {quoted(name)}")
        if not shown[column]:
            raise pymysql.OperationalError(ER.PROCACCESS_DENIED_ERROR, f"this user may not read the code of `{name}`")
        mode, collation = literal(shown.get("sql_mode", "")), literal(shown["collation_connection"])
        return [f"set sql_mode = {mode}, collation_connection = {collation}", self._portable(shown[column])]

    def _portable(self, definition: str) -> str:
        return without_database(_DEFINER.sub(r"\1", definition), self._name, self._objects)


def _relations(view: str) -> set[str]:
    """What a view selects from. In the server's own spelling, every one of them follows FROM or JOIN."""
    words = [token[0] for token in tokens(view, MYSQL) if token[0] != "("]
    return {
        unquoted(word)
        for before, word, after in zip(words, words[1:], [*words[2:], ""], strict=False)
        if before.lower() in ("from", "join", "straight_join") and after != "."
    }
