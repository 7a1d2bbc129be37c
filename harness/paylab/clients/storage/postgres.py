"""A PostgreSQL database that belongs to one case, and the server that it is made on."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import compress, starmap
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import make_conninfo
from psycopg.rows import dict_row
from psycopg.sql import SQL, Identifier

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
)
from paylab.clients.storage.server import ADMIN_TIMEOUT_S, CONNECT_TIMEOUT_S, Server, throwaway_name
from paylab.config.database import replace_parameters
from paylab.errors import InputError, LabError, NotApplicable
from paylab.stages.base import Stage

_LOCK_TIMEOUT_MS = 500
_DUMP = "/tmp/paylab-setup.dump"
_USER_TABLES = (
    "select c.oid::regclass::text from pg_class c join pg_namespace n on n.oid = c.relnamespace "
    "where c.relkind in ('r', 'p') and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'"
)
_LOCKED_BY_US = " and c.oid in (select relation from pg_locks where pid = pg_backend_pid())"
_WRITABLE_COLUMNS = (
    "select quote_ident(attname), typcategory = 'S', typname from pg_attribute join pg_type t on t.oid = atttypid "
    "where attrelid = %s::regclass and attnum > 0 and not attisdropped and attgenerated = ''"
)
_RENAMED = "regexp_replace({}::text, current_setting('paylab.names'), current_setting('paylab.renamed'), 'g')"
_FAILURE = (
    "create or replace function paylab_fails() returns trigger language plpgsql "
    "as $$ begin raise 'paylab made this write fail' using errcode = 'io_error'; end $$"
)
# A database cannot be copied while anyone is connected to it, and two targets may name the same one.
_copying = threading.Lock()


class PostgresServer(Server):
    def storage(self, name: str, timeout_s: float) -> Storage:
        return PostgresStorage(self, name, timeout_s)

    def connect(self, name: str, timeout_s: float) -> psycopg.Connection[Any]:
        where = make_conninfo(**self._url.options, host=self._address.host, port=self._address.port, dbname=name)
        db = psycopg.connect(where, autocommit=True, connect_timeout=CONNECT_TIMEOUT_S, prepare_threshold=None)
        db.execute("select set_config('statement_timeout', %s, false)", [str(round(timeout_s * 1000))])
        return db

    def copy_users_database(self, *, may_start_empty: bool) -> str:
        source = self._url.name
        with _copying, self._admin() as db:
            if not db.execute("select from pg_database where datname = %s", [source]).rowcount:
                return _create(db, "template0")
            in_use = "select from pg_stat_activity where datname = %s and pid <> pg_backend_pid()"
            if db.execute(in_use, [source]).rowcount and self._is_empty(source):
                return _create(db, "template0")
            try:
                return _create(db, source)
            except (errors.ObjectInUse, errors.InsufficientPrivilege) as error:
                if may_start_empty or self._is_empty(source):
                    return _create(db, "template0")
                raise InputError(
                    f"Each case needs a copy of the database `{source}`, and it cannot be copied: {_reason(error)}",
                    next_step="Close its other connections and make this role its owner, or build it in `setup`.",
                ) from error

    def copy(self, template: str) -> str:
        with self._admin() as db:
            return _create(db, template)

    def drop(self, name: str) -> None:
        with self._admin() as db:
            db.execute(SQL("drop database if exists {} with (force)").format(Identifier(name)))

    def dump_sidecar(self, stage: Stage) -> bytes:
        return stage.run_in_sidecar(self._url.host, ["pg_dump", "-Fc", "-Z0", *self._login()], {})

    def restore_sidecar(self, stage: Stage, dump: bytes) -> None:
        restore = ["pg_restore", "--clean", "--if-exists", "--single-transaction", *self._login(), _DUMP]
        stage.run_in_sidecar(self._url.host, restore, {_DUMP: dump})

    def _login(self) -> list[str]:
        """Inside the sidecar, over its own socket, where the official image asks for no password."""
        url = self._url
        return ["--username", url.options.get("user", "postgres"), "--port", str(url.port), "--dbname", url.name]

    def _is_empty(self, name: str) -> bool:
        with self.connect(name, ADMIN_TIMEOUT_S) as db:
            return not _tables(db)

    @contextmanager
    def _admin(self) -> Iterator[psycopg.Connection[Any]]:
        try:
            try:
                db = self.connect("postgres" if self._url.name != "postgres" else "template1", ADMIN_TIMEOUT_S)
            except psycopg.OperationalError:
                db = self.connect(self._url.name, ADMIN_TIMEOUT_S)
            with db:
                yield db
        except errors.InsufficientPrivilege as error:
            raise InputError(
                "Each case gets a throwaway database, and the role in `database` may not create one.",
                next_step=f"As a superuser, run: ALTER ROLE {self._url.options.get('user', 'NAME')} CREATEDB",
            ) from error
        except psycopg.Error as error:
            raise LabError(
                f"PostgreSQL at {self._address} cannot be used, so your target was not tested: {_reason(error)}",
                next_step="Check that it runs, and the user and password in `database`.",
            ) from error


class PostgresStorage(Storage):
    def __init__(self, server: PostgresServer, name: str, timeout_s: float) -> None:
        self._server, self._name, self._timeout_s = server, name, timeout_s
        self._db: psycopg.Connection[Any] | None = None
        # Each puts the rows of one table back.
        self._inserts: list[str] = []

    def _read(self, queries: Mapping[str, str], parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        with self._reader() as db:
            return {name: _rows(db, name, query, parameters) for name, query in queries.items()}

    def _contents(self) -> dict[str, list[dict[str, Any]]]:
        with self._reader() as db:
            names = sorted(_tables(db))
            rows = db.cursor(row_factory=dict_row)
            return {name: rows.execute(f"select * from {name} limit {MOST_TABLE_ROWS}").fetchall() for name in names}

    def tables_read(self, query: str, parameters: Mapping[str, Any]) -> list[str]:
        with self._reader() as db:
            _rows(db, "state", query, parameters)
            return sorted(_tables(db, _LOCKED_BY_US))

    def tables(self) -> list[str]:
        with self._reader() as db:
            return sorted(_tables(db))

    @contextmanager
    def failing_writes(self, tables: list[str]) -> Iterator[None]:
        db = self._connection()
        trigger = "create trigger paylab_fails before insert or update or delete on {} execute function paylab_fails()"
        try:
            with db.transaction():
                # The server has quoted the names.
                for statement in (_FAILURE, *map(trigger.format, tables)):
                    db.execute(statement)
        except psycopg.Error as error:
            raise cannot_fail_writes(_reason(error)) from error
        yield
        try:
            db.execute("drop function paylab_fails() cascade")
        except psycopg.Error as error:
            raise cannot_restore_writes(_reason(error)) from error

    @contextmanager
    def stalling_writes(self) -> Iterator[None]:
        db = self._connection()
        with suppress(psycopg.Error):
            db.execute(f"begin; set local lock_timeout = {_LOCK_TIMEOUT_MS}")
            db.execute(f"lock table {', '.join(_tables(db))} in share mode")
        try:
            yield
        finally:
            with suppress(psycopg.Error):
                db.execute("rollback")

    def save_rows(self) -> None:
        with self._every_table() as (db, tables):
            for number, table in enumerate(tables):
                columns = db.execute(_WRITABLE_COLUMNS, [table]).fetchall()
                names, values = ", ".join(each[0] for each in columns), ", ".join(starmap(_renamed, columns))
                db.execute(f"create temp table paylab_{number} as select {names} from only {table}")
                source = f"select {values} from pg_temp.paylab_{number}"
                self._inserts.append(f"insert into {table} ({names}) overriding system value {source}")

    def restore_rows(self, names: str, suffix: str) -> None:
        with self._every_table() as (db, tables):
            settings = "select set_config('paylab.names', %s, true), set_config('paylab.renamed', %s, true)"
            db.execute(settings, [names, rf"\&{suffix}"])
            # Foreign keys are checked at the end of a statement, so within one the order of the tables is free.
            for statements in filter(None, ([f"delete from only {table}" for table in tables], self._inserts)):
                db.execute(f"with {', '.join(f's{n} as ({each})' for n, each in enumerate(statements))} select")

    @contextmanager
    def _every_table(self) -> Iterator[tuple[psycopg.Connection[Any], list[str]]]:
        """In a transaction. Yields the tables that have rows, under names that the server has quoted."""
        db = self._connection()
        try:
            with db.transaction():
                db.execute(f"set local lock_timeout = {_LOCK_TIMEOUT_MS}")
                names = _tables(db)
                tests = ", ".join(f"exists (select from only {name})" for name in names)
                (has_rows,) = db.execute(f"select array[{tests}]::bool[]").fetchall()[0]
                yield db, list(compress(names, has_rows))
        except psycopg.Error as error:
            raise NotApplicable(f"the rows of its database could not be restored: {_reason(error)}") from error

    def default_isolation(self) -> Any:
        return self._ask("select current_setting('default_transaction_isolation')")[0]

    def waiting_for(self, pids: list[int]) -> list[int]:
        """The server's processes that wait for a lock which one of these has."""
        return self._ask("select pid from pg_locks where not granted and pg_blocking_pids(pid) && %s::int[]", pids)

    def _ask(self, query: str, *values: Any) -> list[Any]:
        try:
            return [value for (value,) in self._connection().execute(query, values)]
        except psycopg.Error as error:
            raise _server_failed(error) from error

    def close(self) -> None:
        if self._db:
            self._db.close()

    def _connection(self) -> psycopg.Connection[Any]:
        if self._db is None or self._db.closed:
            try:
                self._db = self._server.connect(self._name, self._timeout_s)
            except psycopg.Error as error:
                raise LabError(f"PostgreSQL refused paylab, so your target was not judged: {_reason(error)}") from error
        return self._db

    @contextmanager
    def _reader(self) -> Iterator[psycopg.Connection[Any]]:
        db = self._connection()
        try:
            with db.transaction(force_rollback=True):
                # Once a transaction has read something, no query can make it writable again.
                db.execute("set transaction isolation level repeatable read, read only; select 1")
                yield db
        except psycopg.OperationalError as error:
            raise _server_failed(error) from error


