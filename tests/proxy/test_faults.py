"""Each fault, made by the real Toxiproxy, and the events that it must leave."""

import pytest

HOLD_MS = 150
FOR_EVER = {"latency": 600_000}
UNTIL_REMOVED = {"timeout": 0}
MANUAL = b"POST /manual HTTP/1.1\r\nHost: pay.test\r\n\r\n"
plain_and_tls = pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])


def held_ms(proxy):
    return (proxy.wait_for("tap.ended")["clock_ns"] - proxy.wait_for("tap.request")["clock_ns"]) / 1e6


@plain_and_tls
def test_a_clean_request_is_witnessed_on_both_sides(proxy, tls):
    answer = proxy.connect(tls=tls).send().answer()
    assert (answer.status, answer.body) == (201, b"echo:1000")
    assert proxy.final_story() == "request passed answered delivered"
    request, _, answered, _ = events = proxy.events()
    expected = {"hop": "provider", "method": "POST", "path": "/charges", "query": "", "key": "k1", "body": "1000"}
    assert request.items() >= (expected | {"fault": None}).items()
    assert (answered["status"], answered["body"]) == (201, "echo:1000")
    assert {event["request"] for event in events} == {proxy.upstream.received[0].headers["X-Paylab-Request"]}


@plain_and_tls
def test_lose_request(proxy, tls):
    proxy.arm(("timeout", "upstream", {"timeout": HOLD_MS}))
    assert proxy.connect(tls=tls).send().read_to_end() == (b"", "closed")
    assert proxy.final_story() == "request closed"
    assert proxy.wait_for("tap.request")["fault"] == "f1"
    assert held_ms(proxy) >= HOLD_MS
    assert proxy.upstream.received == []


@plain_and_tls
def test_lose_response_until_the_toxic_is_removed(proxy, tls):
    proxy.arm(("timeout", "downstream", UNTIL_REMOVED))
    caller = proxy.connect(tls=tls).send()
    proxy.wait_for("tap.answered")
    assert not proxy.is_idle(0.05)
    assert proxy.story() == "request passed answered"
    proxy.remove_toxic("timeout")
    assert caller.read_to_end() == (b"", "closed")
    assert proxy.final_story() == "request passed answered closed"
    assert proxy.wait_for("tap.ended")["delivered_bytes"] == 0
    assert proxy.upstream.received[0].headers["X-Paylab-Fault"] == "f1"


@pytest.mark.parametrize("stream", ["upstream", "downstream"])
def test_a_timeout_holds_for_its_full_time_after_the_caller_gives_up(proxy, stream):
    proxy.arm(("timeout", stream, {"timeout": 500}))
    proxy.connect().send().close()
    assert proxy.wait_for("tap.left")["unread"] is False
    assert proxy.wait_for("tap.ended")["how"] == "closed"
    assert held_ms(proxy) >= 500
    assert proxy.is_idle()
    assert len(proxy.upstream.received) == (stream == "downstream")


def test_a_retry_passes_while_the_first_connection_is_held(proxy):
    proxy.arm(("timeout", "downstream", UNTIL_REMOVED), attempts=1)
    first = proxy.connect().send()
    proxy.wait_for("tap.answered")
    first.close()
    proxy.wait_for("tap.left")
    assert proxy.connect().send().answer().status == 201
    proxy.remove_toxic("timeout")
    assert proxy.final_story() == "request passed answered left request passed answered delivered closed"


@plain_and_tls
@pytest.mark.parametrize(
    ("stream", "story"), [("upstream", "request reset"), ("downstream", "request passed answered reset")]
)
def test_reset(proxy, stream, story, tls):
    proxy.arm(("reset_peer", stream, {"timeout": 0}))
    assert proxy.connect(tls=tls).send().read_to_end() == (b"", "reset")
    assert proxy.final_story() == story
    assert len(proxy.upstream.received) == (stream == "downstream")


def test_cut_response(proxy):
    proxy.arm(("limit_data", "downstream", {"bytes": 20}))
    assert proxy.connect().send().read_to_end() == (b"HTTP/1.1 201 Created", "closed")
    assert proxy.final_story() == "request passed answered closed"
    assert proxy.wait_for("tap.ended")["delivered_bytes"] == 20


def test_a_cut_request_never_reaches_the_upstream(proxy):
    proxy.arm(("limit_data", "upstream", {"bytes": 40}))
    assert proxy.connect().send().read_to_end() == (b"", "closed")
    assert proxy.final_story() == "request closed"


@pytest.mark.parametrize(
    ("stream", "last_event", "while_held"),
    [("upstream", "tap.request", "request"), ("downstream", "tap.answered", "request passed answered")],
)
def test_hold_then_release(proxy, stream, last_event, while_held):
    proxy.arm(("latency", stream, FOR_EVER))
    caller = proxy.connect().send()
    proxy.wait_for(last_event)
    assert proxy.control("DELETE", "/rules/f1") == {"matched": 1}
    assert not proxy.is_idle(0.05)
    assert proxy.story() == while_held
    proxy.remove_toxic("latency")
    assert caller.answer().body == b"echo:1000"
    assert proxy.final_story() == "request passed answered delivered"


@plain_and_tls
def test_a_held_request_goes_on_without_its_caller(proxy, tls):
    proxy.arm(("latency", "upstream", FOR_EVER))
    proxy.connect(tls=tls).send().close()
    proxy.wait_for("tap.left")
    proxy.remove_toxic("latency")
    assert proxy.final_story() == "request left passed answered abandoned"
    assert proxy.wait_for("tap.ended")["delivered_bytes"] == 0


def test_late_commit(proxy):
    proxy.arm(("latency", "upstream", FOR_EVER), ("timeout", "downstream", {"timeout": 500}))
    assert proxy.connect().send().read_to_end() == (b"", "closed")
    assert not proxy.is_idle(0.05)
    assert proxy.upstream.received == []
    proxy.remove_toxic("latency")
    assert proxy.final_story() == "request closed passed answered"
    assert proxy.upstream.received[0].body == b"1000"


def test_the_provider_is_heard_out_after_the_lane_has_closed(proxy):
    proxy.arm(("timeout", "downstream", UNTIL_REMOVED))
    caller = proxy.connect().send(MANUAL)
    with proxy.upstream.take_call() as provider:
        proxy.remove_toxic("timeout")
        assert caller.read_to_end() == (b"", "closed")
        assert not proxy.is_idle(0.05)
        provider.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
        assert proxy.final_story() == "request passed closed answered"


def test_a_lane_that_refuses_connections_breaks_the_lab(proxy):
    proxy.arm(lane=f"127.0.0.1:{proxy.reserve_port()}")
    assert proxy.connect().send().read_to_end() == (b"", "closed")
    assert proxy.final_story() == "request broken closed"
