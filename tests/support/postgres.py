"""A throwaway PostgreSQL server on loopback, from the binaries that are installed."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from support.containers import skip_outside_ci
from support.loopback import reserved_port

PASSWORD = "throwaway-word"
TIMEOUT_S = 300


class Postgres:
    def __init__(self, port):
        self.port = port

    def url(self, database, user="shop"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres", user="admin"):
        with psycopg.connect(self.url(database, user), autocommit=True) as db:
            cursor = db.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def databases(self):
        return {name for (name,) in self.sql("select datname from pg_database")}


@contextmanager
def local_server():
    """Its role `shop` may create databases, and is no superuser."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    if not found:
        skip_outside_ci("PostgreSQL is not installed")
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, reserved_port() as port:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            argv = [Path(found).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(argv, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT_S)

        server = Postgres(port)
        login = ["-U", "admin", "-A", "scram-sha-256", "--pwfile", "password"]
        run("initdb", "--no-sync", *login, "-E", "UTF8", "--no-locale")
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {server.port} -k {folder}")
        try:
            server.sql(f"create role shop login createdb password '{PASSWORD}'")
            yield server
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
