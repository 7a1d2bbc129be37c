"""The proxy's process and its control API."""

import json
import subprocess
import sys
import time

import psutil
import pytest

from paylab_proxy.cli import main


def toxiproxy_of(proxy):
    (child,) = psutil.Process(proxy.process.pid).children()
    return child


@pytest.mark.parametrize("authorization", [None, "Bearer wrong", "control-token", "Bearer é"])
def test_only_health_answers_without_the_token(proxy, authorization):
    paths = ["/health", "/events", "/idle", "/hops/provider", "/toxiproxy/proxies", "/nowhere"]
    statuses = [proxy.request("GET", path, headers={"Authorization": authorization}).status_code for path in paths]
    assert statuses == [200, 401, 401, 401, 401, 401]


def test_an_empty_token_opens_nothing(start_proxy):
    proxy = start_proxy(token="").wait_until_healthy()
    for authorization in ("Bearer ", "Bearer", None):
        assert proxy.request("GET", "/events", headers={"Authorization": authorization}).status_code == 401


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("PUT", "/rules/x", {}, 400, "hop"),
        ("PUT", "/rules/x", [], 400, "object"),
        ("PUT", "/rules/x", {"hop": "nowhere"}, 404, "nowhere"),
        ("PUT", "/rules/x", {"hop": "provider", "atempts": 1}, 400, "atempts"),
        ("PUT", "/rules/x", {"hop": "provider", "nth": 0}, 400, "nth"),
        ("PUT", "/rules/x", {"hop": "provider", "attempts": True}, 400, "attempts"),
        ("PUT", "/rules/x", {"hop": "provider", "lane": "clean"}, 400, "host:port"),
        ("PUT", "/rules/a%0D%0Ab", {"hop": "provider"}, 400, "name"),
        ("DELETE", "/rules/x", None, 404, "no rule"),
        ("PUT", "/hops/x", {"upstream": "localhost:70000"}, 400, "host:port"),
        ("PUT", "/tls", {"certificate": "a", "key": "b"}, 400, "PEM"),
        ("GET", "/events?after=-1", None, 400, "after"),
        ("GET", "/idle?wait=nan", None, 400, "wait"),
        ("POST", "/events", None, 404, "no route"),
    ],
)
def test_bad_control_input_names_its_cause(proxy, method, path, body, status, cause):
    response = proxy.request(method, path, body)
    assert response.status_code == status
    assert cause in response.json()["error"]["message"]


def test_long_polls_starve_nobody_and_all_wake(proxy):
    poll = f"GET /events?after={proxy.seq}&wait=600 HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer control-token\r\n\r\n"
    polls = [proxy.connect(proxy.control_port).send(poll.encode()) for _ in range(50)]
    assert proxy.events() == []
    before_ns = time.monotonic_ns()
    proxy.connect().send().answer()
    after_ns = time.monotonic_ns()
    assert {json.loads(each.answer().body)["events"][0]["seq"] for each in polls} == {proxy.seq + 1}
    stamps_ns = [before_ns, *(event["clock_ns"] for event in proxy.events()), after_ns]
    assert stamps_ns == sorted(stamps_ns)


def test_toxics_prints_the_lanes(proxy, capsys):
    proxy.arm(("timeout", "downstream", {"timeout": 500}))
    main(["toxics", "--control-port", str(proxy.control_port)])
    printed = capsys.readouterr().out
    assert "clean-provider  127.0.0.1:" in printed
    assert 'timeout: timeout, downstream, {"timeout": 500}' in printed
    with pytest.raises(SystemExit, match="no proxy"):
        main(["toxics", "--control-port", str(proxy.reserve_port())])


def test_a_new_proxy_refuses_until_it_has_a_lane_and_a_certificate(start_proxy, shared_proxy):
    proxy = start_proxy().wait_until_healthy()
    proxy.trust = shared_proxy.trust
    assert proxy.connect().send().answer().status == 503
    with pytest.raises(OSError, match=r"reset|EOF"):
        proxy.connect(tls=True)
    assert proxy.story() == "refused refused"
    assert proxy.upstream.received == []


def test_a_dead_toxiproxy_breaks_the_lab(start_proxy):
    proxy = start_proxy().wait_until_healthy()
    toxiproxy_of(proxy).kill()
    assert "Toxiproxy exited" in proxy.wait_for("tap.broken")["detail"]
    assert proxy.request("GET", "/health").status_code == 503
    assert proxy.request("GET", "/toxiproxy/proxies").status_code == 502


def test_sigterm_ends_both_processes_even_under_a_hold(start_proxy):
    proxy = start_proxy().wait_until_healthy()
    child = toxiproxy_of(proxy)
    assert "PAYLAB_CONTROL_TOKEN" not in child.environ()
    proxy.open_hop("provider")
    proxy.connect().send().answer()
    proxy.arm(("latency", "downstream", {"latency": 600_000}))
    proxy.forget()
    proxy.connect().send()
    proxy.wait_for("tap.answered")
    proxy.process.terminate()
    assert proxy.process.wait(30) == 0
    assert not child.is_running()
    assert proxy.log_path.read_text() == "r1 provider POST /charges: delivered\n"


def test_proxies_that_start_together_each_have_their_own_toxiproxy(start_proxy):
    proxies = [start_proxy() for _ in range(4)]
    for number, proxy in enumerate(proxies):
        proxy.wait_until_healthy().add_lane(f"lane-{number}")
    for number, proxy in enumerate(proxies):
        assert list(proxy.control("GET", "/toxiproxy/proxies")) == [f"lane-{number}"]


@pytest.mark.parametrize(("binary", "cause"), [("no-such-binary", "cannot start"), ("false", "exited with status 1")])
def test_a_toxiproxy_that_will_not_start_ends_the_proxy(start_proxy, binary, cause):
    proxy = start_proxy(binary=binary)
    assert proxy.process.wait(30) == 1
    assert cause in proxy.log_path.read_text()


def test_importing_the_proxy_starts_no_thread_so_it_can_be_forked():
    code = "import threading, paylab_proxy.cli; print(threading.active_count())"
    assert subprocess.check_output([sys.executable, "-c", code], timeout=30) == b"1\n"
