"""The provider and the proxy as separate programs, known only by their command lines and their routes."""

import sys
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import requests

from support.background import DEADLINE_S, started, until
from support.loopback import direct_request, reserved_port

TOKEN = "control-token"


def send(route, port, token, headers=None, **payload):
    method, path = route.split()
    headers = {"Authorization": f"Bearer {token}", **(headers or {})}
    return direct_request(method, f"http://127.0.0.1:{port}{path}", headers=headers, timeout=DEADLINE_S, **payload)


@dataclass
class Service:
    port: int
    control_port: int

    def control(self, route, body=None):
        answer = send(route, self.control_port, TOKEN, json=body)
        assert answer.status_code == 200, f"{route}: {answer.text}"
        return answer.json()

    def is_up(self):
        with suppress(requests.ConnectionError):
            return send("GET /health", self.control_port, "").ok
        return False


@contextmanager
def serving(package, *arguments):
    with ExitStack() as stack:
        service = Service(stack.enter_context(reserved_port()), stack.enter_context(reserved_port()))
        address = ["--host", "127.0.0.1", "--port", service.port, "--control-port", service.control_port]
        argv = [sys.executable, "-P", "-m", package, "serve", *map(str, [*address, *arguments])]
        process = stack.enter_context(started(argv, env={"PAYLAB_CONTROL_TOKEN": TOKEN}))
        until(lambda: process.poll() is not None or service.is_up())
        assert process.poll() is None, process.finish()
        try:
            yield service
        finally:
            # The proxy then stops its Toxiproxy.
            process.terminate()
            process.finish()
