"""What the control APIs of provider and proxy share: the token, deadlines and the event log."""

import json
import select
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import quote, urlencode

from paylab.errors import ControlRefused, LabError, Unsupported
from paylab.stages.base import Address

# A control call is answered in milliseconds. This only bounds a service that has hung.
CONTROL_TIMEOUT_S = 20


class Control:
    """Any thread may make calls, and only one may read the events.

    A case makes dozens of calls, and `http.client` takes a fraction of the CPU that httpx or requests would.
    """

    def __init__(self, name: str, address: Address, token: str) -> None:
        self.name = name
        self.address = address
        self._seen = 0
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._idle: list[HTTPConnection] = []

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        path = quote(path, safe="/%") + (f"?{urlencode(query)}" if query else "")
        connection = self._connection()
        try:
            connection.request(method, path, None if body is None else json.dumps(body).encode(), self._headers)
            response = connection.getresponse()
            content = response.read()
        except (OSError, HTTPException) as error:
            connection.close()
            raise LabError(f"The {self.name} stopped answering, so your target was not judged: {error}") from error
        self._idle.append(connection)
        if response.status < 400:
            return json.loads(content or "null")
        message = f"The {self.name} answered {method} {path} with {response.status}: {content.decode(errors='replace')}"
        if response.status == 400 and self.name == "provider":
            said = json.loads(content)["error"]
            if said["code"] == "UNSUPPORTED":
                raise Unsupported(said["message"])
            raise ControlRefused(message, said["message"])
        raise LabError(message)

    def healthy(self) -> bool:
        try:
            self.call("GET", "/health")
        except LabError:
            return False
        return True

    def new_events(self, wait_s: float = 0) -> list[dict[str, Any]]:
        events: list[dict[str, Any]] = self.with_new_events("/events", wait=wait_s)["events"]
        return events

    def with_new_events(self, path: str, **query: Any) -> Any:
        """The answer of a route that takes `after`."""
        asked_ns = time.monotonic_ns()
        answer = self.call("GET", path, after=self._seen, **query)
        # Verdicts compare the times of different witnesses, which is sound only on one clock.
        if not asked_ns <= answer["clock_ns"] <= time.monotonic_ns():
            raise LabError(f"The {self.name} runs on another clock than the harness. They must share one machine.")
        if answer["events"]:
            self._seen = answer["events"][-1]["seq"]
        return answer

    def reread_events(self) -> None:
        """Once its log has begun anew."""
        self._seen = 0

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _connection(self) -> HTTPConnection:
        with suppress(IndexError):
            while _is_spent(connection := self._idle.pop(), self.address):
                connection.close()
            return connection
        return HTTPConnection(*self.address, timeout=CONTROL_TIMEOUT_S)


def _is_spent(connection: HTTPConnection, address: Address) -> bool:
    """An idle one has something to read only once the service has closed it, as by its death."""
    if connection.sock is None or (connection.host, connection.port) != address:
        return True
    watcher = select.poll()
    watcher.register(connection.sock, select.POLLIN)
    return bool(watcher.poll(0))
