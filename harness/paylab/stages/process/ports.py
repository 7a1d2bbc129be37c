"""Loopback ports that no other stage or run will take.

A stage claims a TCP port by holding the UDP port of the same number. Every run on the machine sees that claim, it
ends with its holder, and it leaves the TCP port free for any server to bind, again and again.
"""

import errno
import secrets
import socket
from collections.abc import Container

from paylab.errors import LabError
from paylab.stages.process.messages import LOOPBACK

# Below the ranges from which Linux and macOS hand out ports by themselves.
_RANGE = range(15000, 30000)
_ATTEMPTS = 1000


class Ports:
    def __init__(self, avoid: Container[int | None] = ()) -> None:
        self._avoid = avoid
        self._claims: list[socket.socket] = []

    def pick(self) -> int:
        for _ in range(_ATTEMPTS):
            port = secrets.choice(_RANGE)
            if port not in self._avoid and self.claim(port):
                if is_free(port):
                    return port
                self._claims.pop().close()
        raise LabError(f"No free port was found between {_RANGE.start} and {_RANGE.stop}.")

    def claim(self, port: int) -> bool:
        claim = socket.socket(type=socket.SOCK_DGRAM)
        if claimed := _binds(claim, port):
            self._claims.append(claim)
        else:
            claim.close()
        return claimed

    def release(self) -> None:
        while self._claims:
            self._claims.pop().close()


def is_free(port: int) -> bool:
    """Even for a server that does not set SO_REUSEADDR."""
    with socket.socket() as probe:
        return _binds(probe, port)


def is_served(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((LOOPBACK, port)) != errno.ECONNREFUSED


def _binds(sock: socket.socket, port: int) -> bool:
    try:
        sock.bind((LOOPBACK, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True
