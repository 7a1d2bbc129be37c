"""Collects what a command prints."""

import socket
import time
from pathlib import Path

from paylab import limits

_CHUNK_BYTES = 65536


def read_to_end(stdio: socket.socket, timeout_s: float) -> bytes | None:
    """The command gets no input. What is past the limit of a reply is dropped. None means a timeout."""
    stdio.shutdown(socket.SHUT_WR)
    deadline, output = time.monotonic() + timeout_s, bytearray()
    while (left_s := deadline - time.monotonic()) > 0:
        stdio.settimeout(left_s)
        try:
            chunk = stdio.recv(_CHUNK_BYTES)
        except TimeoutError:
            break
        if not chunk:
            return bytes(output)
        output += chunk[: limits.REPLY_BYTES - len(output)]
    return None


def tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - limits.SAVED_LOG_BYTES, 0))
        return file.read(limits.SAVED_LOG_BYTES).decode(errors="replace")
