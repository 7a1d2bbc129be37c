import socket

import pytest
from dnslib import RCODE, DNSRecord

from paylab_proxy.sinks.resolver import MAX_HOSTS, MAX_LOOKUPS_PER_HOST


@pytest.fixture
def asking(start_proxy):
    """A proxy of the test's own, and a socket that leads to its resolver."""
    proxy = start_proxy(resolves=True).wait_until_healthy()
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.settimeout(30)
        sock.connect(("127.0.0.1", proxy.control_port))
        yield proxy, sock


def test_every_name_is_unknown_and_the_record_is_bounded(asking):
    proxy, sock = asking
    whole = DNSRecord.question("cut.test").pack()
    for malformed in (b"", b"\xff" * 40, whole[:-3], whole[:12] + b"\xc0\x0c\0\1\0\1"):
        sock.send(malformed)
    others = [f"host-{number}.test" for number in range(MAX_HOSTS)]
    ignored = [("mail.test", "MX"), ("six.test", "AAAA"), ("1.2.0.192.in-addr.arpa", "PTR"), ("<b>.test", "A")]
    for name, kind in [*ignored, *[("Loop.test", "A")] * (MAX_LOOKUPS_PER_HOST + 1), *((each, "A") for each in others)]:
        sock.send((query := DNSRecord.question(name, kind)).pack())
        reply = DNSRecord.parse(sock.recv(4096))
        assert (reply.header.id, reply.header.rcode, reply.rr) == (query.header.id, RCODE.NXDOMAIN, [])
    hosts = [each["host"] for each in proxy.control("GET", "/lookups")["lookups"]]
    assert hosts == ["loop.test"] * MAX_LOOKUPS_PER_HOST + others[:-1]
    assert (proxy.events(), proxy.log_path.read_text()) == ([], "")
