"""The running tap between two bare sockets. Whatever they send, it must not fail, hang or keep a socket."""

import random
import socket
from contextlib import contextmanager, suppress

import psutil
import pytest

from paylab_proxy.protocols.postgres.hop import MOST_RECORDED_STATEMENTS
from support import postgres_wire as w
from support.postgres_wire import DEADLINE_S, eventually

CLIENT = [w.query("select 1 from t"), w.extended("commit", b"1"), w.SYNC, w.message("c"), w.message("C", b"S\0")]
SERVER = [w.PARSED, w.BOUND, w.complete("COMMIT"), w.error("40001"), w.ready(), w.message("G"), w.message("D", b"row")]


@pytest.fixture
def connect(proxy):
    with socket.create_server(("127.0.0.1", 0)) as mock:
        mock.settimeout(DEADLINE_S)
        port = proxy.control("PUT", "/database", {"upstream": f"127.0.0.1:{mock.getsockname()[1]}"})["port"]

        @contextmanager
        def both_ends(is_open=True):
            with socket.create_connection(("127.0.0.1", port), DEADLINE_S) as client, mock.accept()[0] as server:
                server.settimeout(DEADLINE_S)
                if is_open:
                    relay(client, server, w.STARTUP)
                    relay(server, client, w.WELCOME)
                yield client, server

        yield both_ends
    assert "tap.broken" not in proxy.story()


def relay(source, onward, data):
    source.sendall(data)
    assert w.read_until(onward, data) == data


def damaged(chance, messages):
    data = bytearray(b"".join(chance.choices(messages, k=6)))
    for _ in range(chance.randrange(3)):
        at = chance.randrange(len(data))
        data[at : at + chance.randrange(3)] = chance.randbytes(chance.randrange(3))
    return data


def reasons(proxy):
    return [each["reason"] for each in proxy.events() if each["type"] == "db.unfollowed"]


def test_any_bytes_end_cleanly_and_leave_no_socket_open(proxy, connect):
    lane = proxy.add_lane("f1", far=proxy.control("GET", "/database")["far"])
    proxy.control("PUT", "/rules/f1", {"hop": "database", "lane": lane, "sql": "commit", "raises": "40001"})
    proxy.rules.append("f1")
    chance, tap = random.Random(1), psutil.Process(proxy.process.pid)
    before = tap.num_fds()
    for number in range(150):
        is_open = bool(number % 5)
        with connect(is_open) as (client, server), suppress(ConnectionError):
            client.sendall(damaged(chance, CLIENT if is_open else [w.TLS_REQUEST, w.GSS_REQUEST, w.STARTUP, *CLIENT]))
            server.sendall(damaged(chance, SERVER))
            # Otherwise both hang up at once.
            if number % 2:
                client.shutdown(socket.SHUT_WR)
                while server.recv(65536):
                    pass
    eventually(lambda: tap.num_fds() <= before)
    types = [each["type"] for each in proxy.events()]
    assert types.count("tap.request") == types.count("tap.ended") > 10


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        (b"\x16\x03\x01\x02\x00\x01\x00\x01", "a connection began with TLS, or with another protocol"),
        (w.packet(3 << 16, bytes(9993)), "a connection began with TLS, or with another protocol"),
        (w.packet(2 << 16), "a connection spoke another version of the protocol"),
    ],
    ids=["TLS at once", "start-up over the limit", "version 2"],
)
def test_an_unknown_opening_passes_unread(proxy, connect, first, reason):
    with connect(is_open=False) as (client, server):
        relay(client, server, first + w.query("select 1"))
        relay(server, client, w.ready())
        assert reasons(proxy) == [reason]


def test_an_impossible_message_is_reported_while_its_connection_lasts(proxy, connect):
    with connect() as (client, server):
        relay(client, server, b"Q\xff\xff\xff\xff" + w.query("select 1"))
        assert reasons(proxy) == ["a connection sent a message that PostgreSQL's protocol does not allow"]


def test_statements_over_the_limit_pass_and_the_gap_is_reported(proxy, connect):
    with connect() as (client, server):
        for count in [500] * (MOST_RECORDED_STATEMENTS // 500) + [2]:
            relay(client, server, w.query("") * count)
            relay(server, client, (w.message("I") + w.ready()) * count)
    assert proxy.story() == "db.statement " * MOST_RECORDED_STATEMENTS + "db.unfollowed"


def test_a_server_that_is_down_resets_the_connection(proxy):
    port = proxy.control("PUT", "/database", {"upstream": f"127.0.0.1:{proxy.reserve_port()}"})["port"]
    with pytest.raises(ConnectionResetError), socket.create_connection(("127.0.0.1", port), DEADLINE_S) as client:
        client.recv(1)
