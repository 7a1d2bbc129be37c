"""The streams under the MCP client: stdio over a stage's socket, and a witness around any transport."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from paylab import limits

# A reader and a writer of messages. The SDK has no public name for their types.
Streams = tuple[Any, Any]
Transport = AbstractAsyncContextManager[Streams]
_CHUNK_BYTES = 256 * 1024


class _StdioStream(ObjectReceiveStream[SessionMessage], ObjectSendStream[SessionMessage]):
    """Real servers print banners and logs on stdout. Such lines go to `on_noise`, and the connection lives on."""

    def __init__(self, pipe: socket.socket, on_noise: Callable[[bytes], None], on_flood: Callable[[str], None]) -> None:
        self._pipe, self._on_noise, self._on_flood = pipe, on_noise, on_flood
        self._messages: list[SessionMessage] = []
        self._unfinished = b""
        self._total_bytes = 0
        self._sending = asyncio.Lock()

    async def receive(self) -> SessionMessage:
        while not self._messages:
            self._take(await self._read())
        return self._messages.pop(0)

    async def send(self, item: SessionMessage) -> None:
        line = item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
        try:
            async with self._sending:
                await asyncio.get_running_loop().sock_sendall(self._pipe, line)
        except OSError as error:
            raise anyio.BrokenResourceError from error

    async def aclose(self) -> None:
        pass

    def keep_last_words(self) -> None:
        """A target that exits at once may have said why before anybody listened."""
        with suppress(OSError):
            self._take(self._pipe.recv(_CHUNK_BYTES))
        self._on_noise(self._unfinished)

    async def _read(self) -> bytes:
        await asyncio.sleep(0)  # A flood is always ready to be read, and would starve the other tasks.
        chunk = b""
        with suppress(OSError):
            chunk = await asyncio.get_running_loop().sock_recv(self._pipe, _CHUNK_BYTES)
        self._total_bytes += len(chunk)
        if self._total_bytes > limits.TARGET_OUTPUT_BYTES:
            self._on_flood(f"over {limits.TARGET_OUTPUT_BYTES:,} bytes")
        elif len(self._unfinished) > limits.REPLY_BYTES:
            self._on_flood(f"a line of over {limits.REPLY_BYTES:,} bytes")
        elif chunk:
            return chunk
        raise anyio.EndOfStream

    def _take(self, chunk: bytes) -> None:
        whole, newline, self._unfinished = (self._unfinished + chunk).rpartition(b"\n")
        if b'"jsonrpc"' not in whole:
            self._on_noise(whole + newline)
            return
        for line in whole.split(b"\n"):
            try:
                self._messages.append(SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False)))
            except ValueError:
                self._on_noise(line + b"\n")


@asynccontextmanager
async def stdio(
    pipe: socket.socket, on_noise: Callable[[bytes], None], on_flood: Callable[[str], None]
) -> AsyncIterator[Streams]:
    """The SDK's own stdio client starts the server itself, which here is the stage's job."""
    with pipe.dup() as own:
        own.setblocking(False)
        stream = _StdioStream(own, on_noise, on_flood)
        try:
            yield stream, stream
        finally:
            stream.keep_last_words()


@dataclass
class _WitnessedReader(ObjectReceiveStream[SessionMessage | Exception]):
    inner: ObjectReceiveStream[SessionMessage | Exception]
    witness: Callable[[SessionMessage], None]

    async def receive(self) -> SessionMessage | Exception:
        item = await self.inner.receive()
        if isinstance(item, SessionMessage):
            self.witness(item)
        return item

    async def aclose(self) -> None:
        await self.inner.aclose()


@dataclass
class _WitnessedWriter(ObjectSendStream[SessionMessage]):
    inner: ObjectSendStream[SessionMessage]
    witness: Callable[[SessionMessage], None]

    async def send(self, item: SessionMessage) -> None:
        self.witness(item)
        await self.inner.send(item)

    async def aclose(self) -> None:
        await self.inner.aclose()


@asynccontextmanager
async def witnessed(
    transport: Transport, on_received: Callable[[SessionMessage], None], on_sent: Callable[[SessionMessage], None]
) -> AsyncIterator[Streams]:
    """The client's middleware would miss cancellations and progress."""
    async with transport as (reader, writer):
        yield _WitnessedReader(reader, on_received), _WitnessedWriter(writer, on_sent)
