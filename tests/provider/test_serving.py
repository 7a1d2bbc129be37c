"""What only a real process shows: signals, restarts, threads, limits and load."""

import http.client
import json
import random
import socket
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from paylab_provider.core.state import MAX_BODY_BYTES
from paylab_provider.server import MAX_CONNECTIONS
from support.provider import CARD_PAYMENT, DEADLINE_S, SECRET_KEY

MONEY = {"amount": 1000, "currency": "usd"}


def run(*arguments):
    command = [sys.executable, "-m", "paylab_provider", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S, check=False)


def test_everything_survives_a_kill(served):
    first = served.ok("POST /charges", MONEY, key="k")
    before = served.events()
    assert json.loads(run("ledger", "--database", served.database).stdout) | {"open": 0} == served.control(
        "GET /ledger"
    )
    served.kill()
    served.start()
    assert served.ok("POST /charges", MONEY, key="k") == first
    after = served.events()
    assert after[:3] == before
    assert [(event["seq"], event["request"]) for event in after[3:]] == [(4, "d2"), (5, "d2")]
    served.process.terminate()
    assert served.process.wait(DEADLINE_S) == 0


def test_reading_a_missing_ledger_makes_none(tmp_path):
    done = run("ledger", "--database", tmp_path / "none.sqlite")
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "cannot read a ledger" in done.stderr


def test_held_requests_starve_nobody(served):
    held = 40
    served.arm("hold-in-provider", scope="all")
    with ThreadPoolExecutor(held) as pool:
        calls = [pool.submit(served.ok, "POST /charges", MONEY, key=f"k{n}") for n in range(held)]
        # Each held request has made two events.
        assert served.control(f"GET /events?after={2 * held - 1}&wait=20")["events"]
        assert served.ok("GET /v1/account")["object"] == "account"
        served.control("POST /faults/f/release")
        ledger = served.control("GET /ledger?wait=20")
    assert (ledger["open"], len(ledger["movements"])) == (0, held)
    assert len({call.result()["id"] for call in calls}) == held


def test_a_body_over_the_limit_is_refused(served):
    for route in ("POST /charges", "POST /v1/payment_intents"):
        answer = served.api(route, raw=b"x" * (MAX_BODY_BYTES + 1))
        assert answer.status_code == 413
        assert "1,048,576 bytes" in answer.body["error"]["message"]
    with closing(http.client.HTTPConnection("127.0.0.1", served.ports["api"], timeout=DEADLINE_S)) as connection:
        connection.request("POST", "/v1/refunds", headers={"Content-Length": str(10**12)})
        answer = connection.getresponse()
        assert (answer.status, json.load(answer)["error"]["type"]) == (413, "invalid_request_error")
    assert served.moved() == []
    served.ok("POST /v1/payment_intents", CARD_PAYMENT)


def connect(served):
    return socket.create_connection(("127.0.0.1", served.ports["api"]), DEADLINE_S)


def head(line, *headers):
    return "\r\n".join([line, "Host: provider", f"Authorization: Bearer {SECRET_KEY}", *headers, "", ""]).encode()


def read_answer(connection, method="GET"):
    with closing(http.client.HTTPResponse(connection, method=method)) as answer:
        answer.begin()
        return answer.status, json.loads(answer.read() or "null")


def test_malformed_http_is_refused_in_json(served):
    for sent, expected in [
        (b"nonsense\r\n\r\n", 400),
        (head("get /v1/balance HTTP/1.1"), 400),
        (head("GET http://[ HTTP/1.1"), 400),
        (head("POST /charges HTTP/1.1", "Content-Length: many"), 400),
        (head("POST /charges HTTP/1.1", "Transfer-Encoding: chunked") + b"zz\r\n", 400),
        (head("POST /charges HTTP/1.1", "Transfer-Encoding: gzip"), 501),
    ]:
        with connect(served) as connection:
            connection.sendall(sent)
            status, body = read_answer(connection)
            assert (status, body["error"]["code"], connection.recv(1)) == (expected, "INVALID_REQUEST", b"")
    assert served.events() == []


