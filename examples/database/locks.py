"""Shops that check and then act, and rely on a lock or on the isolation level to keep rivals out."""

import threading
from contextlib import suppress

from claims import CheckThenAct
from psycopg import IsolationLevel
from psycopg.errors import DeadlockDetected, SerializationFailure
from shop import Change, Db, connect

RETRIES = 3


class AdvisoryLock(CheckThenAct):
    def apply(self, db: Db, change: Change) -> None:
        db.execute("select pg_advisory_xact_lock(hashtext(%s))", [change.payment])
        super().apply(db, change)


class Mutex(CheckThenAct):
    """Flawed: it is right on one instance, but a second instance has a mutex of its own."""

    mutex = threading.Lock()

    def handle(self, change: Change) -> None:
        with self.mutex:
            super().handle(change)


class Serializable(CheckThenAct):
    def transaction(self) -> Db:
        db = connect()
        db.isolation_level = IsolationLevel.SERIALIZABLE
        return db

    def handle(self, change: Change) -> None:
        for _ in range(RETRIES):
            with suppress(SerializationFailure, DeadlockDetected):
                return self.attempt(change)
        return self.attempt(change)

    def attempt(self, change: Change) -> None:
        super().handle(change)


class AcknowledgesSerializationFailure(Serializable):
    """Flawed: it supposes that the rival was a copy of this event, and answers 200."""

    def attempt(self, change: Change) -> None:
        with suppress(SerializationFailure):
            super().attempt(change)
