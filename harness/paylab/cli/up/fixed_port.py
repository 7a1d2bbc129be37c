"""A port of the user's choosing, which leads to one that the lab picked."""

import os
import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

from paylab.errors import InputError
from paylab.stages.process.messages import LOOPBACK
from paylab.stages.process.relay import mirror, reset

_PAUSE_S = 0.05


class FixedPort:
    def __init__(self, port: int) -> None:
        """It listens at once, so that the lab cannot pick the same port. Callers wait until `lead_to`."""
        self._port, self._is_closed = port, False
        try:
            self._listener = socket.create_server((LOOPBACK, port), backlog=socket.SOMAXCONN)
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used: {os.strerror(error.errno or 0)}.",
                next_step="Choose another, or stop the `paylab up` or other program that has it.",
            ) from error

    def lead_to(self, url: str) -> str:
        """Returns the URL that now stands for that one."""
        threading.Thread(target=self._serve, args=(urlsplit(url).port,), daemon=True).start()
        return f"http://{LOOPBACK}:{self._port}"

    def close(self) -> None:
        self._is_closed = True
        with suppress(OSError):  # Only this wakes the thread that accepts.
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self, inner_port: int) -> None:
        while not self._is_closed:
            try:
                caller, _ = self._listener.accept()
            except OSError:
                time.sleep(_PAUSE_S)  # Descriptors may have run out, and come back as connections end.
            else:
                threading.Thread(target=_join, args=(caller, inner_port), daemon=True).start()


def _join(caller: socket.socket, inner_port: int) -> None:
    """A fault's close or reset reaches the caller as it is."""
    try:
        inner = socket.create_connection((LOOPBACK, inner_port))
    except OSError:
        reset(caller)
    else:
        mirror(caller, inner)
