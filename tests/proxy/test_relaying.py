"""What callers and upstreams see of each other when no toxic is in the way."""

import shutil
import socket
import ssl
import struct
import subprocess

import httpx2
import pytest
import requests

MIB = 1024 * 1024
CLEAN = "request passed answered delivered"
MANUAL = b"POST /manual HTTP/1.1\r\nHost: pay.test\r\n\r\n"
STREAM_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
plain_and_tls = pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])


def post(*headers, body=b"", target=b"/charges"):
    return b"\r\n".join([b"POST %s HTTP/1.1" % target, b"Host: pay.test", *headers, b"", body])


def sized(body):
    return post(b"Content-Length: %d" % len(body), body=body)


@plain_and_tls
def test_each_request_of_a_kept_connection_takes_its_own_lane(proxy, tls):
    proxy.arm(("reset_peer", "upstream", {"timeout": 0}), nth=3)
    caller = proxy.connect(tls=tls)
    for _ in range(2):
        assert caller.send().answer().status == 201
        assert proxy.is_idle()
    assert caller.send().read_to_end() == (b"", "reset")
    assert proxy.final_story() == f"{CLEAN} {CLEAN} request reset"


@plain_and_tls
def test_pipelined_requests_are_answered_in_order(proxy, tls):
    answers = proxy.connect(tls=tls).send(sized(b"one") + sized(b"two")).read_until(b"echo:two")
    assert answers.index(b"echo:one") < answers.index(b"echo:two")


def test_half_a_request_is_not_idle_but_a_silent_connection_is(proxy):
    caller = proxy.connect()
    assert proxy.is_idle()
    caller.send(sized(b"1000")[:-1])
    assert not proxy.is_idle(0)
    assert caller.send(b"0").answer().body == b"echo:1000"


def test_expect_continue_and_chunks_become_one_plain_request(proxy):
    caller = proxy.connect().send(post(b"Expect: 100-continue", b"Transfer-Encoding: chunked"))
    assert caller.read_until(b"\r\n\r\n").startswith(b"HTTP/1.1 100")
    assert caller.send(b"2\r\n10\r\n2\r\n00\r\n0\r\nX-Paylab-Fault: f9\r\n\r\n").answer().body == b"echo:1000"
    assert proxy.upstream.received[0].headers.keys() == ["Host", "Content-Length", "X-Paylab-Request"]


@pytest.mark.parametrize("sent", [b"POST /charges HTTP/1.0\r\n\r\n", post(b"Connection: close")])
def test_a_caller_that_keeps_nothing_alive_gets_a_close(proxy, sent):
    answer, ending = proxy.connect().send(sent).read_to_end()
    assert (answer.endswith(b"\r\n\r\necho:"), ending) == (True, "closed")
    assert proxy.final_story() == CLEAN


def test_the_answer_to_head_keeps_its_length(proxy):
    caller = proxy.connect().send(b"HEAD / HTTP/1.1\r\nHost: pay.test\r\n\r\n")
    assert caller.answer("HEAD").headers["Content-Length"] == "5"
    assert caller.send().answer().body == b"echo:1000"


def test_a_caller_cannot_forge_tags_and_its_secrets_are_not_recorded(proxy):
    sent = [b"X-Paylab-Fault: f9", b"x_paylab_fault: f9", b"X-PAYLAB-REQUEST: r0", b"Authorization: Bearer sk_test_1"]
    proxy.connect().send(post(*sent, b"Idempotency-Key: cl\xe9", target=b"/charges?a=1")).answer()
    request = proxy.wait_for("tap.request")
    assert (request["path"], request["query"], request["key"]) == ("/charges", "a=1", "clé")
    assert proxy.upstream.received[0].headers.items() == [
        ("Host", "pay.test"),
        ("Authorization", "Bearer sk_test_1"),
        ("Idempotency-Key", "clé"),
        ("X-Paylab-Request", request["request"]),
    ]
    assert proxy.connect().send(post(b"Authorization Bearer sk_test_1")).answer().status == 400
    assert "sk_test" not in str(proxy.events()) + proxy.log_path.read_text()


