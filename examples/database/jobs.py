"""Shops that answer once a job is committed. A thread of the app polls for jobs, and books them."""

import logging
import threading
import time
from dataclasses import asdict

import psycopg
from flask import Flask
from psycopg.types.json import Jsonb
from shop import Change, Db, Shop, connect

POLL_S = 0.02


class Queue(Shop):
    take_job = "select id, change from jobs order by id limit 1 for update skip locked"

    def start(self, app: Flask) -> None:
        super().start(app)
        threading.Thread(target=self.poll, daemon=True).start()

    def apply(self, db: Db, change: Change) -> None:
        if self.claim(db, change.id):
            db.execute("insert into jobs (change) values (%s)", [Jsonb(asdict(change))])

    def poll(self) -> None:
        while True:
            try:
                with connect() as db:
                    while True:
                        self.work(db)
                        time.sleep(POLL_S)
            except psycopg.Error:
                logging.exception("The poller connects again. A job that it did not commit is still queued.")
                time.sleep(POLL_S)

    def work(self, db: Db) -> None:
        with db.transaction():
            for job, change in db.execute(self.take_job).fetchall():
                self.book(db, Change(**change))
                db.execute("delete from jobs where id = %s", [job])


class TakesJobUnlocked(Queue):
    """Flawed: the pollers of two instances take the same job."""

    take_job = "select id, change from jobs order by id limit 1"
