"""Watches over one run of a target's command, as a container would: when the command ends, all that it started ends."""

import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import IO

from paylab import limits
from paylab.stages.process import linux, process_tree
from paylab.stages.process.forked_python import ForkedPython
from paylab.stages.process.messages import Execute
from paylab.stages.process.process_tree import in_thread

_STDIN, _LOG = 0, 2
_CHUNK_BYTES = 65536
# How long the last output may take to pass on. Nobody waits for the reply of a command that was killed.
_DRAIN_AFTER_EXIT_S = 2.0
_DRAIN_AFTER_KILL_S = 0.25


def main(harness: Connection, server_pipe: int) -> int:
    """Exits as the command did, or with 128 plus the signal that ended it."""
    request: Execute = harness.recv()
    if request.sandbox_pid:
        linux.join_namespaces(request.sandbox_pid)
    linux.adopt_orphans()
    signals = process_tree.Signals()
    try:
        command = ForkedPython(request) if request.forked else _execute(request)
    except (OSError, ValueError) as error:
        harness.send(str(error))
        return 127
    # Only now, since a process with threads must not fork.
    process_tree.end_with_server(server_pipe, signal.SIGTERM)
    with suppress(OSError):
        harness.send(command.pid)
    outputs = _connect(command, request.stdio)
    code = _wait(command.pid, signals)
    # Frozen first, so that no wrapper or worker gets to react to the death of another.
    process_tree.signal_group(command.pid, signal.SIGSTOP)
    process_tree.kill_descendants()
    process_tree.signal_group(command.pid, signal.SIGKILL)
    deadline = time.monotonic() + (_DRAIN_AFTER_KILL_S if code is None else _DRAIN_AFTER_EXIT_S)
    for output in outputs:
        output.join(deadline - time.monotonic())
    code = -signal.SIGKILL if code is None else code
    return code if code >= 0 else 128 - code


def _execute(request: Execute) -> subprocess.Popen[bytes]:
    """Real pipes, since asyncio and /dev/stdin fail on a socket that is both stdin and stdout."""
    return subprocess.Popen(
        request.argv,
        env=request.env,
        cwd=request.folder,
        stdin=subprocess.PIPE if request.stdio else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if request.stdio else subprocess.STDOUT,
        start_new_session=True,
    )


def _wait(pid: int, signals: process_tree.Signals) -> int | None:
    """The command's exit code, or None if it is to be killed."""
    while not signals.told_to_stop():
        if (code := dict(process_tree.reap()).get(pid)) is not None:
            return code
    return None


def _connect(command: subprocess.Popen[bytes] | ForkedPython, stdio: bool) -> list[threading.Thread]:
    """Returns the threads that carry its output."""
    if not stdio:
        return [in_thread(_store, command.stdout)]
    driver = socket.socket(fileno=os.dup(_STDIN))
    in_thread(_feed, driver, command.stdin)
    return [in_thread(_store, command.stderr), in_thread(_pass_on, command.stdout, driver)]


def _store(output: IO[bytes]) -> None:
    """The log stops growing just past the limit, which is how the stage knows of a flood."""
    while chunk := os.read(output.fileno(), _CHUNK_BYTES):
        if os.fstat(_LOG).st_size <= limits.TARGET_OUTPUT_BYTES:
            # A full disk is the lab's trouble, and must not block or break the command.
            with suppress(OSError):
                os.write(_LOG, chunk)


def _feed(driver: socket.socket, stdin: IO[bytes]) -> None:
    with suppress(OSError), stdin:
        while chunk := driver.recv(_CHUNK_BYTES):
            stdin.write(chunk)
            stdin.flush()


def _pass_on(stdout: IO[bytes], driver: socket.socket) -> None:
    with suppress(OSError), stdout:
        while chunk := os.read(stdout.fileno(), _CHUNK_BYTES):
            driver.sendall(chunk)
        driver.shutdown(socket.SHUT_WR)
