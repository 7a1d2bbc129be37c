"""The mails and the requests to stubbed hosts, in order."""

import asyncio
import time

# Common mail services take no more than this.
MAX_MESSAGE_BYTES = 25 * 2**20
MAX_TEXT_CHARACTERS = 200_000


class Effects:
    def __init__(self) -> None:
        self.seen: list[dict[str, object]] = []
        self._hold: asyncio.Event | None = None

    async def take(self, kind: str, text: str, **fields: object) -> None:
        """Records one, and returns when its sender may be answered."""
        self.seen.append({"clock_ns": time.monotonic_ns(), "kind": kind, "text": text[:MAX_TEXT_CHARACTERS], **fields})
        if self._hold:
            await self._hold.wait()

    def hold(self) -> None:
        self._hold = self._hold or asyncio.Event()

    def release(self) -> None:
        if self._hold:
            self._hold.set()
        self._hold = None
