"""A MySQL or MariaDB database that belongs to one case."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

import pymysql
from pymysql.constants import ER, FIELD_TYPE

from paylab.clients.storage import (
    MOST_ROWS,
    MOST_TABLE_ROWS,
    Storage,
    bad_query,
    cannot_fail_writes,
    cannot_read,
    cannot_restore_writes,
    query_timed_out,
    refused_write,
    tables_locked,
    write_triggers,
)
from paylab.clients.storage.mysql.sql import (
    Connection,
    code,
    literal,
    object_names,
    quoted,
    reason,
    run,
    run_by_column,
    unquoted,
    without_database,
)
from paylab.config.database import READING_WORDS, parameters_of, replace_parameters
from paylab.config.sql_tokens import MYSQL, parameter_names, tokens
from paylab.errors import LabError, NotApplicable

TRIGGER_ADVICE = "Start MySQL with --skip-log-bin, or as root run: SET GLOBAL log_bin_trust_function_creators = 1"

_LOCK_TIMEOUT_S = 2
# The least that both servers take.
_STALL_LOCK_TIMEOUT_S = 1
_USER_TABLES = (
    "select table_name from information_schema.tables "
    "where table_schema = database() and table_type in ('BASE TABLE', 'SYSTEM VERSIONED')"
)
_DEFINITIONS = (
    "select table_name, view_definition from information_schema.views where table_schema = database()",
    "select routine_name, routine_definition from information_schema.routines where routine_schema = database()",
)
# As a failing disk would. Drivers take class 23 and errors such as 1062 for a duplicate.
_FAILURE = f"signal sqlstate 'HY000' set mysql_errno = {ER.GET_ERRNO}, message_text = 'paylab made this write fail'"
_READ_ONLY = 1792
# MariaDB's, and MySQL's.
_TIMED_OUT = (1969, 3024)
_TABLE_CHANGED = 1412
_BUSY = (ER.LOCK_WAIT_TIMEOUT, ER.LOCK_DEADLOCK, _TABLE_CHANGED)


class MySqlStorage(Storage):
    """Its own connection is read-only. Whatever changes or locks the database has one of its own."""

    def __init__(self, connect: Callable[[], "Connection[Any]"], original: str, timeout_s: float) -> None:
        """`original` is the name that the config gives the database, and that a query may use."""
        self._connect, self._original, self._timeout_s = connect, original, timeout_s
        self._db: Connection[Any] | None = None

    def _read(self, queries: Mapping[str, str], parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        with self._reader() as db:
            return {name: _rows(db, name, self._bound(db, name, query, parameters)) for name, query in queries.items()}

    def _contents(self) -> dict[str, list[dict[str, Any]]]:
        with self._reader() as db:
            contents = {}
            for name in _tables(db):
                with _reading(db, name):
                    contents[quoted(name)] = run_by_column(db, f"select * from {quoted(name)} limit {MOST_TABLE_ROWS}")
            return contents

    def tables_read(self, query: str, parameters: Mapping[str, Any]) -> list[str]:
        with self._reader() as db:
            bound = self._bound(db, "state", query, parameters)
            _rows(db, "state", bound)
        # EXPLAIN gives aliases, and leaves out what it has optimised away. A view's definition names every table.
        try:
            with self._writer(_LOCK_TIMEOUT_S) as db:
                run(db, f"create or replace view paylab_query (value) as {bound}")
                definitions = {name: text or "" for each in _DEFINITIONS for name, text in run(db, each)}
                run(db, "drop view paylab_query")
                used = _names_behind("paylab_query", definitions, run(db, "select database()")[0][0])
                return [name for name in _tables(db) if name in used]
        except pymysql.Error as error:
            raise NotApplicable(f"the tables behind its query could not be found: {reason(error)}") from error

    def tables(self) -> list[str]:
        with self._reader() as db:
            return _tables(db)

    @contextmanager
    def failing_writes(self, tables: list[str]) -> Iterator[None]:
        triggers = write_triggers(map(quoted, tables))
        try:
            with self._writer(_LOCK_TIMEOUT_S) as db:
                # No transaction holds such statements together. With the lock, a busy table leaves all as they were.
                run(db, f"lock tables {', '.join(f'{quoted(table)} write' for table in tables)}")
                for name, when in triggers.items():
                    run(db, f"create trigger {name} {when} for each row {_FAILURE}")
        except pymysql.Error as error:
            causes = {
                ER.BINLOG_CREATE_ROUTINE_NEED_SUPER: f"this user may not create a trigger. {TRIGGER_ADVICE}",
                ER.LOCK_WAIT_TIMEOUT: "the target keeps a transaction open on its tables",
            }
            cause = causes.get(code(error), reason(error))
            raise cannot_fail_writes(cause) from error
        yield
        try:
            with self._writer(max(_LOCK_TIMEOUT_S, round(self._timeout_s))) as db:
                for name in triggers:
                    run(db, f"drop trigger if exists {name}")
        except pymysql.Error as error:
            raise cannot_restore_writes(reason(error)) from error

    @contextmanager
    def stalling_writes(self) -> Iterator[None]:
        with self._writer(_STALL_LOCK_TIMEOUT_S) as db:
            with suppress(pymysql.Error):
                run(db, f"lock tables {', '.join(f'{quoted(table)} read' for table in _tables(db))}")
            yield

    def close(self) -> None:
        if self._db and self._db.open:
            self._db.close()

    def _bound(self, db: "Connection[Any]", name: str, query: str, parameters: Mapping[str, Any]) -> str:
        words = [token[0].lower() for token in tokens(query, MYSQL)]
        # A read-only session may still write a file, with INTO, and may change its own settings.
        if not words or words[0] not in READING_WORDS or "into" in words:
            raise refused_write(name)
        if parameter_names(query, MYSQL) != parameters_of(query):
            raise bad_query(name, "it is not clear whether a `:name` in it is a parameter. Take it out of comments")
        if self._original.lower() in map(unquoted, words):
            query = without_database(query, self._original, object_names(db))
        return replace_parameters(query, lambda parameter: _as_text(parameters[parameter]), MYSQL)

    def _session(self, *statements: str) -> "Connection[Any]":
        try:
            db = self._connect()
            for statement in statements:
                run(db, statement)
        except pymysql.Error as error:
            raise LabError(f"MySQL refused paylab, so your target was not judged: {reason(error)}") from error
        return db

    @contextmanager
    def _writer(self, lock_timeout_s: int) -> Iterator["Connection[Any]"]:
        with closing(self._session(f"set lock_wait_timeout = {lock_timeout_s}")) as db:
            try:
                yield db
            finally:
                # The server would release the locks only some time after the connection is closed.
                with suppress(pymysql.Error):
                    run(db, "unlock tables")

    @contextmanager
    def _reader(self) -> Iterator["Connection[Any]"]:
        try:
            if self._db is None or not self._db.open:
                self._db = self._session(
                    "set session transaction isolation level repeatable read, read only",
                    f"set lock_wait_timeout = {_LOCK_TIMEOUT_S}",
                )
                run(self._db, _time_limit(self._db, self._timeout_s))
                # Some frameworks store a boolean as BIT(1), which the driver gives as bytes.
                decoders: dict[int, Any] = self._db.decoders
                decoders[FIELD_TYPE.BIT] = int.from_bytes
            run(self._db, "start transaction with consistent snapshot, read only")
            try:
                yield self._db
            finally:
                if self._db.open:
                    run(self._db, "rollback")
        except pymysql.Error as error:
            raise LabError(f"MySQL failed, so your target was not judged: {reason(error)}") from error


def _time_limit(db: "Connection[Any]", timeout_s: float) -> str:
    if "MariaDB" in run(db, "select version()")[0][0]:
        return f"set max_statement_time = {timeout_s}"
    return f"set max_execution_time = {max(1, round(timeout_s * 1000))}"


def _tables(db: "Connection[Any]") -> list[str]:
    return sorted(name for (name,) in run(db, _USER_TABLES))


def _as_text(value: Any) -> str:
    """Beside a number, MySQL would read a column of text as numbers, and find that 7 equals '7a' and '07'."""
    return literal(None if value is None else str(int(value) if isinstance(value, bool) else value))


def _rows(db: "Connection[Any]", name: str, query: str) -> list[Any]:
    with _reading(db, name), db.cursor() as cursor:
        cursor.execute(query)
        rows = list(cursor.fetchmany(MOST_ROWS))
        # Where PostgreSQL refuses to read '7a' as a number, MySQL only warns, and gives the row whose id is 7.
        for _, number, message in run(db, "show warnings") if cursor.warning_count else []:
            if number == ER.TRUNCATED_WRONG_VALUE:
                raise bad_query(name, f"it takes a text for a number or a date, which it is not ({message})")
        return rows


@contextmanager
def _reading(db: "Connection[Any]", name: str) -> Iterator[None]:
    try:
        yield
    except pymysql.Error as error:
        if not db.open:
            raise
        raise _query_error(name, error) from error


def _query_error(name: str, error: pymysql.Error) -> Exception:
    if code(error) == _READ_ONLY:
        return refused_write(name)
    if code(error) == ER.NO_SUCH_TABLE:
        return cannot_read(name, reason(error))
    if code(error) in _TIMED_OUT:
        return query_timed_out(name)
    if code(error) in _BUSY:
        return tables_locked(name)
    return bad_query(name, reason(error))


def _names_behind(start: str, definitions: Mapping[str, str], database: str) -> set[str]:
    """The tables that a view uses, through other views and functions too, among other words of their code."""
    found, waiting = set(), [start]
    while waiting:
        if (name := waiting.pop()) in found:
            continue
        found.add(name)
        words = [unquoted(token[0]) for token in tokens(definitions.get(name, ""), MYSQL)]
        waiting += [
            word
            for at, word in enumerate(words)
            if words[at - 2 : at] == [database, "."]
            or (at and words[at - 1].lower() in ("from", "join"))
            or (word in definitions and words[at + 1 : at + 2] == ["("])
        ]
    return found
