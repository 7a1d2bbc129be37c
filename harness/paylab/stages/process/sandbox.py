"""Holds a network that has only loopback, for one stage's commands, and relays the few ports that may cross.

A network namespace belongs to a thread, and a socket stays in the one where it was made. So one thread, started
before the namespace, makes the outer sockets.
"""

import signal
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection

from paylab.stages.process import linux, relay
from paylab.stages.process.messages import LOOPBACK, LOOPBACKS, Isolate, LetIn, LetOut, Withdraw
from paylab.stages.process.process_tree import end_with_server, in_thread

_CONNECT_TIMEOUT_S = 10
_LOOK_FOR_LISTENER_EVERY_S = 0.01
_DNS_PORT = 53
_DNS_BYTES = 4096
# By then the sender has asked again.
_DNS_TIMEOUT_S = 1

NewSocket = Callable[..., socket.socket]


def main(harness: Connection, server_pipe: int) -> int:
    request: Isolate = harness.recv()
    try:
        if request.beside_pid:
            linux.join_namespaces(request.beside_pid, ["user"])
        outside = cut_off()
    except OSError:
        harness.send(False)
        return 0
    end_with_server(server_pipe, signal.SIGKILL)
    if request.hosts_file:
        try:
            linux.mount_privately(request.hosts_file, "/etc/hosts")
        except OSError as error:
            print(f"paylab: only Python and Node can be intercepted here: /etc/hosts: {error}", file=sys.stderr)
    if request.resolv_conf and request.resolver:
        # A system without the file asks loopback anyway. If this fails otherwise, lookups only go unnoticed.
        with suppress(OSError):
            queries = socket.socket(type=socket.SOCK_DGRAM)
            queries.bind((LOOPBACK, _DNS_PORT))
            in_thread(_relay_queries, queries, outside, request.resolver)
            linux.mount_privately(request.resolv_conf, "/etc/resolv.conf")
    harness.send(True)
    relays = _Relays(outside)
    with suppress(EOFError, ConnectionError):
        while True:
            harness.send(relays.apply(harness.recv()))
    # A kept stage needs its relays after the harness has gone. The fork server ends this process.
    while True:
        signal.pause()


def cut_off() -> NewSocket:
    """Returns the only way left to make a socket outside."""
    linux.gain_namespace_rights()
    outer_thread = ThreadPoolExecutor(max_workers=1)
    outer_thread.submit(int).result()
    linux.unshare("net")
    linux.raise_loopback()
    return lambda *kind: outer_thread.submit(socket.socket, *kind).result()


class _Relays:
    def __init__(self, outside: NewSocket) -> None:
        self._outside = outside
        self._outbound: set[tuple[str, int]] = set()
        self._inbound: dict[int, _InboundRelay] = {}

    def apply(self, request: LetOut | LetIn | Withdraw) -> str | None:
        """Returns what went wrong, if anything did."""
        try:
            if isinstance(request, LetOut):
                self._let_out(request)
            elif inbound := self._inbound.pop(request.outer_port, None):
                inbound.close()
            if isinstance(request, LetIn):
                self._inbound[request.outer_port] = _InboundRelay(request, self._outside)
        except OSError as error:
            return str(error)
        return None

    def _let_out(self, request: LetOut) -> None:
        for host in request.hosts:
            if (host, request.inner_port) in self._outbound:
                continue
            try:
                listener = _listen(socket.socket, host, request.inner_port)
            except OSError:
                # The further addresses are other spellings of localhost, and IPv6 may be switched off.
                if host == request.hosts[0]:
                    raise
                continue
            self._outbound.add((host, request.inner_port))
            in_thread(_serve, listener, self._outside, request.hosts, request.outer_port)


class _InboundRelay:
    """Listens outside only once the target listens inside, so that a target never looks ready too early."""

    def __init__(self, request: LetIn, outside: NewSocket) -> None:
        self._order, self._outside = request, outside
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._listener: socket.socket | None = None
        in_thread(self._open_when_ready)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            if self._listener:
                # Unlike a close, this frees the port and wakes the thread that waits in accept.
                self._listener.shutdown(socket.SHUT_RDWR)

    def _open_when_ready(self) -> None:
        while not (probe := _dial(socket.socket, LOOPBACKS, self._order.inner_port)):
            if self._closed.wait(_LOOK_FOR_LISTENER_EVERY_S):
                return
        probe.close()
        with self._lock:
            if self._closed.is_set():
                return
            self._listener = _listen(self._outside, LOOPBACK, self._order.outer_port)
        _serve(self._listener, socket.socket, LOOPBACKS, self._order.inner_port)


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _listen(new_socket: NewSocket, host: str, port: int) -> socket.socket:
    listener = new_socket(_family(host))
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind((host, port))
    listener.listen(socket.SOMAXCONN)
    return listener


def _serve(listener: socket.socket, new_socket: NewSocket, hosts: Sequence[str], port: int) -> None:
    def carry(caller: socket.socket) -> None:
        if callee := _dial(new_socket, hosts, port):
            relay.mirror(caller, callee)
        else:
            relay.reset(caller)

    with suppress(OSError):
        while True:
            in_thread(carry, listener.accept()[0])


def _relay_queries(queries: socket.socket, outside: NewSocket, resolver: tuple[str, int]) -> None:
    while True:
        query, sender = queries.recvfrom(_DNS_BYTES)
        with suppress(OSError), outside(socket.AF_INET, socket.SOCK_DGRAM) as asking:
            asking.settimeout(_DNS_TIMEOUT_S)
            asking.connect(resolver)
            asking.send(query)
            queries.sendto(asking.recv(_DNS_BYTES), sender)


def _dial(new_socket: NewSocket, hosts: Sequence[str], port: int) -> socket.socket | None:
    for host in hosts:
        with suppress(OSError):
            sock = new_socket(_family(host))
            sock.settimeout(_CONNECT_TIMEOUT_S)
            # With nobody listening, TCP can pick that very port to call from, and connect the socket to itself.
            if sock.connect_ex((host, port)) == 0 and sock.getsockname()[:2] != (host, port):
                return sock
            relay.reset(sock)
    return None
