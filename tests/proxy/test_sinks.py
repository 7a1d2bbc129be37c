"""Mails and requests to stubbed hosts, from real clients."""

import gzip
import json
import smtplib
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from email.message import EmailMessage

import pytest

DEADLINE_S = 30
SHIP = b"POST /orders HTTP/1.1\r\nHost: ship.test\r\nContent-Length: 2\r\n\r\n{}"


@pytest.fixture
def effects(proxy):
    """Gives those of this test. Afterwards, neither the events nor the log may have a trace of them."""
    proxy.control("PUT", "/stubs", {"Ship.test": {}})
    before, log = len(proxy.control("GET", "/effects")["effects"]), proxy.log_path.read_text()
    yield lambda: proxy.control("GET", f"/effects?after={before}")["effects"]
    proxy.control("DELETE", "/effects/hold")
    assert (proxy.final_story(), proxy.upstream.received, proxy.log_path.read_text()) == ("", [], log)


@pytest.fixture
def smtp(proxy):
    with smtplib.SMTP("127.0.0.1", proxy.smtp_port, "app", DEADLINE_S) as client:
        yield client


def to_stub(proxy):
    return proxy.connect(tls=True, server_name="ship.test")


def await_effects(effects, count):
    deadline = time.monotonic() + DEADLINE_S
    while len(effects()) < count:
        assert time.monotonic() < deadline


def test_a_mail_is_decoded_and_stamped_before_its_answer(smtp, effects):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Bcc"] = "shop@shop.test", "zoë@buyer.test", "books@shop.test"
    mail["Subject"] = subject = "Reçu " + "for your order " * 9 + "№ 7"
    mail.set_content("Merci, Zoë", charset="latin-1", cte="quoted-printable")
    mail.add_alternative("<p>10 €</p>", subtype="html", cte="base64")
    mail.add_attachment(b"%PDF", maintype="application", subtype="pdf")
    began_ns = time.monotonic_ns()
    smtp.send_message(mail)
    answered_ns = time.monotonic_ns()
    [seen] = effects()
    assert began_ns < seen.pop("clock_ns") < answered_ns
    to = ["zoë@buyer.test", "books@shop.test"]
    assert seen == {"kind": "smtp", "to": to, "subject": subject, "text": "Merci, Zoë\n\n<p>10 €</p>\n"}


@pytest.mark.parametrize(
    ("raw", "subject", "text"),
    [
        (b"Subject: =?utf-8?b?UmXDp3U=?=\r\n =?latin-1?q?_=E9?=\r\n\r\n.a\r\n", "Reçu é", ".a\n"),
        (b"no headers\r\n", "", "no headers\n"),
        (b'From: "\r\nTo: a@\r\nSubject: \xff\r\nContent-Type: text/plain; charset=odd\r\n\r\n\xff\r\n', "�", "�\n"),
        (b"Content-Type: multipart/mixed\r\n\r\nno parts\r\n", "", ""),
        (b"\r\n" + b"x" * 300_000 + b"\r\n", "", "x" * 200_000),
    ],
    ids=["encoded", "bare", "malformed", "no boundary", "one long line"],
)
def test_an_untidy_mail_is_counted(smtp, effects, raw, subject, text):
    smtp.sendmail("", ["buyer"], raw)
    assert [(each["subject"], each["text"]) for each in effects()] == [(subject, text)]


@pytest.mark.parametrize("mechanism", ["PLAIN", "LOGIN", "CRAM-MD5"])
def test_any_password_will_do_without_tls(smtp, effects, mechanism):
    smtp.ehlo()
    assert mechanism in smtp.esmtp_features["auth"].split()
    assert not smtp.has_extn("starttls")
    smtp.user, smtp.password = "apikey", "secret" * 200
    assert smtp.auth(mechanism, getattr(smtp, f"auth_{mechanism.lower().replace('-', '_')}"))[0] == 235
    smtp.sendmail("shop@shop.test", ["buyer@buyer.test"], "Subject: Hi\n\n")
    assert len(effects()) == 1


def test_an_oversized_mail_and_an_unknown_command_are_turned_down(smtp, effects):
    smtp.ehlo()
    assert smtp.mail("shop@shop.test", [f"SIZE={int(smtp.esmtp_features['size']) + 1}"])[0] == 552
    assert smtp.docmd("SECRET")[0] == 500
    assert effects() == []


