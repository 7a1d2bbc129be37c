"""Waiting for a sidecar, such as a queue, that the target needs from its first moment."""

import time
from pathlib import Path

from paylab.errors import LabError
from paylab.stages.process.client import Child
from paylab.stages.process.output import tail
from paylab.stages.process.ports import is_served

_PAUSE_S = 0.005
_OUTPUT_CHARACTERS = 2000


class Sidecar:
    def __init__(self, name: str, supervisor: Child, log: Path) -> None:
        self._name, self._supervisor, self._log = name, supervisor, log

    def await_port(self, port: int, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while not is_served(port):
            self.check(_PAUSE_S)
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {timeout_s:g} s")

    def check(self, wait_s: float = 0) -> None:
        if (code := self._supervisor.exit_code(wait_s)) is not None:
            raise self.failure(f"exited with code {code}")

    def failure(self, what: str, reason: str = "") -> LabError:
        output = reason or tail(self._log)[-_OUTPUT_CHARACTERS:]
        return LabError(f"Sidecar `{self._name}` {what}, so your target was not tested.\n{output}".strip())
