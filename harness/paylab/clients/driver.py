"""What the callers of a target share: they start a call and hand back a future, so that calls can overlap."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

from anyio.from_thread import start_blocking_portal

from paylab.config.operations import Request
from paylab.trace.events import Reply


class Driver(ABC):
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
