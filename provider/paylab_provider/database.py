"""Opens the provider's SQLite file, and brings one from an earlier release up to date."""

import sqlite3
from contextlib import closing
from pathlib import Path

from paylab_provider.core.store import SCHEMA, Store
from paylab_provider.dialects import DIALECTS
from paylab_provider.upgrades import UPGRADES

# Kept in SQLite's `user_version`.
VERSION = len(UPGRADES)


def open_store(path: Path | None) -> Store:
    """Without a path it lives in memory. Raises sqlite3.Error if the file cannot be used."""
    db = _connect(path, "rwc")
    try:
        # First, so that a newer file is refused untouched.
        _version(db)
        # No fsync: the lab kills the process, never the machine, and the kernel keeps what was written.
        db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;")
        _upgrade(db, SCHEMA)
        return _store(db)
    except BaseException:
        db.close()
        raise


def read_store(path: Path) -> Store:
    """A copy in memory, so that even an upgrade leaves the file as it is. Raises sqlite3.Error."""
    copy = _connect(None)
    with closing(_connect(path, "ro")) as db:
        _version(db)
        db.backup(copy)
    _upgrade(copy)
    return _store(copy)


def _connect(path: Path | None, mode: str = "") -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}" if path else ":memory:"
    return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)


def _store(db: sqlite3.Connection) -> Store:
    store = Store(db)
    if (name := store.setting("dialect")) and name not in DIALECTS:
        raise sqlite3.DatabaseError(f"a newer paylab wrote it (in the dialect {name}), so upgrade paylab")
    return store


def _version(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise sqlite3.DatabaseError(
            f"a newer paylab wrote it (format {version}; this one reads up to {VERSION}), so upgrade paylab"
        )
    return version


def _upgrade(db: sqlite3.Connection, schema: tuple[str, ...] = ()) -> None:
    """One transaction, the version included: a failure or a kill leaves the earlier format whole."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        for statement in schema:
            db.execute(statement)
        for version in range(_version(db), VERSION):
            try:
                UPGRADES[version](db)
            except (KeyError, TypeError, ValueError) as error:
                raise sqlite3.DatabaseError(f"a row is not in format {version}: {error!r}") from error
            db.execute(f"PRAGMA user_version = {version + 1}")
