"""What the tap witnessed, in order."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress


class Changes:
    """Lets any number of long polls wait for a condition."""

    def __init__(self) -> None:
        self._changed = asyncio.Event()

    def announce(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def wait_for(self, condition: Callable[[], bool], wait_s: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                while not condition():
                    await self._changed.wait()
        return condition()


class EventLog:
    def __init__(self) -> None:
        self._events: list[dict[str, object]] = []
        self._changes = Changes()

    def record(self, event_type: str, **fields: object) -> None:
        self._events.append(
            {"seq": len(self._events) + 1, "type": event_type, "clock_ns": time.monotonic_ns(), **fields}
        )
        self._changes.announce()

    async def after(self, seq: int, wait_s: float) -> list[dict[str, object]]:
        await self._changes.wait_for(lambda: len(self._events) > seq, wait_s)
        return self._events[seq:]
