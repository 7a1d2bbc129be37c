"""Joins two TCP connections so that each end sees what the other did: data, a close or a reset."""

import select
import socket
import struct
from dataclasses import dataclass

_CHUNK_BYTES = 65536
_BROKEN = select.POLLERR | select.POLLHUP


@dataclass
class _End:
    sock: socket.socket
    # What the other end sent and this one has yet to take.
    due: bytes = b""
    sent_eof: bool = False


def reset(sock: socket.socket) -> None:
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.close()


def mirror(first: socket.socket, second: socket.socket) -> None:
    """Returns when both are closed."""
    one, other = _End(first), _End(second)
    try:
        for sock in (first, second):
            sock.setblocking(False)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not (one.sent_eof and other.sent_eof):
            _step(one, other)
        if any(sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) for sock in (first, second)):
            raise ConnectionResetError
    except OSError:
        reset(first)
        reset(second)
    else:
        first.close()
        second.close()


def _step(one: _End, other: _End) -> None:
    pairs = ((one, other), (other, one))
    poller = select.poll()
    for end, peer in pairs:
        wanted = (0 if end.sent_eof or peer.due else select.POLLIN) | (select.POLLOUT if end.due else 0)
        # An end that has closed is still watched: it answers later data with a reset, which its peer must get.
        if wanted or end.sent_eof:
            poller.register(end.sock, wanted)
    events = dict(poller.poll())
    for end, peer in pairs:
        happened = events.get(end.sock.fileno(), 0)
        if end.sent_eof and happened & _BROKEN and not peer.sent_eof:
            raise ConnectionResetError
        if happened & (select.POLLIN | _BROKEN) and not (end.sent_eof or peer.due):
            _receive(end, peer)
    for end in (one, other):
        _send(end)


def _receive(end: _End, peer: _End) -> None:
    peer.due = end.sock.recv(_CHUNK_BYTES)
    if peer.due:
        _send(peer)
    else:
        end.sent_eof = True
        peer.sock.shutdown(socket.SHUT_WR)


def _send(end: _End) -> None:
    try:
        if end.due:
            end.due = end.due[end.sock.send(end.due) :]
    except BlockingIOError:
        pass
