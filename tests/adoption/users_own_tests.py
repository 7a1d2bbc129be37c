"""A user's own tests, which `test_shared_process.py` runs in one process with the fixture and a scenario."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests
from toxiproxy import Toxiproxy
from toxiproxy.api import APIConsumer


class OwnToxiproxy(BaseHTTPRequestHandler):
    """Has no proxies, and agrees to whatever it is sent."""

    def do_GET(self):
        self.answer({})

    def do_POST(self):
        self.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))) | {"enabled": True})

    def answer(self, document):
        self.server.seen.append((self.command, self.path, self.headers["Authorization"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())


@pytest.fixture
def own_toxiproxy(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), OwnToxiproxy) as server, ThreadPoolExecutor(1) as pool:
        server.seen = []
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(APIConsumer, "port", server.server_port)
        pool.submit(server.serve_forever, 0.01)
        yield server
        server.shutdown()


def test_with_a_toxiproxy_of_their_own(own_toxiproxy, paylab, caplog):
    caplog.set_level(logging.INFO)
    with paylab.lose_response(), pytest.raises(requests.ConnectionError):
        Toxiproxy().create(upstream="127.0.0.1:1", name="cache").add_toxic(type="latency")
        headers = {"Authorization": f"Bearer {paylab.provider_key}"}
        requests.post(f"{paylab.provider_url}/charges", json={"amount": 1000, "currency": "usd"}, headers=headers)
    assert len(paylab.ledger.charges) == 1
    assert own_toxiproxy.seen == [
        ("GET", "/proxies", None),
        ("POST", "/proxies", None),
        ("POST", "/proxies/cache/toxics", None),
    ]
    assert caplog.messages == []
