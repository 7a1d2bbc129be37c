"""Shops with the traffic of a large app: a pool, a poller, a health check, and a hundred statements for one event."""

import logging
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from claims import CheckThenAct
from flask import Flask
from shop import Change, Db, Shop, connect

POOL_SIZE = 5
POOL_TIMEOUT_S = 20
POLL_S = 0.01
# Each hook sends two statements, and runs before and after the event's own.
HOOKS = 24


class Busy(Shop):
    def start(self, app: Flask) -> None:
        super().start(app)
        # First in, first out, so that requests and the poller go round all of the connections.
        self.pool: queue.Queue[Db] = queue.Queue()
        for _ in range(POOL_SIZE):
            self.pool.put(connect())
        with self.transaction() as db:
            db.execute("select version()")
            db.execute("select tablename from pg_tables where schemaname = current_schema()")
            db.execute("insert into audit (event, note) values (%s, %s)", ["none", "started"])
        app.get("/health")(self.check_health)
        threading.Thread(target=self.poll, daemon=True).start()

    @contextmanager
    def transaction(self) -> Iterator[Db]:
        db = self.pool.get(timeout=POOL_TIMEOUT_S)
        try:
            if db.closed:
                db = connect()
            with db.transaction():
                yield db
        finally:
            self.pool.put(db)

    def check_health(self) -> str:
        with self.transaction() as db:
            db.execute("select 1")
        return "ok"

    def poll(self) -> None:
        while True:
            try:
                with self.transaction() as db:
                    self.read_setting(db, 0)
                    db.execute("select id from jobs order by id limit 1 for update skip locked")
            except (psycopg.Error, queue.Empty):
                logging.exception("A poll failed")
            time.sleep(POLL_S)

    def handle(self, change: Change) -> None:
        with self.transaction() as db:
            self.run_hooks(db, change, "before")
            self.apply(db, change)
            self.run_hooks(db, change, "after")

    def run_hooks(self, db: Db, change: Change, when: str) -> None:
        for hook in range(HOOKS):
            note = f"hook {hook} is {self.read_setting(db, hook)} {when} the change"
            db.execute("insert into audit (event, note) values (%s, %s)", [change.event, note])

    def read_setting(self, db: Db, number: int) -> str:
        [(value,)] = db.execute("select value from settings where name = %s", [f"setting-{number}"])
        return value


class BusyCheckThenAct(Busy, CheckThenAct):
    """Flawed: in the middle of all those statements, two copies of an event both find no credit."""
