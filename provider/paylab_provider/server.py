"""Serves a WSGI app over HTTP/1.1, with h11 for the protocol and a thread for each connection.

A pool of threads would let held requests starve the others. Stock servers also refuse in plain text, which an SDK
reports as a broken connection and not as an error of the API.
"""

import encodings.idna  # noqa: F401 (getaddrinfo would load it on every start; here a fork server loads it once)
import io
import json
import socket
import socketserver
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote, urlsplit
from wsgiref.types import WSGIApplication, WSGIEnvironment

import h11
from werkzeug import Response
from werkzeug.http import http_date

from paylab_provider.core.state import MAX_BODY_BYTES

# For each port, so that both stay under the usual limit of 1,024 descriptors.
MAX_CONNECTIONS = 400
# Longer than an SDK keeps an unused connection, so that it never sends on one that is being closed.
MAX_IDLE_S = 120
MAX_HEAD_BYTES = 256 * 1024
# A body over the limit is still read up to here, since a client that is cut off while sending never sees the refusal.
MAX_DRAINED_BYTES = 16 * MAX_BODY_BYTES


class Server(socketserver.ThreadingTCPServer):
    """Listens from the moment it is made. Raises OSError if it cannot."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, app: WSGIApplication, host: str, port: int) -> None:
        found = socket.getaddrinfo(
            None if host == "*" else host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        self.address_family = found[0][0]
        self.app = app
        self.free_slots = threading.Semaphore(MAX_CONNECTIONS)
        super().__init__((str(found[0][4][0]), port), _Connection)

    def process_request(self, request: Any, client_address: Any) -> None:
        self.free_slots.acquire()
        super().process_request(request, client_address)


class _Connection(socketserver.BaseRequestHandler):
    server: Server

    def handle(self) -> None:
        self.http = h11.Connection(h11.SERVER, MAX_HEAD_BYTES)
        # A client may hang up or fall silent at any point.
        with suppress(OSError):
            self.request.settimeout(MAX_IDLE_S)
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self._answer_next_request():
                self.http.start_next_cycle()

    def finish(self) -> None:
        self.server.free_slots.release()

    def _answer_next_request(self) -> bool:
        """Returns whether another may follow."""
        head = None
        try:
            event = self._next_event()
            if not isinstance(event, h11.Request):
                return False
            head = event
            environ = _environ(head, self._read_body(head), self.request.getsockname())
        except h11.RemoteProtocolError as error:
            response = _refusal(HTTPStatus(error.error_status_hint))
        else:
            response = Response.from_app(self.server.app, environ, buffered=True)
        self._send(response, with_body=head is None or head.method != b"HEAD")
        return self.http.our_state is h11.DONE

    def _next_event(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(self.request.recv(64 * 1024))
        return event

    def _read_body(self, head: h11.Request) -> bytes:
        _require_drainable(int(dict(head.headers).get(b"content-length", 0)))
        if self.http.they_are_waiting_for_100_continue:
            go_on = h11.InformationalResponse(status_code=100, reason="Continue", headers=[])
            self.request.sendall(self.http.send(go_on))
        body = bytearray()
        while isinstance(event := self._next_event(), h11.Data):
            body += event.data
            _require_drainable(len(body))
        return bytes(body)

    def _send(self, response: Response, *, with_body: bool) -> None:
        headers = [*response.headers, ("Date", http_date())]
        head = h11.Response(status_code=response.status_code, reason=response.status[4:], headers=headers)
        body = h11.Data(response.get_data() if with_body else b"")
        self.request.sendall(b"".join(self.http.send(part) or b"" for part in (head, body, h11.EndOfMessage())))


def _require_drainable(size_bytes: int) -> None:
    if size_bytes >= MAX_DRAINED_BYTES:
        raise h11.RemoteProtocolError("the body is too large", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


def _refusal(status: HTTPStatus) -> Response:
    """No dialect has seen the request, so this has the fields that a client of any of them looks for."""
    error = {"type": "invalid_request_error", "code": "INVALID_REQUEST", "message": status.phrase}
    status_line = f"{status.value} {status.phrase}"
    return Response(json.dumps({"error": error}), status_line, {"Connection": "close"}, mimetype="application/json")


def _environ(head: h11.Request, body: bytes, address: tuple[Any, ...]) -> WSGIEnvironment:
    # Flask would serve `post` as POST, and so let through a client that no provider would.
    if head.method != head.method.upper():
        raise h11.RemoteProtocolError("the method is not in capitals")
    # A base URL that ends in a slash doubles the path's first one, and urlsplit would read what follows as a host.
    target = head.target.decode()
    try:
        url = urlsplit("/" + target.lstrip("/") if target.startswith("/") else target)
    except ValueError:
        raise h11.RemoteProtocolError("the target is not a URL") from None
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": head.method.decode(),
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(url.path, "latin-1"),
        "QUERY_STRING": url.query,
        "CONTENT_LENGTH": str(len(body)),
        "SERVER_NAME": address[0],
        "SERVER_PORT": str(address[1]),
        "SERVER_PROTOCOL": f"HTTP/{head.http_version.decode()}",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(body),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }
    for name, value in head.headers:
        # WSGI could not tell Idempotency_Key from Idempotency-Key. The framing is already undone.
        if b"_" not in name and name not in (b"content-length", b"transfer-encoding"):
            key = "CONTENT_TYPE" if name == b"content-type" else "HTTP_" + name.decode().upper().replace("-", "_")
            text = value.decode("latin-1")
            environ[key] = f"{environ[key]}, {text}" if key in environ else text
    return environ
