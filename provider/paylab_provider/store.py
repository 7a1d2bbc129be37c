"""The provider's one SQLite file: its records, its counters and its event log."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from paylab_provider.records import Movement, Record, Setting, StoredAnswer
from paylab_provider.refusals import Json

Stored = TypeVar("Stored", bound=Record | Movement | StoredAnswer | Setting)

# No fsync: the lab kills the process, never the machine, and the kernel keeps what was written.
SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE IF NOT EXISTS records (
    seq INTEGER PRIMARY KEY, kind TEXT, id TEXT, account TEXT, body TEXT, UNIQUE (kind, id, account)
);
CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value NUMERIC) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS events (seq INTEGER PRIMARY KEY, body TEXT);
COMMIT;
"""


class Store:
    """Use it inside `transaction()`. Readers and writers take one lock, so event order is the order of effects."""

    def __init__(self, path: Path | None, *, read_only: bool = False) -> None:
        """Without a path it lives in memory."""
        uri = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rwc'}" if path else ":memory:"
        self._db = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
        if not read_only:
            self._db.executescript(SCHEMA)
        # Reentrant, and wholly given up while waiting. Never wait on it inside a transaction.
        self.lock = threading.Condition()

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Transactions nest. An exception undoes the innermost one, with the events that it recorded."""
        with self.lock:
            self._db.execute("SAVEPOINT work")
            try:
                yield
            except BaseException:
                self._db.execute("ROLLBACK TO work")
                raise
            finally:
                self._db.execute("RELEASE work")

    def put(self, record: Record | Movement | StoredAnswer | Setting) -> None:
        self._db.execute(
            "INSERT INTO records (kind, id, account, body) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (kind, id, account) DO UPDATE SET body = excluded.body",
            (type(record).__name__, record.id, record.account, json.dumps(vars(record))),
        )

    def get(self, kind: type[Stored], record_id: str | None) -> Stored | None:
        found = self._select(kind, "AND id = ?", [record_id])
        return found[0] if found else None

    def load(self, kind: type[Stored], record_id: str | None) -> Stored:
        """A record that another one names, and that therefore exists."""
        (record,) = self._select(kind, "AND id = ?", [record_id])
        return record

    def find(self, kind: type[Stored], **equal: object) -> list[Stored]:
        """The records whose fields have these values, oldest first."""
        # The names come from our own code, never from a request.
        columns = [name if name in ("id", "account") else f"json_extract(body, '$.{name}')" for name in equal]
        return self._select(kind, " ".join(f"AND {column} = ?" for column in columns), list(equal.values()))

    def _select(self, kind: type[Stored], tests: str, values: list[object]) -> list[Stored]:
        rows = self._db.execute(
            f"SELECT body FROM records WHERE kind = ? {tests} ORDER BY seq", [kind.__name__, *values]
        )
        build: Any = kind
        return [build(**json.loads(body)) for (body,) in rows]

    def count(self, name: str, step: float = 1) -> Any:
        """Adds to a counter and returns its new value."""
        self._db.execute(
            "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = value + excluded.value",
            (name, step),
        )
        return self._counter(name)

    def _counter(self, name: str) -> Any:
        return self._db.execute("SELECT coalesce(max(value), 0) FROM counters WHERE name = ?", (name,)).fetchone()[0]

    def dialect(self) -> str | None:
        chosen = self.get(Setting, "dialect")
        return chosen.value if chosen else None

    def now_s(self) -> int:
        """The provider's clock, which a scenario can move forward."""
        return int(time.time() + self._counter("clock_offset_s"))

    def advance_clock(self, seconds: float) -> None:
        self.count("clock_offset_s", seconds)

    def record(self, event_type: str, **fields: object) -> None:
        event = {"type": event_type, "clock_ns": time.monotonic_ns(), **fields}
        self._db.execute("INSERT INTO events (body) VALUES (?)", (json.dumps(event),))
        self.lock.notify_all()

    def events(self, after: int) -> list[Json]:
        rows = self._db.execute("SELECT seq, body FROM events WHERE seq > ? ORDER BY seq", (after,))
        return [{"seq": seq, **json.loads(body)} for seq, body in rows]

    def times_fired(self, fault_id: str) -> int:
        query = "SELECT count(*) FROM events WHERE json_extract(body, '$.fault') = ?"
        return int(self._db.execute(query, (fault_id,)).fetchone()[0])
