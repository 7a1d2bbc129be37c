"""A lock on a file or a folder. It ends with the process that holds it, however that ends."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def locked(path: Path) -> Iterator[None]:
        """Raises BlockingIOError if another process holds it."""
        # Windows can neither open a folder nor remove one with an open file in it, so the lock is on a file elsewhere.
        key = hashlib.sha256(os.fsencode(os.path.normcase(path.resolve(strict=True)))).hexdigest()[:32]
        lock = Path(tempfile.gettempdir(), f"paylab-{key}.lock")
        with os.fdopen(os.open(lock, os.O_RDWR | os.O_CREAT), "rb") as file:
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            except PermissionError as error:
                raise BlockingIOError(*error.args) from error
            try:
                yield
            finally:
                msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)
        with suppress(OSError):  # It stays if another process has it open.
            lock.unlink()

else:
    import fcntl

    @contextmanager
    def locked(path: Path) -> Iterator[None]:
        """Raises BlockingIOError if another process holds it."""
        descriptor = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
        finally:
            os.close(descriptor)