def _tables(db: psycopg.Connection[Any], condition: str = "") -> list[str]:
    return [name for (name,) in db.execute(_USER_TABLES + condition)]


def _create(db: psycopg.Connection[Any], template: str) -> str:
    name = throwaway_name()
    db.execute(SQL("create database {} template {}").format(Identifier(name), Identifier(template)))
    return name


def _rows(db: psycopg.Connection[Any], name: str, query: str, parameters: Mapping[str, Any]) -> list[Any]:
    values: list[str | None] = []

    def bind(parameter: str) -> str:
        # As text, which the server reads as whatever type the column has.
        values.append(None if parameters[parameter] is None else str(parameters[parameter]))
        return f"${len(values)}"

    try:
        # A pipeline uses the extended protocol, in which the server takes one statement only.
        with db.pipeline():
            cursor = psycopg.RawCursor(db).execute(replace_parameters(query, bind), values)
        return cursor.fetchmany(MOST_ROWS)
    except errors.ReadOnlySqlTransaction as error:
        raise refused_write(name) from error
    except errors.UndefinedTable as error:
        raise cannot_read(name, _reason(error)) from error
    except errors.QueryCanceled as error:
        raise query_timed_out(name) from error
    except (errors.DeadlockDetected, errors.LockNotAvailable) as error:
        raise tables_locked(name) from error
    except psycopg.OperationalError:
        raise
    except psycopg.Error as error:
        raise bad_query(name, _reason(error)) from error


def _server_failed(error: psycopg.Error) -> LabError:
    return LabError(f"PostgreSQL failed, so your target was not judged: {_reason(error)}")


def _reason(error: psycopg.Error) -> str:
    return error.diag.message_primary or str(error).partition("\n")[0]


def _renamed(column: str, is_text: bool, type_name: str) -> str:
    """A text is not cast to its column's type, since that would cut it short in silence."""
    if type_name in ("json", "jsonb"):
        return f"{_RENAMED.format(column)}::{type_name}"
    return _RENAMED.format(column) if is_text else column
