"""A webhook endpoint on loopback, which keeps what it is sent and answers as the test says."""

import hmac
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.background import DEADLINE_S
from support.loopback import direct_request


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((self.path, self.headers, body))
        status, reply, headers = self.server.answer(json.loads(body))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Its port is taken from the start, and refuses connections until `listen`."""

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.received = []
        self.answer = lambda event: (200, "", {})
        self.url = f"localhost:{self.server_port}/hook"

    @contextmanager
    def listen(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield self
        finally:
            self.shutdown()

    def take(self, secret):
        """The events since the last time. Each must be signed with that secret."""
        taken, self.received = self.received, []
        for _, headers, body in taken:
            parts = dict(part.split("=") for part in headers["Stripe-Signature"].split(","))
            assert parts["v1"] == hmac.digest(secret.encode(), f"{parts['t']}.".encode() + body, "sha256").hex()
        return [json.loads(body) for _, _, body in taken]

    def types(self, secret):
        return [event["type"] for event in self.take(secret)]


def stripe_post(url, key, path, form):
    headers = {"Authorization": f"Bearer {key}"}
    answer = direct_request("POST", url + path, data=form, headers=headers, timeout=DEADLINE_S)
    assert answer.ok, answer.text
    return answer.json()


def open_checkout(url, key, price, mode="payment"):
    form = {"mode": mode, "line_items[0][price]": price, "line_items[0][quantity]": 1}
    return stripe_post(url, key, "/v1/checkout/sessions", form | {"success_url": "http://localhost/done"})
