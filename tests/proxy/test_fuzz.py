"""Seeded fuzzing of the running tap. It must never fail, hang, or pass on what it did not record."""

import socket
from contextlib import closing, suppress

from hypothesis import given, settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
VALID = [
    b"POST /charges?a=1 HTTP/1.1\r\nHost: pay.test\r\nIdempotency-Key: k1\r\nContent-Length: 4\r\n\r\n1000",
    b"PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\n10\r\n0\r\n\r\n",
    b"GET http://pay.test/charges HTTP/1.0\r\nConnection: keep-alive, upgrade\r\nUpgrade: h2c\r\nA: b\r\n c\r\n\r\n",
]
noise = st.binary(max_size=6) | st.sampled_from([b"\r\n", b"\n", b" ", b"\t", b":", b"\x0b", b"\xff", b"-1", b"HEAD"])


@st.composite
def damaged_requests(draw):
    data = b"".join(draw(st.lists(st.sampled_from(VALID), min_size=1, max_size=2)))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        data = data[:start] + draw(noise) + data[start + draw(st.integers(0, 4)) :]
    return data


@st.composite
def split_requests(draw):
    """The key and body of a valid request, and its bytes in pieces."""
    key = bytes(draw(st.lists(st.integers(0x21, 0xFF).filter(lambda byte: byte != 0x7F), min_size=1, max_size=20)))
    chunks = draw(st.lists(st.binary(min_size=1, max_size=40), max_size=4))
    body = b"".join(chunks)
    data = b"POST /charges HTTP/1.1\r\nHost: pay.test\r\nIdempotency-Key: %s\r\n" % key
    if draw(st.booleans()):
        data += b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    else:
        data += b"Transfer-Encoding: chunked\r\n\r\n"
        data += b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
    cuts = sorted(draw(st.sets(st.integers(1, len(data) - 1), max_size=4)))
    return key, body, [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def test_any_split_of_a_valid_request_is_one_request(proxy):
    @seeded
    @given(split_requests(), st.booleans())
    def check(request, tls):
        key, body, pieces = request
        proxy.forget()
        with closing(proxy.connect(tls=tls)) as caller:
            for piece in pieces[:-1]:
                caller.send(piece)
                assert not proxy.is_idle(0)  # The round trip also lets the tap read each piece by itself.
            assert caller.send(pieces[-1]).answer().body == b"echo:" + body
        assert proxy.final_story() == "request passed answered delivered"
        assert proxy.wait_for("tap.request")["key"] == key.decode("latin-1")

    check()


def test_any_bytes_are_refused_or_witnessed_to_the_end(proxy):
    @settings(seeded, max_examples=150)
    @given(damaged_requests() | st.binary(min_size=1, max_size=200), st.sampled_from(["plain", "tls", "bare"]))
    def check(data, way):
        proxy.forget()
        with closing(proxy.connect(proxy.tls_port if way == "bare" else None, tls=way == "tls")) as caller:
            caller.send(data)
            with suppress(OSError):  # The tap may have hung up already.
                socket.socket.shutdown(caller.socket, socket.SHUT_WR)
            caller.read_to_end()
        assert proxy.is_idle()
        types = [event["type"] for event in proxy.events()]
        assert "tap.broken" not in types
        assert {"tap.request", "tap.refused"} & set(types)
        assert types.count("tap.request") == types.count("tap.passed") == types.count("tap.ended")
        assert types.count("tap.passed") >= len(proxy.upstream.received)

    check()
