"""Non-blocking sockets. asyncio's streams will not do: the tap must tell a close from a reset, under TLS too, and know
at every instant whether a connection holds bytes that it has not looked at."""

import asyncio
import socket
import ssl
import struct
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

LOOPBACK = "127.0.0.1"
MAX_PORT = 65535
READ_BYTES = 64 * 1024
# Every peer is on this machine or its container network, so this only ends attempts at an address that has gone.
CONNECT_TIMEOUT_S = 10
_LINGER_ZERO = struct.pack("ii", 1, 0)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_address(text: str) -> Address:
    host, _, port = text.rpartition(":")
    if not (host and host.isascii() and host.isprintable() and port.isdecimal() and 0 < int(port) <= MAX_PORT):
        raise ValueError(f"{text!r} is not host:port")
    return Address(host.strip("[]"), int(port))


class Peer:
    """One TCP connection. Reads and writes never raise: a dead connection reads as b"" and sets `was_reset`."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.socket = connection
        self.was_reset = False
        # True while the connection waits between requests, with no byte of the next one taken from the kernel.
        self.resting = False
        self._write_failed = False
        self._loop = asyncio.get_running_loop()
        self._tls: ssl.SSLObject | None = None
        with suppress(OSError):  # Some systems refuse options on a connection that is already reset.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    async def accept_tls(self, context: ssl.SSLContext) -> None:
        """Raises ssl.SSLError if the handshake fails."""
        self._tls_in, self._tls_out = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._tls_in, self._tls_out, server_side=True)
        while True:
            with suppress(ssl.SSLWantReadError):
                try:
                    return self._tls.do_handshake()
                finally:
                    await self._write_raw(self._tls_out.read())
            await self.readable()
            self._feed_tls()

    @property
    def server_name(self) -> str:
        """The host that its TLS handshake asked for, if the context has `note_server_name` as its callback."""
        return getattr(self._tls, "asked_for", "")

    @property
    def has_buffered(self) -> bool:
        return self._tls is not None and bool(self._tls_in.pending or self._tls.pending())

    def read_now(self) -> bytes | None:
        """The next bytes, b"" at the end, or None if nothing has come yet."""
        if self._tls is None:
            return self._read_raw()
        while True:
            try:
                return self._tls.read(READ_BYTES)
            except ssl.SSLWantReadError:
                if not self._feed_tls():
                    return None
            except ssl.SSLError:
                return b""

    async def read(self) -> bytes:
        await asyncio.sleep(0)  # A fast sender must not keep the loop to itself.
        while (data := self.read_now()) is None:
            await self.readable()
        return data

    async def read_all(self, take: Callable[[bytes], Awaitable[None]]) -> None:
        """Quicker than `read` for many small messages, since the socket stays watched between them. Not for TLS."""
        arrived, is_watched = self._loop.create_future(), False

        def on_readable() -> None:
            nonlocal is_watched
            if arrived.done():  # `take` is still busy.
                is_watched = False
                self.stop_watching()
            elif (data := self._read_raw()) is not None:
                arrived.set_result(data)

        try:
            while True:
                if not is_watched:
                    is_watched = True
                    self._loop.add_reader(self.socket.fileno(), on_readable)
                if not (data := await arrived):
                    return
                await take(data)
                arrived = self._loop.create_future()
        finally:
            self.stop_watching()

    async def readable(self) -> None:
        ready = asyncio.Event()
        with self.watched(ready.set):
            await ready.wait()

    @contextmanager
    def watched(self, on_readable: Callable[[], None]) -> Iterator[None]:
        self._loop.add_reader(self.socket.fileno(), on_readable)
        try:
            yield
        finally:
            self.stop_watching()

    def stop_watching(self) -> None:
        self._loop.remove_reader(self.socket.fileno())

    async def drain(self) -> None:
        """Discards all that comes, until the other side closes."""
        while await self.read():
            pass

    async def write(self, data: bytes) -> bool:
        """False if the other side has gone."""
        try:
            if self._tls is not None:
                self._tls.write(data)
                data = self._tls_out.read()
        except ssl.SSLError:
            self._write_failed = True
        else:
            await self._write_raw(data)
        return not self._write_failed

    def bounced(self) -> bool:
        """Whether the other side's kernel threw away bytes of ours, which it reports with a reset."""
        pending_error = self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        return self.was_reset or self._write_failed or pending_error != 0

    def shut_down(self, how: int) -> None:
        # No TLS close_notify is sent. Clients close without reading it, which would look like an unread answer.
        with suppress(OSError):
            self.socket.shutdown(how)

    def reset(self) -> None:
        with suppress(OSError):
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _LINGER_ZERO)
        self.close()

    def close(self) -> None:
        self.socket.close()

    def _feed_tls(self) -> bool:
        data = self._read_raw()
        if data:
            self._tls_in.write(data)
        elif data is not None:
            self._tls_in.write_eof()
        return data is not None

    def _read_raw(self) -> bytes | None:
        try:
            return self.socket.recv(READ_BYTES)
        except BlockingIOError:
            return None
        except OSError:
            self.was_reset = True
            return b""

    async def _write_raw(self, data: bytes) -> None:
        try:
            if data:
                await self._loop.sock_sendall(self.socket, data)
        except OSError as error:
            # The kernel reports a reset once, so a later read would take it for a close.
            self.was_reset |= isinstance(error, ConnectionResetError)
            self._write_failed = True


def note_server_name(tls: ssl.SSLObject | ssl.SSLSocket, name: str | None, _: object) -> None:
    vars(tls)["asked_for"] = (name or "").lower().removesuffix(".")


async def connect(address: Address) -> Peer:
    """Resolves the name afresh, since a restarted container may have a new address. Raises OSError."""
    failure = OSError(f"{address} has no address")
    async with asyncio.timeout(CONNECT_TIMEOUT_S):
        for family, endpoint in await _resolve(address):
            try:
                return await _connect_to(family, endpoint)
            except OSError as error:
                failure = error
    raise failure


async def _resolve(address: Address) -> list[tuple[int, tuple[object, ...] | str]]:
    if address.host.startswith("/"):
        # The folder of PostgreSQL's Unix socket.
        return [(socket.AF_UNIX, f"{address.host}/.s.PGSQL.{address.port}")]
    with suppress(OSError):  # A literal needs no resolver thread.
        socket.inet_pton(socket.AF_INET, address.host)
        return [(socket.AF_INET, address)]
    found = await asyncio.get_running_loop().getaddrinfo(address.host.encode(), address.port, type=socket.SOCK_STREAM)
    return [(family, endpoint) for family, _, _, _, endpoint in found]


async def _connect_to(family: int, endpoint: tuple[object, ...] | str) -> Peer:
    peer = Peer(socket.socket(family))
    try:
        await asyncio.get_running_loop().sock_connect(peer.socket, endpoint)
    except BaseException:
        peer.close()
        raise
    return peer
