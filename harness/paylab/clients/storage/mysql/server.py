"""A MySQL or MariaDB server, on which databases are copied and dropped."""

import json
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import pymysql
from pymysql.constants import ER

from paylab.clients.storage import Storage
from paylab.clients.storage.mysql.dump import dump
from paylab.clients.storage.mysql.sql import Connection, code, literal, quoted, reason, run
from paylab.clients.storage.mysql.storage import TRIGGER_ADVICE, MySqlStorage
from paylab.clients.storage.server import ADMIN_TIMEOUT_S, CONNECT_TIMEOUT_S, Server, throwaway_name
from paylab.config.database import ServerUrl
from paylab.errors import InputError, LabError
from paylab.stages.base import Address, Stage

# The client's own errors, all of which are about the connection.
_CLIENT_ERRORS = range(2000, 3000)
_USUAL_ADVICE = "Mend what is named, or give the user in `database` all privileges on it and on `paylab\\_%`."
_ADVICE = {
    ER.BINLOG_CREATE_ROUTINE_NEED_SUPER: TRIGGER_ADVICE,
    ER.PROCACCESS_DENIED_ERROR: "As root, run GRANT SHOW_ROUTINE ON *.* (MySQL) or GRANT SELECT ON mysql.proc "
    "(MariaDB) for the user in `database`.",
}


class MySqlServer(Server):
    def __init__(self, url: ServerUrl, address: Address) -> None:
        super().__init__(url, address)
        self._lock = threading.Lock()
        self._dumps: dict[str, list[str]] = {}

    def storage(self, name: str, timeout_s: float) -> Storage:
        # The server's own limit on a query must end it first.
        return MySqlStorage(partial(self._connect, name, timeout_s + CONNECT_TIMEOUT_S), self._url.name, timeout_s)

    def copy_users_database(self, *, may_start_empty: bool) -> str:
        with self._admin() as db:
            try:
                db.select_db(self._url.name)
            except pymysql.Error as error:
                # The server does not tell a user without access whether the database exists.
                if code(error) != ER.BAD_DB_ERROR and not (may_start_empty and code(error) == ER.DBACCESS_DENIED_ERROR):
                    raise self._not_copied(error) from error
                return self._create([])
        return self._create(self._dump(self._url.name))

    def copy(self, template: str) -> str:
        with self._lock:
            if template not in self._dumps:
                self._dumps[template] = self._dump(template)
        return self._create(self._dumps[template])

    def drop(self, name: str) -> None:
        with self._admin() as db:
            # An open transaction would keep the tables from being dropped.
            for (session,) in run(db, f"select id from information_schema.processlist where db = {literal(name)}"):
                with suppress(pymysql.OperationalError):
                    run(db, f"kill {session}")
            run(db, f"drop database if exists {quoted(name)}")

    def dump_sidecar(self, stage: Stage) -> bytes:
        return json.dumps(self._dump(self._url.name)).encode()

    def restore_sidecar(self, stage: Stage, dump: bytes) -> None:
        # This goes over the network, so it must be sure whose server it is. A stage names its sidecars itself.
        if self._address.host == self._url.host:
            raise LabError("This runtime has no sidecars.")
        self.drop(self._url.name)
        self._create(json.loads(dump), self._url.name)

    def _dump(self, name: str) -> list[str]:
        with self._admin() as db:
            try:
                db.select_db(name)
                return dump(db)
            except pymysql.Error as error:
                raise self._not_copied(error) from error

    def _create(self, statements: list[str], name: str = "") -> str:
        name = name or throwaway_name()
        with self._admin() as db:
            try:
                run(db, f"create database {quoted(name)}")
            except pymysql.Error as error:
                if code(error) != ER.DBACCESS_DENIED_ERROR:
                    raise
                [(account,)] = run(db, "select current_user()")
                user, _, host = account.rpartition("@")
                raise InputError(
                    "Each case gets a throwaway database, and the user in `database` may not create one.",
                    next_step=f"As root, run: GRANT ALL ON `paylab\\_%`.* TO {literal(user)}@{literal(host)}",
                ) from error
            try:
                db.select_db(name)
                for statement in statements:
                    run(db, statement)
            except BaseException as error:
                # Nobody else knows its name yet.
                with suppress(LabError):
                    self.drop(name)
                if isinstance(error, pymysql.Error):
                    raise self._not_copied(error) from error
                raise
        return name

    def _not_copied(self, error: pymysql.Error) -> Exception:
        if code(error) in _CLIENT_ERRORS:
            return self._unusable(error)
        return InputError(
            f"Each case needs a copy of the database `{self._url.name}`, and it cannot be copied: {reason(error)}",
            next_step=_ADVICE.get(code(error), _USUAL_ADVICE),
        )

    def _unusable(self, error: pymysql.Error) -> LabError:
        return LabError(
            f"MySQL at {self._address} cannot be used, so your target was not tested: {reason(error)}",
            next_step="Check that it runs, and the user and password in `database`.",
        )

    @contextmanager
    def _admin(self) -> Iterator["Connection[Any]"]:
        try:
            with closing(self._connect(None, ADMIN_TIMEOUT_S)) as db:
                yield db
        except pymysql.Error as error:
            raise self._unusable(error) from error

    def _connect(self, name: str | None, timeout_s: float) -> "Connection[Any]":
        host, options = self._address.host, self._url.options
        is_socket = host.startswith("/")
        return pymysql.connect(
            host="localhost" if is_socket else host,
            port=self._address.port,
            unix_socket=host if is_socket else None,
            user=options.get("user"),
            # The driver would encode a text as Latin-1.
            password=options.get("password", "").encode(errors="surrogateescape"),
            database=name,
            charset="utf8mb4",
            autocommit=True,
            # Preparing TLS costs more than all the rest of a connection, and the server is on this machine.
            ssl_disabled="tls" not in options,
            connect_timeout=CONNECT_TIMEOUT_S,
            read_timeout=timeout_s,
            write_timeout=timeout_s,
            init_command="set sql_mode = replace(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')",
        )
