"""The far side: witnesses what came out of a lane, and what the upstream answered."""

import socket
from contextlib import closing, nullcontext

import h11

from paylab_proxy.model import FAULT_HEADER, REQUEST_HEADER, Exchange, Hop
from paylab_proxy.protocols.http.messages import (
    CONNECTION_HEADERS,
    FRAMING_HEADERS,
    MAX_HEAD_BYTES,
    MAX_RELAYED_HEAD_BYTES,
    STATUSES_WITHOUT_BODY,
    Refusal,
    content_length,
    encode,
    header,
    read_request,
    without,
)
from paylab_proxy.sockets import Peer, connect

# Only for answers that are gathered whole. A streamed one may be of any length.
MAX_ANSWER_BYTES = 16 * 1024 * 1024


async def serve_lane(hop: Hop, lane: Peer) -> None:
    http = h11.Connection(h11.SERVER, MAX_RELAYED_HEAD_BYTES)
    try:
        request = await read_request(lane, http, MAX_RELAYED_HEAD_BYTES)
    except Refusal:
        return  # A toxic cut the request short.
    if request is None:
        return
    head, body = request
    exchange = hop.in_lanes.pop((header(head, REQUEST_HEADER.lower()) or b"").decode("latin-1"), None)
    if exchange is None:
        return  # It did not come from the near side.
    exchange.record("tap.passed")
    if await _Forwarding(exchange, lane, http, head).run(body):
        # Closing first would end a timeout toxic's hold early.
        await lane.drain()


class _Forwarding:
    def __init__(self, exchange: Exchange, lane: Peer, lane_http: h11.Connection, head: h11.Request) -> None:
        self._exchange = exchange
        self._lane = lane
        self._lane_http = lane_http
        self._head = head
        self._http = h11.Connection(h11.CLIENT, MAX_HEAD_BYTES)
        self._cancelled = False
        self._answer: h11.Response | None = None
        self._gathered = bytearray()

    async def run(self, body: bytes) -> bool:
        """True if the upstream gave a whole answer."""
        try:
            with closing(await connect(self._exchange.hop.upstream)) as upstream:
                # A failed write is no verdict yet: a server may answer and close before it has read everything.
                await upstream.write(encode(self._http, self._upstream_head(), body))
                mirrors = self._exchange.mirrors_hang_up
                with self._lane.watched(lambda: self._cancel(upstream)) if mirrors else nullcontext():
                    last_bytes = await self._relay(upstream)
        except (OSError, h11.ProtocolError):
            if not self._cancelled:
                self._exchange.record("tap.unreachable")
            return False
        await self._lane.write(last_bytes)
        return True

    def _upstream_head(self) -> h11.Request:
        headers = self._head.headers.raw_items()
        if not self._exchange.hop.is_provider:
            headers = without(headers, frozenset({REQUEST_HEADER.lower()}))
        elif self._exchange.fault:
            headers.append((FAULT_HEADER, self._exchange.fault.encode()))
        return h11.Request(method=self._head.method, target=self._head.target, headers=headers)

    def _cancel(self, upstream: Peer) -> None:
        """A lane carries one request, so it is readable again only when it has ended."""
        self._cancelled = True
        self._lane.stop_watching()
        upstream.shut_down(socket.SHUT_RDWR)

    async def _relay(self, upstream: Peer) -> bytes:
        """Reads the answer to its end and records it. Returns the bytes that the lane has yet to get."""
        while True:
            data = await upstream.read()
            if self._cancelled or (not data and upstream.was_reset):
                raise ConnectionAbortedError  # Or h11 would take it for the end of a close-delimited answer.
            self._http.receive_data(data)
            outgoing = b""
            while (event := self._http.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.EndOfMessage):
                    return outgoing + self._finish()
                outgoing += self._take(event)
            await self._lane.write(outgoing)

    def _take(self, event: object) -> bytes:
        """What goes into the lane at once. h11 frames an answer of unknown length in chunks."""
        streamed = self._exchange.is_streamed
        if isinstance(event, h11.Response):
            self._answer = _answer_head(event, CONNECTION_HEADERS)
            return self._lane_http.send(self._answer) if streamed else b""
        if isinstance(event, h11.Data):
            if streamed:
                return self._lane_http.send(event)
            self._gathered += event.data
            if len(self._gathered) > MAX_ANSWER_BYTES:
                raise ConnectionAbortedError
        elif not isinstance(event, h11.InformationalResponse):
            raise ConnectionAbortedError
        return b""

    def _finish(self) -> bytes:
        answer, body = self._answer, bytes(self._gathered)
        assert answer is not None
        self._exchange.record("tap.answered", status=answer.status_code, body=self._exchange.hop.recorded_body(body))
        if self._exchange.is_streamed:
            return self._lane_http.send(h11.EndOfMessage())
        if self._head.method != b"HEAD" and answer.status_code not in STATUSES_WITHOUT_BODY:
            answer = _answer_head(answer, FRAMING_HEADERS, content_length(body))
        return encode(self._lane_http, answer, body)


def _answer_head(answer: h11.Response, dropped: frozenset[bytes], *added: tuple[bytes, bytes]) -> h11.Response:
    headers = [*without(answer.headers.raw_items(), dropped), *added]
    return h11.Response(status_code=answer.status_code, reason=answer.reason, headers=headers)
