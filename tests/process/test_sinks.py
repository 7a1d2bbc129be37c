"""What a target sends to others, and the names that it looks up. No name here exists outside the lab."""

import socket
import sys
import time

import pytest

from paylab.clients.control import Control
from paylab.stages import intercept

SMTP = {"SMTP_HOST": "{smtp_host}", "SMTP_PORT": "{smtp_port}"}
PYTHON_SENDER = """
import os, requests, smtplib
with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"]), "app") as smtp:
    smtp.sendmail("shop@shop.test", ["buyer@buyer.test"], "Subject: Receipt\\n\\nThanks")
print(requests.post("https://ship.test/orders", data=[("to", "a@b")]).text)
"""
NODE_SENDER = "fetch('https://ship.test/', Object.fromEntries([['method', 'PUT'], ['body', 'box']]))"
LOOK_UP = """
def code(name):
    try:
        socket.getaddrinfo(name, 443)
    except socket.gaierror as error:
        return error.errno
"""
NODE_LOOKUPS = """
const dns = require("dns").promises, own = require("os").hostname();
const asked = [...["ship.test", "localhost", own].map((name) => dns.resolve4(name)), dns.resolveMx("buyer.test")];
Promise.allSettled([...asked, dns.reverse("192.0.2.1")])
  .then(() => fetch("https://node.test")).catch((error) => console.log(error.cause.code));
"""


@pytest.fixture
def start_ready(start, until):
    def start_ready(**fields):
        stage = start(stubs={"ship.test": {}}, timeout=60, **fields)
        stage.proxy = Control("proxy", stage.proxy_control, stage.token)
        until(stage.proxy.healthy)
        stage.proxy.close()
        return stage

    return start_ready


@pytest.mark.parametrize("isolation", ["on", "off"])
def test_python_and_node_reach_the_mail_sink_and_a_stub(start_ready, monkeypatch, isolation):
    monkeypatch.setenv("PAYLAB_ISOLATION", isolation)
    stage, issued = start_ready(command=[sys.executable], env=SMTP), intercept.issue(("ship.test",))
    stage.proxy.call("PUT", "/tls", {"certificate": issued.certificate, "key": issued.key})
    stage.proxy.call("PUT", "/stubs", {"ship.test": {"json": "shipped"}})
    assert stage.execute([sys.executable, "-c", PYTHON_SENDER], {}, {}) == (0, b'"shipped"\n'), stage.logs()
    script = f"{NODE_SENDER}.then((answer) => answer.json()).then(console.log)"
    assert stage.execute(["node", "-e", script], {}, {}) == (0, b"shipped\n"), stage.logs()
    assert [each["text"] for each in stage.proxy.call("GET", "/effects")["effects"]] == ["Thanks\n", "to=a@b", "box"]
    assert stage.proxy.new_events() == stage.unreached_hosts() == []


def test_a_target_that_sends_no_mail_gets_no_sink(start):
    assert "smtp_port" not in start().values


@pytest.mark.usefixtures("namespaces")
def test_lookups_fail_and_only_those_for_other_hosts_are_named(start_ready, puppet, until):
    stage = start_ready(workers={"queue": ["getent", "ahosts", "worker"]})
    assert stage.isolated
    target, began_ns = puppet(stage), time.monotonic_ns()
    target(f"exec({LOOK_UP!r})")
    assert target("[code(b'Mailer.test'), code(b'mailer.test.')]") == [socket.EAI_NONAME] * 2
    target("[code(b'app.localhost'), code(b'ship.test'), code(socket.gethostname().encode())]")
    assert stage.execute(["node", "-e", NODE_LOOKUPS], {}, {}) == (0, b"ENOTFOUND\n")
    worker = stage.start_worker("queue", {})
    until(lambda: stage.exit_code(worker.name))
    hosts, times_ns = zip(*stage.unreached_hosts(), strict=True)
    assert [*dict.fromkeys(hosts)] == ["mailer.test", "node.test", "worker"]
    assert hosts.count("mailer.test") > 1
    assert began_ns < times_ns[0] < times_ns[-1] < time.monotonic_ns()
    assert start_ready().unreached_hosts() == []