def test_one_connection_carries_requests_in_every_framing(served):
    body = json.dumps(MONEY).encode()
    with connect(served) as connection:
        connection.sendall(head("POST //charges HTTP/1.1", "Transfer-Encoding: chunked", "Idempotency_Key: k"))
        connection.sendall(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))
        assert read_answer(connection)[1]["id"] == "C1"
        connection.sendall(head("POST /charges HTTP/1.1", f"Content-Length: {len(body)}", "Expect: 100-continue"))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert read_answer(connection)[1]["id"] == "C2"
        connection.sendall(head("HEAD /charges/C1 HTTP/1.1"))
        assert read_answer(connection, "HEAD") == (200, None)
        connection.sendall(head("GET http://provider/charges/%43%31 HTTP/1.0"))
        assert (read_answer(connection)[1]["id"], connection.recv(1)) == ("C1", b"")
    assert [event["key"] for event in served.events("provider.received")] == [None] * 4


def test_a_request_that_is_cut_short_does_nothing(served):
    body = b"amount=1000&currency=usd&source=tok_visa"
    with connect(served) as connection:
        connection.sendall(head("POST /v1/charges HTTP/1.1", f"Content-Length: {len(body) + 1}") + body)
        connection.shutdown(socket.SHUT_WR)
        assert read_answer(connection)[0] == 400
    assert served.events() == []


def test_closed_connections_do_not_count_towards_the_limit(served):
    for _ in range(MAX_CONNECTIONS + 1):
        connect(served).close()
    served.ok("POST /charges", MONEY)


@pytest.mark.parametrize("option", ["--port", "--control-port"])
def test_a_port_in_use_is_reported(served, tmp_path, option):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        free_port = spare.getsockname()[1]
    ports = {"--port": free_port, "--control-port": free_port, option: served.ports["api"]}
    done = run("serve", "--database", tmp_path / "other.sqlite", *(word for pair in ports.items() for word in pair))
    assert (done.returncode, "cannot listen on 127.0.0.1" in done.stderr) == (1, True)


@pytest.mark.long
def test_one_charge_per_key_under_load_and_a_kill(served):
    requests, clients, keys = 10_000, 50, 1_000
    # A key's ten requests come close together, so they race, and new keys still arrive at the kill.
    shuffle = random.Random(8)
    order = sorted(list(range(keys)) * (requests // keys), key=lambda key: key + shuffle.uniform(0, 20))
    is_up, halfway = threading.Event(), threading.Event()
    is_up.set()
    answers, cut_off = [], []

    def send(connection, key):
        headers = {"Authorization": f"Bearer {SECRET_KEY}", "Idempotency-Key": f"k{key}"}
        for _ in range(10):
            assert is_up.wait(DEADLINE_S)
            try:
                connection.request("POST", "/charges", json.dumps(MONEY | {"amount": key + 1}), headers)
                return json.load(connection.getresponse())["id"]
            except (ConnectionError, http.client.HTTPException):
                cut_off.append(key)
                connection.close()
        raise AssertionError(f"no answer for key {key}")

    def client(share):
        with closing(http.client.HTTPConnection("127.0.0.1", served.ports["api"], timeout=DEADLINE_S)) as connection:
            for key in share:
                answers.append((f"k{key}", send(connection, key)))
                if len(answers) >= requests // 2:
                    halfway.set()

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client, order[n::clients]) for n in range(clients)]
        assert halfway.wait(4 * DEADLINE_S)
        is_up.clear()
        served.kill()
        served.start()
        is_up.set()
        for each in running:
            each.result()

    movements = served.control("GET /ledger")["movements"]
    assert len(answers) == requests
    assert cut_off
    assert Counter((movement["key"], movement["amount"]) for movement in movements) == {
        (f"k{n}", n + 1): 1 for n in range(keys)
    }
    assert set(answers) == {(movement["key"], movement["id"]) for movement in movements}
