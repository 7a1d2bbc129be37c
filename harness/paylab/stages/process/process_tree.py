"""Forking, watching, reaping and killing the processes below this one, and ending with the one above."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

_WATCHED_SIGNALS = (signal.SIGCHLD, signal.SIGTERM)
_SWEEP_TIMEOUT_S = 5
_LOOK_EVERY_S = 0.001
_LOOKS_BETWEEN_SWEEPS = 20


class Signals:
    """SIGCHLD and SIGTERM, as something to select on."""

    def __init__(self) -> None:
        self._reader, self._writer = socket.socketpair()
        self._writer.setblocking(False)
        signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
        for number in _WATCHED_SIGNALS:
            signal.signal(number, lambda *_: None)

    def fileno(self) -> int:
        return self._reader.fileno()

    def told_to_stop(self) -> bool:
        """Waits for a signal, unless one has come since the last call."""
        return signal.SIGTERM in self._reader.recv(4096)


def fork() -> int:
    """The child must call `start_afresh`. A signal that reached it before then would be taken for the parent's."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED_SIGNALS)
    if pid := os.fork():
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _WATCHED_SIGNALS)
    return pid


def start_afresh(streams: Sequence[int], keep: Collection[int] = ()) -> None:
    """Take these as stdin, stdout and stderr, and drop the parent's other descriptors and its signal handlers.

    Python reseeds `random` by itself after a fork.
    """
    signal.set_wakeup_fd(-1)
    for number in _WATCHED_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for standard, descriptor in enumerate(streams):
        os.dup2(descriptor, standard)
    for descriptor in {int(name) for name in os.listdir("/dev/fd")} - {0, 1, 2, *keep}:
        with suppress(OSError):
            os.close(descriptor)


def exit_code_of(main: Callable[[], int | None]) -> int:
    """What Python would exit with, and print, if that were its whole program."""
    try:
        return main() or 0
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    return 1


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
    while has_children() and time.monotonic() < deadline:
        parents, below = dict(_parents()), {os.getpid()}
        while below := {pid for pid, parent in parents.items() if parent in below}:
            for pid in below:
                del parents[pid]
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)
        # A large process takes a while to die, and a sweep reads the whole process table.
        for _ in range(_LOOKS_BETWEEN_SWEEPS):
            time.sleep(_LOOK_EVERY_S)
            if not has_children():
                return


def _parents() -> Iterator[tuple[int, int]]:
    """Each process's pid, and its parent's."""
    if sys.platform == "linux":
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb", buffering=0) as stat:
                yield int(name), int(stat.read().rpartition(b")")[2].split()[1])
    else:
        numbers = subprocess.check_output(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="]).split()
        yield from zip(map(int, numbers[::2]), map(int, numbers[1::2]), strict=True)


def has_children() -> bool:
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

    in_thread(watch)


def in_thread(work: Callable[..., None], *args: object) -> threading.Thread:
    """One that ends with its process."""
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread
