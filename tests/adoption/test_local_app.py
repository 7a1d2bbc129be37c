"""The addresses that events can be forwarded to. Names are looked up in a table of the test's own."""

import socket
import ssl

import pytest

from paylab.clients.local_app import LocalApp
from paylab.errors import InputError
from paylab.stages import intercept
from support.receiver import Receiver

BOTH = ("127.0.0.1", "::1")


@pytest.fixture
def names(monkeypatch):
    known = {"127.0.0.1": ["127.0.0.1"], "::1": ["::1"], "shop.test": ["127.0.0.1"]}
    known |= {"staging.test": ["192.0.2.1"], "mixed.test": ["127.0.0.1", "192.0.2.1"]}
    known["localhost.shop.test"] = known["staging.test"]

    def look_up(host, port):
        if host not in known:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, 0)) for address in known[host]]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


@pytest.mark.parametrize(
    ("typed", "url", "addresses"),
    [
        ("localhost:3000/hook", "http://localhost:3000/hook", BOTH),
        (" HTTP://LocalHost:3000/hook/?a=1#part\n", "http://localhost:3000/hook/?a=1", BOTH),
        (":3000/hook", "http://localhost:3000/hook", BOTH),
        ("3000/hook?next=http://a@b", "http://localhost:3000/hook?next=http://a@b", BOTH),
        ("3000", "http://localhost:3000", BOTH),
        ("0.0.0.0:8000/hook", "http://0.0.0.0:8000/hook", BOTH),
        ("https://shop.localhost/hook", "https://shop.localhost/hook", BOTH),
        ("127.0.0.1:3000/hook", "http://127.0.0.1:3000/hook", ("127.0.0.1",)),
        ("[::1]:3000/hook", "http://[::1]:3000/hook", ("::1",)),
        ("shop.test/hook", "http://shop.test/hook", ("127.0.0.1",)),
    ],
)
def test_the_forms_that_people_type(names, typed, url, addresses):
    app = LocalApp(typed)
    assert (app.url, app.addresses) == (url, addresses)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *((f"{host}.test/hook", "not this machine's loopback") for host in ("staging", "mixed", "localhost.shop")),
        ("web:3000/hook", "not known here"),
        ("ann:hunter2@localhost:3000", "a user or a password"),
        *((typed, "not an HTTP address") for typed in ("", "/hook", "ftp://localhost", "http:/localhost:3000", "a b")),
        *((f"localhost:{port}/hook", "not an HTTP address") for port in ("0", "65536", "port")),
    ],
)
def test_what_is_refused(names, typed, cause):
    with pytest.raises(InputError, match=cause) as refused:
        LocalApp(typed)
    assert "hunter2" not in str(refused.value)


def test_https_with_a_development_certificate_keeps_the_typed_host(tmp_path):
    issued, tls = intercept.issue(("shop.localhost",)), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (tmp_path / "server.pem").write_text(issued.certificate + issued.key)
    tls.load_cert_chain(tmp_path / "server.pem")
    with Receiver() as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        host = f"shop.localhost:{server.server_port}"
        with server.listen():
            assert LocalApp(f"https://{host}/hook?a=1").post("{}", {}).status == 200
    ((path, headers, _),) = server.received
    assert (path, headers["Host"]) == ("/hook?a=1", host)


def test_a_server_on_ipv6_alone_is_found_under_localhost():
    class OnIpv6(Receiver):
        address_family = socket.AF_INET6

    try:
        server = OnIpv6("::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    # The same port on the other loopback is the test's too, and refuses.
    with server, server.listen(), socket.socket() as unheard:
        unheard.bind(("127.0.0.1", server.server_port))
        assert LocalApp(server.url).post("{}", {}).status == 200
