"""Accepts connections, and keeps the account of them that `/idle` reads."""

import asyncio
import select
import socket
import traceback
from collections.abc import Awaitable, Callable

from paylab_proxy.events import Changes, EventLog
from paylab_proxy.sockets import Address, Peer

Handler = Callable[[Peer], Awaitable[None]]
BACKLOG = 1024


class Activity:
    """Every socket through which a request could still travel along one hop."""

    def __init__(self) -> None:
        self.listening: list[socket.socket] = []
        self.peers: set[Peer] = set()
        self.changes = Changes()

    def is_idle(self) -> bool:
        if not all(peer.resting for peer in self.peers):
            return False
        # The kernel may hold a connection, or bytes, that the loop has not come round to yet.
        waiting = select.poll()
        for each in (*self.listening, *(peer.socket for peer in self.peers)):
            waiting.register(each, select.POLLIN)
        return not waiting.poll(0)

    def leave_out(self, peer: Peer) -> None:
        self.peers.discard(peer)
        self.changes.announce()

    async def rest(self, peer: Peer) -> None:
        """Waits for a peer's next bytes, without counting it as open meanwhile."""
        if peer.has_buffered:
            return
        peer.resting = True
        self.changes.announce()
        await peer.readable()
        peer.resting = False


class Listener:
    def __init__(self, address: Address, events: EventLog) -> None:
        self._socket = socket.create_server(address, backlog=BACKLOG)
        self._socket.setblocking(False)
        self._events = events
        self._tasks: set[asyncio.Task[None]] = set()
        self.address = Address(address.host, self._socket.getsockname()[1])

    def start(self, handler: Handler, activity: Activity | None = None) -> None:
        activity = activity or Activity()
        activity.listening.append(self._socket)
        asyncio.get_running_loop().add_reader(self._socket, self._accept, handler, activity)

    def _accept(self, handler: Handler, activity: Activity) -> None:
        try:
            peer = Peer(self._socket.accept()[0])
        except (BlockingIOError, ConnectionAbortedError):
            activity.changes.announce()
            return
        except OSError as error:
            asyncio.get_running_loop().remove_reader(self._socket)
            self._events.record("tap.broken", detail=f"port {self.address.port} cannot accept connections: {error}")
            return
        activity.peers.add(peer)
        task = asyncio.create_task(self._serve(peer, handler, activity))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, peer: Peer, handler: Handler, activity: Activity) -> None:
        try:
            await handler(peer)
        except Exception as error:
            # The caller is about to see a close that no toxic caused, so the case must not be judged.
            self._events.record("tap.broken", detail=f"the tap failed with {type(error).__name__}")
            traceback.print_exc()
        finally:
            peer.close()
            activity.leave_out(peer)
