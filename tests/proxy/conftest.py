"""A real proxy, with the real Toxiproxy, in front of a mock upstream."""

import datetime
import http.client
import os
import queue
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from paylab.stages.toxiproxy_binary import find_toxiproxy

DEADLINE_S = 30
TOKEN = "control-token"
CHARGE = b"POST /charges HTTP/1.1\r\nHost: pay.test\r\nIdempotency-Key: k1\r\nContent-Length: 4\r\n\r\n1000"


@dataclass
class Received:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes


class Handler(BaseHTTPRequestHandler):
    """Echoes the body. On /manual it hands its socket to the test, which plays the server."""

    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append(Received(self.command, self.requestline.split()[1], self.headers, body))
        if self.path == "/manual":
            self.close_connection = True
            connection = socket.socket(fileno=self.connection.detach())
            connection.settimeout(DEADLINE_S)
            self.server.manual.put(connection)
            return
        head = b"HTTP/1.1 201 Created\r\nContent-Length: %d\r\n\r\n" % (len(body) + 5)
        self.wfile.write(head if self.command == "HEAD" else head + b"echo:" + body)

    do_GET = do_POST = do_PUT = do_HEAD = answer

    def log_message(self, *_):
        pass


class Upstream(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.received = []
        self.manual = queue.Queue()

    def take_call(self):
        return self.manual.get(timeout=DEADLINE_S)


class Caller:
    """A client on a bare socket, so that a close can be told from a reset."""

    def __init__(self, connection):
        self.socket = connection

    def send(self, data=CHARGE):
        self.socket.sendall(data)
        return self

    def answer(self, method="POST"):
        response = http.client.HTTPResponse(self.socket, method=method)
        response.begin()
        response.body = response.read()
        return response

    def read_until(self, marker):
        data = b""
        while marker not in data:
            chunk = self.socket.recv(65536)
            assert chunk, f"closed after {data!r}"
            data += chunk
        return data

    def read_to_end(self):
        """What came, and how it ended. Under TLS it reads the records, since OpenSSL blurs a reset into an EOF."""
        data = b""
        try:
            while chunk := socket.socket.recv(self.socket, 65536):
                data += chunk
        except ConnectionResetError:
            return data, "reset"
        return data, "closed"

    def close(self):
        self.socket.close()


class Proxy:
    def __init__(self, stack, upstream, log_path, token=TOKEN, binary=None, takes_mail=False, resolves=False):
        self.stack, self.upstream, self.log_path = stack, upstream, log_path
        self.port, self.control_port, self.tls_port, self.smtp_port = (self.reserve_port() for _ in range(4))
        self.session = stack.enter_context(requests.Session())
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"Bearer {TOKEN}"
        self.seq = 0
        self.rules = []
        argv = [sys.executable, "-m", "paylab_proxy", "serve", "--provider", upstream.address]
        argv += ["--port", str(self.port), "--control-port", str(self.control_port), "--tls-port", str(self.tls_port)]
        argv += ["--toxiproxy", str(binary or find_toxiproxy())]
        argv += ["--smtp-port", str(self.smtp_port)] if takes_mail else []
        argv += ["--resolver", f"127.0.0.1:{self.control_port}"] if resolves else []
        with log_path.open("w") as log:
            environment = os.environ | {"PAYLAB_CONTROL_TOKEN": token}
            self.process = subprocess.Popen(argv, env=environment, stderr=log, start_new_session=True)
        stack.callback(self.kill)

    def reserve_port(self):
        """A port that refuses connections until a server binds it, and that nobody else is given."""
        reservation = self.stack.enter_context(socket.socket())
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("", 0))
        return reservation.getsockname()[1]

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def wait_until_healthy(self):
        for _ in range(DEADLINE_S * 50):
            with suppress(requests.ConnectionError):
                assert self.control("GET", "/health") == {"ok": True}
                return self
            with suppress(subprocess.TimeoutExpired):
                pytest.fail(f"the proxy exited with {self.process.wait(0.02)}: {self.log_path.read_text()}")
        pytest.fail("the proxy did not start")

    def request(self, method, path, body=None, **options):
        url = f"http://127.0.0.1:{self.control_port}{path}"
        return self.session.request(method, url, json=body, timeout=2 * DEADLINE_S, **options)

    def control(self, method, path, body=None):
        response = self.request(method, path, body)
        assert response.ok, response.text
        return response.json() if response.content else None

    def add_lane(self, name, *toxics, hop="provider", far=None):
        """Each toxic is (type, stream, attributes), and is named by its type."""
        lane = {"name": name, "listen": "127.0.0.1:0", "upstream": far or self.control("GET", f"/hops/{hop}")["far"]}
        listen = self.control("POST", "/toxiproxy/proxies", lane)["listen"]
        for kind, stream, attributes in toxics:
            toxic = {"name": kind, "type": kind, "stream": stream, "attributes": attributes}
            self.control("POST", f"/toxiproxy/proxies/{name}/toxics", toxic)
        return listen

    def open_hop(self, hop):
        port = self.control("PUT", f"/hops/{hop}", {"upstream": self.upstream.address})["port"]
        self.control("PUT", f"/hops/{hop}/lane", {"listen": self.add_lane(f"clean-{hop}", hop=hop)})
        return port

    def arm(self, *toxics, name="f1", hop="provider", **selection):
        lane = self.add_lane(name, *toxics, hop=hop) if toxics else None
        self.control("PUT", f"/rules/{name}", {"hop": hop, "lane": lane, **selection})
        self.rules.append(name)

    def remove_toxic(self, kind, lane="f1"):
        self.control("DELETE", f"/toxiproxy/proxies/{lane}/toxics/{kind}")

    def is_idle(self, wait_s=DEADLINE_S):
        return self.control("GET", f"/idle?wait={wait_s}")["idle"]

    def events(self):
        return self.control("GET", f"/events?after={self.seq}")["events"]

    def story(self):
        """The test's events in short, such as "request passed answered delivered"."""
        return " ".join(event.get("how") or event["type"].removeprefix("tap.") for event in self.events())

    def final_story(self):
        assert self.is_idle()
        return self.story()

    def wait_for(self, event_type):
        seq = self.seq
        while events := self.control("GET", f"/events?after={seq}&wait={DEADLINE_S}")["events"]:
            for event in events:
                if event["type"] == event_type:
                    return event
            seq = events[-1]["seq"]
        pytest.fail(f"no {event_type} in: {self.story()}")

    def forget(self):
        self.seq += len(self.events())
        self.upstream.received.clear()

    def connect(self, port=None, tls=False, server_name="pay.test"):
        connection = socket.create_connection(("127.0.0.1", self.tls_port if tls else port or self.port), DEADLINE_S)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            connection = self.trust.wrap_socket(connection, server_hostname=server_name)
        return Caller(self.stack.enter_context(connection))

    @contextmanager
    def one_test(self):
        outer = self.stack
        with ExitStack() as self.stack:
            yield self
        self.stack = outer
        while self.rules:
            name = self.rules.pop()
            self.request("DELETE", f"/rules/{name}")
            self.request("DELETE", f"/toxiproxy/proxies/{name}")
        self.control("PUT", "/hops/provider", {"upstream": self.upstream.address})
        assert self.is_idle()
        self.forget()


