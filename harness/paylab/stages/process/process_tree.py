"""Watching, reaping and killing the processes below this one, and ending with the one above."""

import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

WATCHED_SIGNALS = (signal.SIGCHLD, signal.SIGTERM)
_SWEEP_TIMEOUT_S = 5
_SWEEP_PAUSE_S = 0.001


class Signals:
    """SIGCHLD and SIGTERM, as something to select on."""

    def __init__(self) -> None:
        self._reader, self._writer = socket.socketpair()
        self._writer.setblocking(False)
        signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
        for number in WATCHED_SIGNALS:
            signal.signal(number, lambda *_: None)

    def fileno(self) -> int:
        return self._reader.fileno()

    def told_to_stop(self) -> bool:
        """Waits for a signal, unless one has come since the last call."""
        return signal.SIGTERM in self._reader.recv(4096)


def signal_group(leader: int, number: int) -> None:
    # macOS answers EPERM for a group that has only zombies left.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def reap() -> Iterator[tuple[int, int]]:
    """The pid and exit code of each child that has ended."""
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            yield ended[0], os.waitstatus_to_exitcode(ended[1])


def kill_descendants() -> None:
    """Return once they are all dead and reaped, those that were started meanwhile too."""
    deadline = time.monotonic() + _SWEEP_TIMEOUT_S
    while _has_children() and time.monotonic() < deadline:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        time.sleep(_SWEEP_PAUSE_S)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def end_with_server(server_pipe: int, number: int) -> None:
    """Signal this process's group if the fork server dies, which alone can write to `server_pipe` and never does."""

    def watch() -> None:
        os.read(server_pipe, 1)
        os.killpg(0, number)

    threading.Thread(target=watch, name="server-watch", daemon=True).start()
