"""What the control APIs of provider and proxy share: the token, deadlines and the event log."""

import time
from typing import Any

import requests

from paylab.errors import LabError
from paylab.stages.base import Address

# A control call is answered in milliseconds. This only bounds a service that has hung.
CONTROL_TIMEOUT_S = 20


class Control:
    def __init__(self, name: str, address: Address, token: str) -> None:
        self.name = name
        self.address = address
        self._seen = 0
        self._session = requests.Session()
        self._session.trust_env = False  # The user's HTTP_PROXY must not carry the token anywhere.
        self._session.headers["Authorization"] = f"Bearer {token}"

    def send(self, method: str, path: str, **options: Any) -> requests.Response:
        try:
            response = self._session.request(
                method, f"http://{self.address}{path}", timeout=CONTROL_TIMEOUT_S, **options
            )
        except requests.RequestException as error:
            raise LabError(f"The {self.name} stopped answering, so your target was not judged: {error}") from error
        if not response.ok:
            raise LabError(f"The {self.name} answered {method} {path} with {response.status_code}: {response.text}")
        return response

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        response = self.send(method, path, json=body, params=query)
        return response.json() if response.content else None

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
        self._session.close()
