"""The fork server: imports the services once, then forks a fresh child for each part of each case.

The harness asks for a child with one byte, its role, and these descriptors: a status to the server, a connection to the
child, the child's log and, for a stdio target, its socket. The server answers on the status with the pid, and later
with the exit code. When the harness closes the status or dies, the child is killed, unless the status first named a
folder to keep. No token and no other detail of a case passes through this process, so none reaches a later child.
"""

import gc
import importlib
import io
import os
import selectors
import shutil
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, NoReturn

from paylab.stages.process import linux, process_tree, sandbox, service, supervisor
from paylab.stages.process.messages import Role

_MOST_DESCRIPTORS = 4
_STOP_TIMEOUT_S = 0.5
# Most children live for one short case, and need no collection at all.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


class _Kind(NamedTuple):
    main: Callable[[Connection, int], int]
    stop_signal: int


_KINDS = {
    Role.SERVICE: _Kind(service.main, signal.SIGKILL),
    Role.SUPERVISOR: _Kind(supervisor.main, signal.SIGTERM),
    Role.SANDBOX: _Kind(sandbox.main, signal.SIGKILL),
}


@dataclass
class _Child:
    pid: int
    role: Role
    status: Connection
    kept_folder: str | None = None


class _Server:
    def __init__(self, channel: socket.socket, root: Path) -> None:
        self._channel, self._root = channel, root
        self._children: dict[int, _Child] = {}
        self._server_pipe, _ = os.pipe()
        self._signals = process_tree.Signals()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._signals, selectors.EVENT_READ)

    def serve(self) -> None:
        """Until the harness goes, or sends SIGTERM."""
        self._selector.register(self._channel, selectors.EVENT_READ)
        while True:
            for key, _ in self._selector.select():
                if key.data:
                    self._listen_to(key.data)
                elif key.fileobj is self._signals:
                    if self._signals.told_to_stop():
                        return
                    self._reap()
                elif not self._take_request():
                    return

    def finish(self) -> None:
        """Kept stages run until their parts have ended, or until SIGTERM. All else goes at once."""
        self._selector.unregister(self._channel)
        for child in self._children.values():
            if not child.kept_folder and child.status.poll():
                self._listen_to(child)
            self._hang_up(child)
        if kept := {child.kept_folder for child in self._children.values() if child.kept_folder}:
            self._stop_unkept()
            for folder in self._root.iterdir():
                if folder.name not in kept:
                    shutil.rmtree(folder, ignore_errors=True)
            self._channel.close()
            while any(child.role != Role.SANDBOX for child in self._children.values()):
                if self._signals.told_to_stop():
                    break
                self._reap()
        for child in self._children.values():
            self._stop(child)
        process_tree.kill_descendants()
        shutil.rmtree(self._root, ignore_errors=True)

    def _take_request(self) -> bool:
        asked, descriptors, _, _ = socket.recv_fds(self._channel, 1, _MOST_DESCRIPTORS)
        if not asked:
            return False
        role, status = Role(asked), Connection(descriptors[0])
        # A signal that reached the child before it dropped our handlers would be taken for ours.
        signal.pthread_sigmask(signal.SIG_BLOCK, process_tree.WATCHED_SIGNALS)
        if not (pid := os.fork()):
            _run_child(role, self._server_pipe, *descriptors[1:])
        signal.pthread_sigmask(signal.SIG_UNBLOCK, process_tree.WATCHED_SIGNALS)
        with suppress(OSError):
            os.setpgid(pid, pid)
        for descriptor in descriptors[1:]:
            os.close(descriptor)
        self._children[pid] = _Child(pid, role, status)
        self._selector.register(status, selectors.EVENT_READ, self._children[pid])
        with suppress(OSError):
            status.send(pid)
        return True

    def _listen_to(self, child: _Child) -> None:
        if child.status.closed:
            return
        try:
            child.kept_folder = child.status.recv()
        except (EOFError, OSError):
            self._stop(child)
        with suppress(KeyError):
            self._selector.unregister(child.status)

    def _stop(self, child: _Child) -> None:
        """It has not been reaped, so its pid is still its own."""
        process_tree.signal_group(child.pid, _KINDS[child.role].stop_signal)

    def _stop_unkept(self) -> None:
        unkept = {pid for pid, child in self._children.items() if not child.kept_folder}
        for pid in unkept:
            self._stop(self._children[pid])
        deadline = time.monotonic() + _STOP_TIMEOUT_S
        self._reap()
        while unkept & self._children.keys() and self._selector.select(deadline - time.monotonic()):
            self._signals.told_to_stop()
            self._reap()

    def _reap(self) -> None:
        for pid, code in process_tree.reap():
            if child := self._children.pop(pid, None):
                # What it started goes with it, as Toxiproxy does with the proxy.
                process_tree.signal_group(pid, signal.SIGKILL)
                with suppress(OSError):
                    child.status.send(code)
                self._hang_up(child)

    def _hang_up(self, child: _Child) -> None:
        if not child.status.closed:
            with suppress(KeyError):
                self._selector.unregister(child.status)
            child.status.close()


def _run_child(role: Role, server_pipe: int, harness: int, log: int, stdio: int | None = None) -> NoReturn:
    """A child's whole life. It never returns, so the server's objects never close a descriptor in it."""
    code = 1
    try:
        _leave_server(log, stdio, {0, 1, 2, server_pipe, harness})
        code = _KINDS[role].main(Connection(harness), server_pipe)
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            code = stop.code or 0
        else:
            print(stop.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)


def _leave_server(log: int, stdio: int | None, needed: set[int]) -> None:
    """Python reseeds `random` by itself after a fork."""
    os.setpgid(0, 0)
    signal.set_wakeup_fd(-1)
    for number in process_tree.WATCHED_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    if stdio is not None:
        os.dup2(stdio, 0)
    os.dup2(log if stdio is None else stdio, 1)
    os.dup2(log, 2)
    for descriptor in {int(name) for name in os.listdir("/dev/fd")} - needed:
        with suppress(OSError):
            os.close(descriptor)
    sys.stdin, sys.stdout, sys.stderr = (
        open(descriptor, mode, buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
        for descriptor, mode in enumerate("rww")
    )


def _preload(packages: Sequence[str]) -> None:
    """A package's `rehearse` loads what its libraries put off until first use. It starts no thread and keeps nothing.

    Frozen objects are never visited by the collector, so children go on sharing their pages.
    """
    gc.disable()
    for package in packages:
        # The child fails in the same way, in the log of the part that it concerns.
        with suppress(Exception):
            module = importlib.import_module(f"{package}.cli")
            if hasattr(module, "rehearse"):
                # Output that stayed in a buffer would come out in every child.
                with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                    module.rehearse()
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    gc.enable()


def main(channel: str, root: str, *packages: str) -> NoReturn:
    _preload(packages)
    linux.adopt_orphans()
    server = _Server(socket.socket(fileno=int(channel)), Path(root))
    try:
        server.serve()
    finally:
        server.finish()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
