"""A throwaway MariaDB server on loopback, from the binaries that are installed. MYSQLD names a MySQL to use instead."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pymysql
import pytest

from support.containers import skip_outside_ci
from support.loopback import reserved_port
from support.postgres import PASSWORD, TIMEOUT_S

POLL_S = 0.05


class MySql:
    def __init__(self, port, folder):
        self.port, self.socket = port, f"{folder}/socket"
        self.is_mariadb = "MYSQLD" not in os.environ

    def url(self, database, user="shop"):
        return f"mysql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def connect(self, database=None, user="root"):
        password = "" if user == "root" else PASSWORD
        login = {"user": user, "password": password, "ssl_disabled": True}
        return Connection(unix_socket=self.socket, database=database, autocommit=True, read_timeout=TIMEOUT_S, **login)

    def sql(self, statement, database=None, user="root"):
        with self.connect(database, user) as db:
            return db.execute(statement).fetchall()

    def databases(self):
        return {name for (name,) in self.sql("show databases")}


class Connection(pymysql.Connection):
    """With `execute`, as the drivers of the other databases have it."""

    def execute(self, statement):
        cursor = self.cursor(ListCursor)
        cursor.execute(statement)
        return cursor


class ListCursor(pymysql.cursors.Cursor):
    def fetchall(self):
        return list(super().fetchall())


@pytest.fixture(scope="module")
def mysql():
    """Its user `shop` has all privileges on the databases `own_*` and `paylab_*`, and no other."""
    program = os.environ.get("MYSQLD") or shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        skip_outside_ci("MariaDB is not installed")
    with tempfile.TemporaryDirectory() as folder, reserved_port() as port, Path(folder, "log").open("w") as log:
        server = MySql(port, folder)
        options = ["--no-defaults", f"--datadir={folder}/data", *(["--user=root"] if os.geteuid() == 0 else [])]
        if server.is_mariadb:
            options += ["--innodb-log-file-size=8M"]
            install = ["mariadb-install-db", *options, "--skip-test-db", "--auth-root-authentication-method=normal"]
        else:
            options += ["--mysqlx=off", "--log-bin-trust-function-creators"]
            install = [program, *options, "--initialize-insecure"]
        subprocess.run(install, check=True, stdout=log, stderr=log, timeout=TIMEOUT_S)
        where = ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={server.socket}"]
        with subprocess.Popen([program, *options, *where], stdout=log, stderr=log) as process:
            try:
                _await_start(server, process, Path(log.name))
                server.sql(f"create user shop identified by '{PASSWORD}'")
                for prefix in ("own", "paylab"):
                    server.sql(f"grant all on `{prefix}\\_%`.* to shop")
                yield server
            finally:
                process.kill()


def _await_start(server, process, log):
    deadline = time.monotonic() + TIMEOUT_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(pymysql.OperationalError):
            server.sql("select 1")
            return
        time.sleep(POLL_S)
    raise AssertionError(f"The server did not start:\n{log.read_text()}")


def own_database(server, *statements):
    """Makes a database of the user's, and returns its name. Root runs the statements, with that for `{name}`."""
    name = f"own_{os.urandom(4).hex()}"
    server.sql(f"create database {name} collate utf8mb4_bin")
    with server.connect(name) as db:
        for statement in statements:
            db.execute(statement.replace("{name}", name))
    return name
