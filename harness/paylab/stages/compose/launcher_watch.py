"""Ends a harness whose launcher has been killed. Its container is no child of the launcher, and would run on."""

import fcntl
import os
import signal
import threading

from paylab.stages.compose import LOCK_VARIABLE


def end_with_launcher() -> None:
    if not (path := os.environ.get(LOCK_VARIABLE)):
        return
    lock = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        threading.Thread(target=_watch, args=(lock,), name="launcher-watch", daemon=True).start()
    else:
        # The host's locks do not reach an engine that runs in a virtual machine, so a free one proves nothing.
        os.close(lock)


def _watch(lock: int) -> None:
    fcntl.flock(lock, fcntl.LOCK_SH)
    os.close(lock)
    os.kill(os.getpid(), signal.SIGTERM)
