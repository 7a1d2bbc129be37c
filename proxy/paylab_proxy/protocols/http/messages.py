"""Reading and writing HTTP/1.1 messages with h11."""

import asyncio
import json
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus

import h11

from paylab_proxy.sockets import Peer

Headers = list[tuple[bytes, bytes]]

MAX_BODY_BYTES = 1024 * 1024
MAX_HEAD_BYTES = 64 * 1024
# Writing a head out again can lengthen it, and what the tap let in must not be turned away further on.
MAX_RELAYED_HEAD_BYTES = 4 * MAX_HEAD_BYTES
# Half a request keeps its hop from being idle, so it may not stall for ever.
REQUEST_TIMEOUT_S = 30
# Closing on a caller that is still sending would reset it before it has read the refusal.
REFUSAL_LINGER_S = 2

CONNECTION_HEADERS = frozenset({b"connection", b"keep-alive", b"proxy-connection", b"upgrade"})
FRAMING_HEADERS = frozenset({b"content-length", b"transfer-encoding", b"trailer"})
STATUSES_WITHOUT_BODY = (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED)


class Refusal(Exception):
    """A request that gets an error from the proxy itself."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = HTTPStatus(status)

    @property
    def body(self) -> bytes:
        return json.dumps({"error": {"code": self.status.name, "message": str(self)}}).encode()


async def next_event(peer: Peer, http: h11.Connection) -> object:
    while (event := http.next_event()) is h11.NEED_DATA:
        http.receive_data(await peer.read())
    return event


async def read_request(
    peer: Peer, http: h11.Connection, max_head_bytes: int = MAX_HEAD_BYTES, max_body_bytes: int = MAX_BODY_BYTES
) -> tuple[h11.Request, bytes] | None:
    """A whole request, or None if the connection ended before one began. Raises Refusal."""
    try:
        head = await next_event(peer, http)
        if not isinstance(head, h11.Request):
            return None
        if len(head.target) + sum(len(name) + len(value) for name, value in head.headers) > max_head_bytes:
            raise Refusal(400, f"the request's head is longer than {max_head_bytes} bytes")
        _check_body_size(int(header(head, b"content-length") or 0), max_body_bytes)
        if http.they_are_waiting_for_100_continue:
            await peer.write(http.send(h11.InformationalResponse(status_code=100, headers=[], reason="Continue")))
        body = bytearray()
        while isinstance(event := await next_event(peer, http), h11.Data):
            body += event.data
            _check_body_size(len(body), max_body_bytes)
    except h11.RemoteProtocolError as error:
        # h11 goes on to quote the offending line, which may hold a credential.
        cause = re.split(r":| b['\"]| bytearray", str(error))[0]
        raise Refusal(400, f"the request is malformed: {cause}") from error
    return head, bytes(body)


def _check_body_size(size_bytes: int, max_bytes: int) -> None:
    if size_bytes > max_bytes:
        raise Refusal(413, f"the request's body is longer than {max_bytes} bytes")


def header(head: h11.Request, name: bytes) -> bytes | None:
    return next((value for each, value in head.headers if each == name), None)


def without(headers: Iterable[tuple[bytes, bytes]], names: frozenset[bytes]) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def content_length(body: bytes) -> tuple[bytes, bytes]:
    return b"Content-Length", b"%d" % len(body)


def encode(http: h11.Connection, head: h11.Request | h11.Response, body: bytes) -> bytes:
    """A whole message, for one write."""
    return http.send(head) + (http.send(h11.Data(body)) if body else b"") + http.send(h11.EndOfMessage())


def json_head(status: int, body: bytes, *more: tuple[bytes, bytes]) -> h11.Response:
    headers = [(b"Content-Type", b"application/json"), content_length(body), *more]
    return h11.Response(status_code=status, reason=HTTPStatus(status).phrase, headers=headers)


async def refuse(peer: Peer, refusal: Refusal) -> None:
    """Answers with the error and ends the connection."""
    head = json_head(refusal.status, refusal.body, (b"Connection", b"close"))
    await peer.write(encode(h11.Connection(h11.SERVER), head, refusal.body))
    peer.shut_down(socket.SHUT_WR)
    with suppress(TimeoutError):
        async with asyncio.timeout(REFUSAL_LINGER_S):
            await peer.drain()
