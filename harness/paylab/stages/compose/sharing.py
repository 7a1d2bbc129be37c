"""Folders that the harness shares with a target, which runs as a user of its own."""

import functools
import os
import stat
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from paylab.stages.compose.project import SCRATCH

# The kernel's form of `u::rwx,g::rwx,o::rwx`. As a folder's default ACL, it stands in for every creator's umask.
_OPEN_ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", tag, 0o7, -1) for tag in (0x01, 0x04, 0x20))
_SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")


def make_shared(folder: Path) -> None:
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    with suppress(OSError):  # Not every file system has ACLs.
        os.setxattr(folder, "system.posix_acl_default", _OPEN_ACL)


def share_contents(folder: Path) -> None:
    """Let the target write what the harness copied there."""
    for path in (folder, *folder.rglob("*")):
        _share(path)


@functools.cache
def share_databases_when_opened() -> None:
    """Keep the harness's reading of a SQLite database from locking its owner out.

    A reader creates the -wal and -shm files if they are missing, as its own and with the database's mode. At SQLite's
    usual 644 the target could never write again, and would be blamed for it. So the mode changes before any reading.
    """
    sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "sqlite3.connect":
        return
    database = os.fsdecode(arguments[0])
    if database.startswith("file:"):
        database = "/" + unquote(database.removeprefix("file:").partition("?")[0]).lstrip("/")
    if Path(database).is_relative_to(SCRATCH):
        for suffix in _SQLITE_SUFFIXES:
            _share(Path(database + suffix))


def _share(path: Path) -> None:
    with suppress(FileNotFoundError):
        mode = path.lstat().st_mode
        if not stat.S_ISLNK(mode):
            path.chmod(stat.S_IMODE(mode) | (0o777 if mode & stat.S_IXUSR else 0o666))