def test_only_a_proxy_that_takes_mail_imports_the_mail_server():
    script = "import sys, paylab_proxy.cli as cli; cli.rehearse(); print({'aiosmtpd', 'dnslib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_stub_answers_and_no_rule_sees_the_request(proxy, effects):
    proxy.control("PUT", "/stubs", {"ship.test": {"status": 201, "json": [1], "headers": {"X-Id": "7"}, "text": None}})
    proxy.arm(("reset_peer", "downstream", {"timeout": 0}))
    form = b"to=zo%C3%AB%40buyer.test&note=a+b"
    head = b"POST /orders?for=a%40b HTTP/1.1\r\nHost: SHIP.test:443\r\nIdempotency-Key: k\r\nContent-Length: 33\r\n"
    caller = proxy.connect(tls=True, server_name="SHIP.test")
    answer = caller.send(head + b"Content-Type: application/x-www-form-urlencoded\r\n\r\n" + form).answer()
    assert (answer.status, answer.body, answer.headers["X-Id"]) == (201, b"[1]", "7")
    assert answer.headers["Content-Type"] == "application/json"
    assert caller.send(b"HEAD / HTTP/1.1\r\nHost: ship.test\r\n\r\n").answer("HEAD").status == 201
    assert caller.send(SHIP).answer().body == b"[1]"
    first, *later = effects()
    assert first.pop("clock_ns") < later[0]["clock_ns"]
    assert first.pop("headers")["idempotency-key"] == "k"
    assert first == {
        "kind": "https",
        "host": "ship.test",
        "method": "POST",
        "path": "/orders",
        "query": "for=a@b",
        "text": "to=zoë@buyer.test&note=a b",
    }
    assert [each["method"] for each in later] == ["HEAD", "POST"]
    assert proxy.control("DELETE", "/rules/f1") == {"matched": 0}


@pytest.mark.parametrize(
    ("stub", "status", "content_type", "body"),
    [
        ({}, 200, "application/json", b"{}"),
        ({"text": "é", "json": {}}, 200, "text/plain; charset=utf-8", "é".encode()),
        ({"text": "<a/>", "headers": {"Content-Type": "text/xml", "Content-Length": "1"}}, 200, "text/xml", b"<a/>"),
        ({"status": 204}, 204, "application/json", b""),
        ({"status": 599, "json": False}, 599, "application/json", b"false"),
    ],
)
def test_a_stub_has_the_answer_that_it_was_given(proxy, effects, stub, status, content_type, body):
    proxy.control("PUT", "/stubs", {"ship.test": stub})
    caller = to_stub(proxy)
    for _ in range(2):
        answer = caller.send(SHIP).answer()
        assert (answer.status, answer.headers["Content-Type"], answer.body) == (status, content_type, body)


def test_a_large_or_compressed_body_is_taken(proxy, effects):
    for encoding, body in ((b"identity", b"x" * 2**21), (b"gzip", gzip.compress(b"parcel"))):
        head = b"PUT / HTTP/1.0\r\nContent-Encoding: %s\r\nContent-Length: %d\r\n\r\n" % (encoding, len(body))
        assert to_stub(proxy).send(head + body).answer().status == 200
    assert [each["text"] for each in effects()] == ["x" * 200_000, "parcel"]


@pytest.mark.parametrize(
    ("stubs", "cause"),
    [
        ([], "the body must be"),
        ({"a.test": 1}, "the stub of a.test"),
        ({"a.test": {"body": ""}}, "unknown field body"),
        ({"a.test": {"status": 100}}, "from 200 to 599"),
        ({"a.test": {"headers": {"a": 1}}}, "must be a string"),
        ({"a.test": {"headers": {"a": "b\r\nc: d"}}}, "a header cannot be sent"),
    ],
)
def test_a_bad_stub_is_refused(proxy, stubs, cause):
    answer = proxy.request("PUT", "/stubs", stubs)
    assert answer.status_code == 400
    assert cause in answer.json()["error"]["message"]


def test_other_hosts_still_reach_the_provider(proxy):
    proxy.control("PUT", "/stubs", {"ship.test": {}})
    assert proxy.connect(tls=True).send().answer().body == b"echo:1000"


def test_a_sender_that_dies_on_its_way_to_a_stub_leaves_nothing(proxy, effects):
    hello = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        proxy.trust.wrap_bio(ssl.MemoryBIO(), hello, server_hostname="ship.test").do_handshake()
    for caller in (proxy.connect(proxy.tls_port).send(hello.read()), to_stub(proxy).send(SHIP[:-1])):
        socket.socket.shutdown(caller.socket, socket.SHUT_WR)
        caller.read_to_end()
    assert effects() == []


def test_a_sender_that_distrusts_a_stub_is_reported(proxy):
    proxy.control("PUT", "/stubs", {"ship.test": {}})
    with pytest.raises(ssl.SSLCertVerificationError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(
            proxy.connect(proxy.tls_port).socket, server_hostname="ship.test"
        )
    assert "UNKNOWN_CA" in proxy.wait_for("tap.refused")["detail"]


def test_held_effects_are_recorded_and_answered_only_on_release(proxy, smtp, effects):
    proxy.control("PUT", "/effects/hold", {})
    with ThreadPoolExecutor() as pool:
        mailed = pool.submit(smtp.sendmail, "shop@shop.test", ["buyer@buyer.test"], "Subject: Hi\n\n")
        await_effects(effects, 1)
        to_stub(proxy).send(SHIP).close()
        shipped = pool.submit(to_stub(proxy).send(SHIP).answer)
        await_effects(effects, 3)
        proxy.control("PUT", "/effects/hold", {})
        assert proxy.is_idle()
        assert not (mailed.done() or shipped.done())
        proxy.control("DELETE", "/effects/hold")
        assert (mailed.result(), json.loads(shipped.result().body)) == ({}, {})
    assert to_stub(proxy).send(SHIP).answer().status == 200
    assert [each["kind"] for each in effects()] == ["smtp", "https", "https", "https"]
