"""A DNS server that knows no name, and notes which were asked for. It forwards nothing."""

import asyncio
import re
import socket
import time
from contextlib import suppress

from paylab_proxy.sockets import Address

# Two limits, so that a host which is tried in a loop cannot crowd out another.
MAX_HOSTS = 50
MAX_LOOKUPS_PER_HOST = 100
_QUERY_BYTES = 4096
_HOST_NAME = re.compile(r"[a-z0-9_][a-z0-9_.-]*")


class Resolver:
    def __init__(self) -> None:
        self._times_ns: dict[str, list[int]] = {}

    def listen(self, address: Address) -> None:
        listening = socket.socket(type=socket.SOCK_DGRAM)
        listening.setblocking(False)
        listening.bind(address)
        asyncio.get_running_loop().add_reader(listening, self._answer, listening)

    def lookups(self) -> list[dict[str, object]]:
        ordered = sorted((clock_ns, host) for host, times_ns in self._times_ns.items() for clock_ns in times_ns)
        return [{"host": host, "clock_ns": clock_ns} for clock_ns, host in ordered]

    def _answer(self, listening: socket.socket) -> None:
        # Most targets never look a name up.
        from dnslib import QTYPE, RCODE, DNSError, DNSRecord

        with suppress(OSError, DNSError):
            packet, sender = listening.recvfrom(_QUERY_BYTES)
            query = DNSRecord.parse(packet)
            # Whoever wants to connect asks for A, and often for AAAA as well. No stub would help with any other type.
            if query.q.qtype == QTYPE.A:
                self._note(str(query.q.qname).lower().removesuffix("."))
            reply = query.reply()
            reply.header.rcode = RCODE.NXDOMAIN
            listening.sendto(reply.pack(), sender)

    def _note(self, host: str) -> None:
        if _HOST_NAME.fullmatch(host) and (host in self._times_ns or len(self._times_ns) < MAX_HOSTS):
            times_ns = self._times_ns.setdefault(host, [])
            if len(times_ns) < MAX_LOOKUPS_PER_HOST:
                times_ns.append(time.monotonic_ns())
