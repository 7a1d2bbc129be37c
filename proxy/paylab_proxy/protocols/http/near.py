"""The near side: sends a request down its lane, and mirrors to the caller whatever the lane does."""

import socket
import sys
from contextlib import closing
from enum import StrEnum

import h11

from paylab_proxy.model import REQUEST_HEADER, Exchange
from paylab_proxy.protocols.http.messages import (
    CONNECTION_HEADERS,
    FRAMING_HEADERS,
    MAX_BODY_BYTES,
    MAX_RELAYED_HEAD_BYTES,
    content_length,
    encode,
    header,
    without,
)
from paylab_proxy.sockets import Peer, connect

# The tap has dealt with these itself: the lane gets the whole request at once.
_DROPPED_HEADERS = CONNECTION_HEADERS | FRAMING_HEADERS | {b"expect"}


class Ending(StrEnum):
    DELIVERED = "delivered"
    CLOSED = "closed"
    RESET = "reset"
    ABANDONED = "abandoned"


class Delivery:
    def __init__(self, exchange: Exchange, caller: Peer, pipelined: bytes) -> None:
        self.pipelined = pipelined
        self._exchange = exchange
        self._caller = caller
        self._http = h11.Connection(h11.CLIENT, MAX_RELAYED_HEAD_BYTES)
        self._caller_left = False
        self._delivered_bytes = 0

    @property
    def keeps_alive(self) -> bool:
        return self._http.their_state is h11.DONE

    async def run(self, head: h11.Request, body: bytes) -> Ending:
        exchange = self._exchange
        ending, last_bytes = await self._use_lane(encode(self._http, _lane_head(exchange, head, body), body))
        self._delivered_bytes += len(last_bytes)
        # Nothing is awaited between this record and its effect, so the caller's reaction is always stamped later.
        exchange.record("tap.ended", how=ending.value, delivered_bytes=self._delivered_bytes)
        if ending is Ending.RESET:
            self._caller.reset()
        elif last_bytes:
            await self._caller.write(last_bytes)
        fault = f" under {exchange.fault}" if exchange.fault else ""
        path = head.target.decode().partition("?")[0]
        sys.stderr.write(f"{exchange.id} {exchange.hop.name} {head.method.decode():.20} {path:.200}{fault}: {ending}\n")
        return ending

    async def _use_lane(self, request: bytes) -> tuple[Ending, bytes]:
        """How the exchange ends, and the last bytes of a whole answer, which the caller has yet to get."""
        try:
            lane = await connect(self._exchange.lane)
        except OSError as error:
            self._exchange.events.record("tap.broken", detail=f"lane {self._exchange.lane} cannot be reached: {error}")
            return Ending.CLOSED, b""
        with closing(lane):
            await lane.write(request)
            with self._caller.watched(lambda: self._check_caller(lane)):
                self._check_caller(lane)
                return await self._relay(lane)

    async def _relay(self, lane: Peer) -> tuple[Ending, bytes]:
        while True:
            data = await lane.read()
            # The loop may not have told us yet of a hang-up that came first.
            self._check_caller(lane)
            if self._caller_left and self._exchange.mirrors_hang_up:
                return Ending.ABANDONED, b""
            if not data:
                return Ending.RESET if lane.was_reset else Ending.CLOSED, b""
            if self._completes_answer(data):
                return (Ending.ABANDONED, b"") if self._caller_left else (Ending.DELIVERED, data)
            if not self._caller_left and await self._caller.write(data):
                self._delivered_bytes += len(data)

    def _completes_answer(self, data: bytes) -> bool:
        self._http.receive_data(data)
        while (event := self._http.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.EndOfMessage):
                return True
        return False

    def _check_caller(self, lane: Peer) -> None:
        while not self._caller_left and len(self.pipelined) <= MAX_BODY_BYTES:
            data = self._caller.read_now()
            if data is None:
                return
            self.pipelined += data
            if not data:
                self._caller_left = True
                self._exchange.record("tap.left", unread=False)
                if self._exchange.mirrors_hang_up:
                    lane.shut_down(socket.SHUT_RDWR)
        self._caller.stop_watching()


def _lane_head(exchange: Exchange, head: h11.Request, body: bytes) -> h11.Request:
    """The caller's head, framed by length, with the id by which the far side knows it."""
    headers = [
        (name, value)
        for name, value in without(head.headers.raw_items(), _DROPPED_HEADERS)
        # WSGI servers may read an underscore as a dash.
        if not name.lower().replace(b"_", b"-").startswith(b"x-paylab-")
    ]
    if header(head, b"host") is None:
        headers.append((b"Host", str(exchange.hop.upstream).encode()))
    if header(head, b"content-length") or header(head, b"transfer-encoding"):
        headers.append(content_length(body))
    if not exchange.caller_reads_chunks or b"close" in (header(head, b"connection") or b"").lower():
        headers.append((b"Connection", b"close"))
    headers.append((REQUEST_HEADER, exchange.id.encode()))
    return h11.Request(method=head.method, target=head.target, headers=headers)