@pytest.fixture(scope="session")
def certificate():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=pay.test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    names = x509.SubjectAlternativeName([*map(x509.DNSName, ("pay.test", "other.test", "ship.test", "localhost"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    return {
        "certificate": builder.add_extension(names, False).sign(key, hashes.SHA256()).public_bytes(pem).decode(),
        "key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
    }


@pytest.fixture(scope="session")
def upstream():
    with Upstream() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def shared_proxy(upstream, certificate, tmp_path_factory):
    with ExitStack() as stack:
        proxy = Proxy(stack, upstream, tmp_path_factory.mktemp("proxy") / "log", takes_mail=True).wait_until_healthy()
        proxy.open_hop("provider")
        proxy.tool_port = proxy.open_hop("tool")
        proxy.control("PUT", "/tls", certificate)
        proxy.trust = ssl.create_default_context(cadata=certificate["certificate"])
        proxy.trust.set_alpn_protocols(["h2", "http/1.1"])
        yield proxy


@pytest.fixture
def proxy(shared_proxy):
    """A running proxy with the hops `provider` and `tool`, no rules, and no events that the test can see."""
    with shared_proxy.one_test():
        yield shared_proxy


@pytest.fixture
def start_proxy(upstream, tmp_path_factory):
    """Starts proxies of the test's own, and does not wait for them."""
    with ExitStack() as stack:
        yield lambda **options: Proxy(stack, upstream, tmp_path_factory.mktemp("proxy") / "log", **options)
    upstream.received.clear()
