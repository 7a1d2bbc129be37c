"""A SQLite file in the case's `{state_dir}`."""

import os
import re
import sqlite3
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from paylab.clients.storage import (
    MOST_ROWS,
    MOST_TABLE_ROWS,
    Locked,
    Storage,
    Unreadable,
    bad_query,
    cannot_fail_writes,
    cannot_read,
    cannot_restore_writes,
    refused_write,
    write_triggers,
)
from paylab.errors import NotApplicable, TargetError

_LOCK_TIMEOUT_S = 2
_STEPS_BETWEEN_DEADLINE_CHECKS = 10_000
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
# A connection that has not read the schema yet reports a mistake in a query as the second.
_QUERY_ERRORS = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_SCHEMA)
# An overflow. RAISE() would read as a broken constraint, which a sound app takes for a duplicate.
_FAILURE = "select abs(-9223372036854775807 - 1)"
_USER_TABLES = "select name from sqlite_master where type = 'table' and rootpage > 0 and name not glob 'sqlite_*'"
_FILE_HEADER = b"SQLite format 3\0"


def sqlite_files(folder: Path) -> Iterator[Path]:
    """Whatever their names. No link is followed, since it could lead to a file that is not the case's own."""
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in sorted(names)):
            with suppress(OSError):
                if stat.S_ISREG(path.lstat().st_mode):
                    with path.open("rb") as file:
                        is_database = file.read(len(_FILE_HEADER)) == _FILE_HEADER
                    yield from [path] if is_database else []


class SqliteStorage(Storage):
    """Each use has a connection of its own, so that the lab holds no lock between two readings."""

    def __init__(self, path: Path, timeout_s: float) -> None:
        self._path, self._timeout_s = path, timeout_s
        # By quoted name.
        self._saved_rows: dict[str, list[Any]] = {}

    def _read(self, queries: Mapping[str, str], parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        with self._reader(set()) as db:
            return {name: self._rows(db, name, query, parameters) for name, query in queries.items()}

    def _contents(self) -> dict[str, list[dict[str, Any]]]:
        names = list(map(_quoted, self.tables()))
        with self._reader(set()) as db:
            db.row_factory = sqlite3.Row
            return {
                name: [*map(dict, self._rows(db, name, f"select * from {name}", {}, MOST_TABLE_ROWS))] for name in names
            }

    def tables_read(self, query: str, parameters: Mapping[str, Any]) -> list[str]:
        seen: set[str] = set()
        with self._reader(seen) as db:
            self._rows(db, "state", query, parameters)
        return [name for name in self.tables() if name.lower() in seen]

    def tables(self) -> list[str]:
        with self._reader(set()) as db:
            try:
                return sorted(name for (name,) in db.execute(_USER_TABLES))
            except sqlite3.Error as error:
                raise Unreadable(f"the tables of {self._path.name} could not be listed: {error}") from error

    @contextmanager
    def failing_writes(self, tables: list[str]) -> Iterator[None]:
        triggers = write_triggers(map(_quoted, tables))
        try:
            self._change([f"create trigger {name} {when} begin {_FAILURE}; end" for name, when in triggers.items()])
        except sqlite3.Error as error:
            raise cannot_fail_writes(error) from error
        yield
        try:
            self._change([f"drop trigger if exists {name}" for name in triggers])
        except sqlite3.Error as error:
            raise cannot_restore_writes(error) from error

    @contextmanager
    def stalling_writes(self) -> Iterator[None]:
        with closing(self._connect()) as db:
            with suppress(sqlite3.Error):
                db.execute("begin immediate")
            yield

    def save_rows(self) -> None:
        if self._path.exists():
            with self._every_table("begin") as (db, tables):
                self._saved_rows = {
                    name: db.execute(f"select {columns} from {name}").fetchall() for name, columns in tables.items()
                }

    def restore_rows(self, names: str, suffix: str) -> None:
        def renamed(value: Any) -> Any:
            return re.sub(names, rf"\g<0>{suffix}", value) if isinstance(value, str) else value

        if self._path.exists():
            with self._every_table("begin immediate") as (db, tables):
                for name in tables:
                    db.execute(f"delete from {name}")
                for name, rows in ((name, rows) for name, rows in self._saved_rows.items() if rows):
                    marks = ", ".join("?" * len(rows[0]))
                    db.executemany(
                        f"insert into {name} ({tables.get(name)}) values ({marks})",
                        ([*map(renamed, row)] for row in rows),
                    )

    @contextmanager
    def _every_table(self, begin: str) -> Iterator[tuple[sqlite3.Connection, dict[str, str]]]:
        """In a transaction. Yields the columns that can be written, by table."""
        try:
            with closing(self._connect()) as db, db:
                db.execute(begin)
                columns = "select name from pragma_table_info(?)"
                tables = {
                    _quoted(table): ", ".join(_quoted(name) for (name,) in db.execute(columns, [table]))
                    for (table,) in db.execute(_USER_TABLES).fetchall()
                }
                yield db, tables
        except sqlite3.Error as error:
            raise NotApplicable(f"the rows of {self._path.name} could not be restored: {error}") from error

    def close(self) -> None:
        """Nothing is held."""

    def _connect(self) -> sqlite3.Connection:
        try:
            # Not `ro`: only a connection that may write can recover the journal of a target that was killed.
            uri = f"{self._path.absolute().as_uri()}?mode=rw"
            db = sqlite3.connect(uri, uri=True, timeout=_LOCK_TIMEOUT_S, isolation_level=None)
        except sqlite3.Error as error:
            raise Unreadable(
                f"the target has made no {self._path.name} in `{{state_dir}}`. Does `env` give it that path?"
            ) from error
        db.text_factory = lambda raw: raw.decode(errors="replace")
        return db

    @contextmanager
    def _reader(self, tables: set[str]) -> Iterator[sqlite3.Connection]:
        def authorize(action: int, subject: str | None, *_: str | None) -> int:
            if action == sqlite3.SQLITE_READ:
                tables.add(str(subject).lower())
            # SQLite asks for this as it sets up json_each() and its kin. `query_only` stops a real write.
            declaring = action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
            # FTS5 asks whether its index has changed.
            declaring |= action == sqlite3.SQLITE_PRAGMA and subject == "data_version"
            return sqlite3.SQLITE_OK if action in _READING or declaring else sqlite3.SQLITE_DENY

        deadline = time.monotonic() + self._timeout_s
        with closing(self._connect()) as db:
            db.execute("pragma query_only = on")
            db.execute("begin")
            db.set_authorizer(authorize)
            db.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_DEADLINE_CHECKS)
            yield db

    def _rows(
        self, db: sqlite3.Connection, name: str, query: str, parameters: Mapping[str, Any], most: int = MOST_ROWS
    ) -> list[Any]:
        try:
            with closing(db.execute(query, parameters)) as cursor:
                return cursor.fetchmany(most)
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY):
                raise refused_write(name) from error
            if code in _BUSY:
                raise Locked(f"the target kept its database locked, so `{name}` could not be read") from error
            if code == sqlite3.SQLITE_INTERRUPT:
                raise TargetError(f"the query of `{name}` took over {self._timeout_s:g} s (`timeout`)") from error
            if code in _QUERY_ERRORS and not str(error).startswith("no such table"):
                raise bad_query(name, str(error)) from error
            raise cannot_read(name, error) from error

    def _change(self, statements: list[str]) -> None:
        with closing(self._connect()) as db:
            db.executescript(f"begin immediate; {'; '.join(statements)}; commit")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
