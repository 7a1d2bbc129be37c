"""The two ways by which a command reaches `paylab up`: its stdin, and a socket that only its user can open."""

import json
import os
import select
import shlex
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from paylab import limits
from paylab.errors import InputError, LabError

# A sender writes its whole command as it connects.
_COMMAND_TIMEOUT_S = 2
# `ledger` waits for open requests, which a fault may keep for a minute.
_ANSWER_TIMEOUT_S = 90


class StdinLines:
    """Never waits. When stdin ends there are just no more lines, so the lab can run under a supervisor."""

    def __init__(self) -> None:
        self._descriptor = sys.stdin.fileno() if sys.stdin else None
        self._unfinished = b""

    def lines(self) -> list[str]:
        descriptor = self._descriptor
        if descriptor is None or _in_background(descriptor) or not select.select([descriptor], [], [], 0)[0]:
            return []
        received = b""
        with suppress(OSError):  # nohup leaves a stdin that cannot be read.
            received = os.read(descriptor, limits.COMMAND_BYTES)
        if not received:
            self._descriptor, received = None, b"\n"
        *lines, self._unfinished = (self._unfinished + received).split(b"\n")
        if len(self._unfinished) > limits.COMMAND_BYTES:
            raise InputError(f"A line on stdin is over the limit of {limits.COMMAND_BYTES:,} bytes.")
        return [os.fsdecode(line) for line in lines]


class CommandSocket:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)

    def serve(self, run_command: Callable[[str], list[str]]) -> None:
        """Answer a sender, if one is waiting."""
        if not select.select([self._listener], [], [], 0)[0]:
            return
        connection, _ = self._listener.accept()
        # A sender that goes away is no reason to stop the lab.
        with connection, connection.makefile("rb") as stream, suppress(TimeoutError, ConnectionError):
            connection.settimeout(_COMMAND_TIMEOUT_S)
            answer: dict[str, object]
            try:
                answer = {"lines": run_command(os.fsdecode(stream.read(limits.COMMAND_BYTES)))}
            except InputError as error:
                answer = {"error": str(error)}
            connection.sendall(json.dumps(answer).encode())

    def close(self) -> None:
        self._listener.close()


def tell(path: Path, words: Sequence[str]) -> list[str]:
    """Returns once the lab has carried the command out. A single word may be a whole command in quotes."""
    command = os.fsencode(words[0] if len(words) == 1 else shlex.join(words))
    if len(command) > limits.COMMAND_BYTES:
        raise InputError(f"The command is over the limit of {limits.COMMAND_BYTES:,} bytes.")
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as stream:
        connection.settimeout(_ANSWER_TIMEOUT_S)
        try:
            connection.connect(str(path))
        except OSError as error:
            raise InputError(
                f"No lab is running at {path}.", next_step="Copy the line that `paylab up` printed."
            ) from error
        connection.sendall(command)
        connection.shutdown(socket.SHUT_WR)
        if not (received := stream.read()):
            raise LabError("The lab stopped before it answered.")
    answer = json.loads(received)
    if "error" in answer:
        raise InputError(answer["error"])
    return list(answer["lines"])


def _in_background(descriptor: int) -> bool:
    """A background job that reads its terminal is stopped by the kernel."""
    try:
        return os.tcgetpgrp(descriptor) != os.getpgrp()
    except OSError:
        return False