def test_other_hops_carry_no_tags_and_record_no_bodies(proxy):
    proxy.arm(hop="tool")
    assert proxy.connect(proxy.tool_port).send().answer().body == b"echo:1000"
    assert proxy.upstream.received[0].headers.keys() == ["Host", "Idempotency-Key", "Content-Length"]
    assert proxy.wait_for("tap.request").items() >= {"hop": "tool", "fault": "f1", "body": None}.items()
    assert proxy.wait_for("tap.answered")["body"] is None


def test_a_request_cannot_name_another_destination(proxy):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        address = b"127.0.0.1:%d" % elsewhere.getsockname()[1]
        rest = b" HTTP/1.1\r\nHost: %s\r\n\r\n" % address
        assert proxy.connect().send(b"GET http://%s/charges?a=1" % address + rest).answer().status == 201
        assert proxy.connect().send(b"CONNECT " + address + rest).answer().status == 400
        assert proxy.connect(tls=True, server_name="other.test").send(b"GET /x" + rest).answer().status == 201
        assert [received.target for received in proxy.upstream.received] == ["/charges?a=1", "/x"]
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


@plain_and_tls
def test_the_largest_body_passes_and_is_recorded_in_part(proxy, tls):
    body = "é".encode() * (MIB // 2)
    assert proxy.connect(tls=tls).send(sized(body)).answer().body == b"echo:" + body
    assert proxy.wait_for("tap.request")["body"] == "é" * 2000


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        pytest.param(post(b"Content-Length: %d" % (MIB + 1), b"Expect: 100-continue"), 413, id="announced"),
        pytest.param(sized(b"x" * 4 * MIB), 413, id="sent"),
        pytest.param(post(b"Transfer-Encoding: chunked", body=b"200000\r\n" + b"x" * (MIB + 1)), 413, id="chunked"),
        pytest.param(post(b"Padding: " + b"x" * 66_000), 400, id="long-head"),
        pytest.param(b"GET /" + b"x" * 200_000, 400, id="endless-head"),
        pytest.param(post(b"Content-Length: " + b"9" * 5000), 400, id="endless-length"),
        pytest.param(post(b"Content-Length: 1", b"Content-Length: 2"), 400, id="two-lengths"),
    ],
)
def test_a_request_past_a_limit_is_refused(proxy, sent, status):
    answer = proxy.connect().send(sent).answer()
    assert (answer.status, answer.body.startswith(b'{"error": {')) == (status, True)
    assert proxy.story() == "refused"


def test_a_stream_arrives_as_it_is_written(proxy):
    caller = proxy.connect(proxy.tool_port).send(MANUAL)
    with proxy.upstream.take_call() as tool:
        tool.sendall(STREAM_HEAD + b"5\r\nfirst\r\n")
        caller.read_until(b"first\r\n")
        assert proxy.story() == "request passed"
        assert proxy.is_idle(0)
        tool.sendall(b"4\r\nlast\r\n0\r\n\r\n")
        assert caller.read_until(b"0\r\n\r\n") == b"4\r\nlast\r\n0\r\n\r\n"
    assert proxy.story() == CLEAN


@pytest.mark.parametrize("begun", [b"", STREAM_HEAD, b"HTTP/1.1 200 OK\r\n\r\n"], ids=["silent", "chunks", "unframed"])
def test_a_hang_up_reaches_a_tool_when_no_fault_is_on(proxy, begun):
    caller = proxy.connect(proxy.tool_port).send(MANUAL)
    with proxy.upstream.take_call() as tool:
        if begun:
            tool.sendall(begun)
            caller.read_until(b"\r\n\r\n")
        caller.close()
        assert tool.recv(1) == b""
    proxy.wait_for("tap.ended")
    assert proxy.story() == "request passed left abandoned"


@pytest.mark.parametrize("hop", ["provider", "tool"])
def test_a_hang_up_reaches_neither_the_provider_nor_a_faulted_call(proxy, hop):
    proxy.arm(hop="tool")
    caller = proxy.connect(proxy.control("GET", f"/hops/{hop}")["port"]).send(MANUAL)
    with proxy.upstream.take_call() as server:
        caller.close()
        proxy.wait_for("tap.left")
        server.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
        proxy.wait_for("tap.ended")
    assert proxy.story() == "request passed left answered abandoned"


