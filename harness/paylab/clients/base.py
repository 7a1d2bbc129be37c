"""What the drivers of tools share: they start a call and hand back a future, so that calls can overlap."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any, NamedTuple

import httpx2
from anyio.from_thread import start_blocking_portal

from paylab.config.target import Request
from paylab.stages.base import Address
from paylab.trace.events import Reply


class Endpoint(NamedTuple):
    """An HTTP target, as its caller reaches it through the proxy."""

    address: Address
    headers: dict[str, str]

    def client(self) -> httpx2.AsyncClient:
        # Nothing here is TLS, and loading the trust store would cost more than the call. The engine keeps the deadline.
        return httpx2.AsyncClient(
            base_url=f"http://{self.address}", headers=self.headers, verify=False, trust_env=False, timeout=None
        )


class ToolDriver(ABC):
    """A connection to one running instance. Its futures raise TargetError where the target cannot be used."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())

    @abstractmethod
    def connect(self) -> Future[None]: ...

    @abstractmethod
    def prepare(self, request: Request, values: Mapping[str, Any]) -> dict[str, Any]:
        """The request with its placeholders filled, as the trace records it."""

    @abstractmethod
    async def _exchange(self, prepared: dict[str, Any]) -> Reply | None:
        """None if the connection ended without a whole reply."""

    def send(self, prepared: dict[str, Any]) -> Future[Reply | None]:
        """Cancelling the future cancels the call, in the way of the target's protocol."""
        return self._portal.start_task_soon(self._exchange, prepared)

    def close(self) -> None:
        with self._stack:
            self._portal.call(self._portal.stop, True)
