"""The first packets of a connection, which decide whether the tap can follow it."""

import struct
from typing import NamedTuple

from paylab_proxy.protocols.postgres.hop import DatabaseHop
from paylab_proxy.protocols.postgres.meaning import isolation_in
from paylab_proxy.sockets import Peer

_HEAD = struct.Struct("!II")
_CANCEL, _TLS, _GSS = 80877102, 80877103, 80877104
_PROTOCOL_MAJOR = 3
# The server's own limit.
_MAX_PACKET_BYTES = 10_000
_NO = b"N"


class Opened(NamedTuple):
    # What the client has sent and the server has yet to get.
    unsent: bytes
    is_followed: bool = False
    declined_tls: bool = False
    isolation: str | None = None


async def open_connection(hop: DatabaseHop, client: Peer, server: Peer) -> Opened | None:
    """None if either side has hung up. Of the start-up packet nothing is kept but an isolation level."""
    data, declined = b"", False
    while hop.follows:
        length, code = _HEAD.unpack_from(data) if len(data) >= _HEAD.size else (_HEAD.size, 0)
        if not _HEAD.size <= length <= _MAX_PACKET_BYTES:
            hop.record_unfollowed("a connection began with TLS, or with another protocol")
            break
        if len(data) < length:
            if not (more := await client.read()):
                if declined and not data:
                    hop.require_tls("the target")
                return None
            data += more
            continue
        packet, rest = data[:length], data[length:]
        if code >> 16 == _PROTOCOL_MAJOR:
            await server.write(packet)
            return Opened(rest, True, declined, isolation_in(packet.decode(errors="replace")))
        if code not in (_TLS, _GSS):
            if code != _CANCEL:
                hop.record_unfollowed("a connection spoke another version of the protocol")
            break
        data, answer = rest, _NO
        if hop.passes_tls:
            await server.write(packet)
            answer = await server.read()
        declined = not hop.passes_tls
        if not (answer and await client.write(answer)):
            return None
        if answer != _NO:
            hop.record_unfollowed("its connections to the database are encrypted")
            break
    return Opened(data)
