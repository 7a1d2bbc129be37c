"""What the control APIs of provider and proxy share: the token, deadlines and the event log."""

import time
from typing import Any
from urllib.parse import urlencode

import urllib3

from paylab.errors import LabError
from paylab.stages.base import Address

# A control call is answered in milliseconds. This only bounds a service that has hung.
CONTROL_TIMEOUT_S = 20


class Control:
    def __init__(self, name: str, address: Address, token: str) -> None:
        self.name = name
        self.address = address
        self._seen = 0
        self._headers = {"Authorization": f"Bearer {token}"}
        # A case makes some thirty of these calls. Through `requests` they were most of the harness's work.
        self._pools = urllib3.PoolManager(timeout=CONTROL_TIMEOUT_S, retries=False)

    def send(self, method: str, path: str, body: Any = None) -> urllib3.BaseHTTPResponse:
        pool = self._pools.connection_from_host(*self.address)
        try:
            response = pool.request(method, path, json=body, headers=self._headers)
        except urllib3.exceptions.HTTPError as error:
            raise LabError(f"The {self.name} stopped answering, so your target was not judged: {error}") from error
        if response.status >= 400:
            detail = response.data.decode(errors="replace")
            raise LabError(f"The {self.name} answered {method} {path} with {response.status}: {detail}")
        return response

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        response = self.send(method, f"{path}?{urlencode(query)}" if query else path, body)
        return response.json() if response.data else None

    def healthy(self) -> bool:
        try:
            self.send("GET", "/health")
        except LabError:
            return False
        return True

    def new_events(self, wait_s: float = 0) -> list[dict[str, Any]]:
        asked_ns = time.monotonic_ns()
        answer = self.call("GET", "/events", after=self._seen, wait=wait_s)
        # Verdicts compare the times of different witnesses, which is sound only on one clock.
        if not asked_ns <= answer["clock_ns"] <= time.monotonic_ns():
            raise LabError(f"The {self.name} runs on another clock than the harness. They must share one machine.")
        events: list[dict[str, Any]] = answer["events"]
        if events:
            self._seen = events[-1]["seq"]
        return events

    def close(self) -> None:
        self._pools.clear()
