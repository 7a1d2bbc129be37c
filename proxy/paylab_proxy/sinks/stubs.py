"""Answers in the place of HTTPS hosts other than the provider."""

import json
import socket
import zlib
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

import h11

from paylab_proxy.protocols.http.messages import (
    CONNECTION_HEADERS,
    FRAMING_HEADERS,
    MAX_HEAD_BYTES,
    STATUSES_WITHOUT_BODY,
    Refusal,
    content_length,
    encode,
    header,
    read_request,
    refuse,
    without,
)
from paylab_proxy.sinks.effects import MAX_MESSAGE_BYTES, Effects
from paylab_proxy.sockets import Peer

_STATUSES = range(200, 600)
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class Stub(NamedTuple):
    head: h11.Response
    body: bytes


def make_stub(fields: dict[str, Any]) -> Stub:
    """Raises ValueError."""
    status, given = fields.get("status", 200), fields.get("headers", {})
    if status not in _STATUSES:
        raise ValueError("status must be from 200 to 599")
    if not all(isinstance(value, str) for value in given.values()):
        raise ValueError("a header's value must be a string")
    if "text" in fields:
        content_type, body = "text/plain; charset=utf-8", fields["text"].encode()
    else:
        content_type, body = "application/json", json.dumps(fields.get("json", {})).encode()
    named = {"content-type": content_type} | {name.lower(): value for name, value in given.items()}
    encoded = ((name.encode(), value.encode()) for name, value in named.items())
    headers = without(encoded, CONNECTION_HEADERS | FRAMING_HEADERS)
    if status in STATUSES_WITHOUT_BODY:
        body = b""
    else:
        headers.append(content_length(body))
    reason = next((known.phrase for known in HTTPStatus if known == status), "")
    try:
        return Stub(h11.Response(status_code=status, reason=reason, headers=headers), body)
    except h11.LocalProtocolError as error:
        raise ValueError(f"a header cannot be sent: {error}") from error


class Stubs:
    def __init__(self, effects: Effects) -> None:
        # By host, in lower case.
        self.answers: dict[str, Stub] = {}
        self._effects = effects

    async def serve(self, host: str, caller: Peer) -> None:
        http = h11.Connection(h11.SERVER, MAX_HEAD_BYTES)
        try:
            while request := await read_request(caller, http, max_body_bytes=MAX_MESSAGE_BYTES):
                head, body = request
                stub = self.answers[host]
                path, _, query = head.target.decode().partition("?")
                await self._effects.take(
                    "https",
                    _text_of(head, body),
                    host=host,
                    method=head.method.decode(),
                    path=path,
                    query=unquote_plus(query),
                    headers={name.decode(): value.decode("latin-1") for name, value in head.headers},
                )
                await caller.write(encode(http, stub.head, b"" if head.method == b"HEAD" else stub.body))
                if http.our_state is not h11.DONE:
                    caller.shut_down(socket.SHUT_WR)
                    return
                http.start_next_cycle()
        except Refusal as refusal:
            await refuse(caller, refusal)


def _text_of(head: h11.Request, body: bytes) -> str:
    if (header(head, b"content-encoding") or b"").lower() in (b"gzip", b"deflate"):
        with suppress(zlib.error):
            body = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, MAX_MESSAGE_BYTES)
    text = body.decode(errors="replace")
    is_form = (header(head, b"content-type") or b"").lower().startswith(b"application/x-www-form-urlencoded")
    return unquote_plus(text) if is_form else text