@pytest.mark.parametrize("hop", ["provider", "tool"])
@pytest.mark.parametrize("sent", [MANUAL, b"POST /manual HTTP/1.0\r\n\r\n"], ids=["1.1", "1.0"])
def test_a_close_delimited_answer_is_framed_anew(proxy, hop, sent):
    caller = proxy.connect(proxy.control("GET", f"/hops/{hop}")["port"]).send(sent)
    with proxy.upstream.take_call() as server:
        server.sendall(b"HTTP/1.0 200 OK\r\n\r\nwhole")
    answer = caller.answer()
    assert (answer.body, answer.chunked) == (b"whole", hop == "tool" and sent == MANUAL)
    assert proxy.story() == CLEAN


@pytest.mark.parametrize(
    ("written", "reset"),
    [
        (b"", False),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", False),
        (b"HTTP/1.0 200 OK\r\n\r\nhalf", True),
        (b"nonsense\r\n\r\n", False),
    ],
)
def test_an_upstream_that_dies_midway_is_unreachable(proxy, written, reset):
    caller = proxy.connect().send(MANUAL)
    with proxy.upstream.take_call() as provider:
        provider.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
        provider.sendall(written)
    assert caller.read_to_end() == (b"", "closed")
    assert proxy.final_story() == "request passed unreachable closed"


def test_an_upstream_may_be_down_and_then_move(proxy):
    proxy.control("PUT", "/hops/provider", {"upstream": f"localhost:{proxy.reserve_port()}"})
    assert proxy.connect().send().read_to_end() == (b"", "closed")
    moved = proxy.control("PUT", "/hops/provider", {"upstream": f"localhost:{proxy.upstream.server_port}"})
    assert proxy.connect(moved["port"]).send().answer().status == 201
    assert proxy.final_story() == f"request passed unreachable closed {CLEAN}"


def test_tls_speaks_http_1_1_and_records_a_failed_handshake(proxy):
    proxy.connect(proxy.tls_port).close()
    assert proxy.connect(tls=True).socket.selected_alpn_protocol() == "http/1.1"
    assert proxy.final_story() == ""
    with pytest.raises(ssl.SSLCertVerificationError):
        proxy.connect(tls=True, server_name="unlisted.test")
    assert "TLS handshake failed" in proxy.wait_for("tap.refused")["detail"]


@plain_and_tls
@pytest.mark.parametrize("connection", [b"keep-alive", b"close"])
def test_an_answer_that_was_never_read_is_noticed(proxy, tls, connection):
    caller = proxy.connect(tls=tls).send(post(b"Connection: " + connection))
    proxy.wait_for("tap.ended")
    caller.close()
    assert proxy.wait_for("tap.left")["unread"] is True
    assert proxy.story() == f"{CLEAN} left"


NODE_CLIENT = """
const [url, connection] = process.argv.slice(1);
await (await fetch(url, {method: "POST", body: "1"})).text();
const http = await import(url.split(":")[0]);
http.request(url, {method: "POST", headers: {connection}}, (answer) => {
  answer.resume().on("end", () => process.kill(process.pid, "SIGKILL"));
}).end("1");
"""


def call_with_requests(url, connection, authority):
    with requests.Session() as session:
        session.trust_env = False
        for _ in range(2):
            session.post(url, data="1", headers={"Connection": connection}, verify=str(authority), timeout=30)


def call_with_httpx(url, connection, authority):
    with httpx2.Client(verify=ssl.create_default_context(cafile=authority), trust_env=False, timeout=30) as client:
        for _ in range(2):
            client.post(url, content="1", headers={"Connection": connection})


def call_with_node(url, connection, authority):
    node = shutil.which("node") or pytest.skip("needs Node")
    argv = [node, "--input-type=module", "-e", NODE_CLIENT, url, connection]
    assert subprocess.run(argv, env={"NODE_EXTRA_CA_CERTS": str(authority)}, timeout=60).returncode == -9


@plain_and_tls
@pytest.mark.parametrize("connection", ["keep-alive", "close"])
@pytest.mark.parametrize("call_twice", [call_with_requests, call_with_httpx, call_with_node])
def test_a_client_that_read_its_answer_never_counts_as_having_left(
    proxy, certificate, tmp_path, call_twice, connection, tls
):
    authority = tmp_path / "authority.pem"
    authority.write_text(certificate["certificate"])
    call_twice(
        f"https://localhost:{proxy.tls_port}/" if tls else f"http://127.0.0.1:{proxy.port}/", connection, authority
    )
    assert proxy.final_story() == f"{CLEAN} {CLEAN}"
