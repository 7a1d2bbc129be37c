"""One connection of the target to its database.

It goes straight to the server until a rule picks one of its statements. From that statement on it goes through the
rule's lane, where Toxiproxy does the damage:

    target --> tap (reads statements) --> [lane --> tap (far end)] --> tap (reads outcomes) --> server
"""

import asyncio
import socket
from collections.abc import Coroutine
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

from paylab_proxy.protocols.postgres.conversation import Conversation, Statement
from paylab_proxy.protocols.postgres.hop import DATABASE_HOP, DatabaseHop
from paylab_proxy.protocols.postgres.opening import Opened, open_connection
from paylab_proxy.protocols.postgres.rules import StatementRule
from paylab_proxy.sockets import Peer, connect

# What a server with only `hostssl` lines answers to a plain connection.
_NOT_AUTHORIZED = "28000"


@dataclass
class _Picked:
    statement: Statement
    is_answered: bool = False
    has_ended: bool = False


async def serve_session(hop: DatabaseHop, client: Peer) -> None:
    try:
        server = await connect(hop.upstream)
    except OSError:
        client.reset()
        return
    with closing(server):
        if opened := await open_connection(hop, client, server):
            await _Session(hop, client, server, opened).run()


class _Session:
    def __init__(self, hop: DatabaseHop, client: Peer, server: Peer, opened: Opened) -> None:
        self._hop, self._client, self._server, self._opened = hop, client, server, opened
        self._number = next(hop.connection_numbers)
        self._conversation = Conversation(self._on_ended, opened.isolation)
        # The next part on the way in each direction: at first the other side, and then the newest lane.
        self._to_server, self._to_client = server, client
        self._picked: list[_Picked] = []
        self._client_left = False
        self._tasks: list[asyncio.Task[None]] = []
        self._ended: asyncio.Future[Peer] = asyncio.get_running_loop().create_future()
        self._lanes = ExitStack()

    async def run(self) -> None:
        self._hop.conversations.add(self._conversation)
        self._start(self._read_client())
        self._start(self._read_server())
        try:
            was_reset = (await self._ended).was_reset
        finally:
            for task in self._tasks:
                task.cancel()
            # A socket must not be closed while the loop still watches it.
            await asyncio.wait(self._tasks)
            self._lanes.close()
            self._hop.conversations.discard(self._conversation)
        for picked in self._picked:
            self._record_end(picked, "reset" if was_reset else "closed")
        self._picked.clear()
        self._conversation.close()
        if self._opened.declined_tls and self._conversation.refusal == _NOT_AUTHORIZED:
            self._hop.require_tls("the server")
        if self._conversation.is_lost:
            self._hop.record_unfollowed("a connection sent a message that PostgreSQL's protocol does not allow")
        if was_reset:
            self._client.reset()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        def pass_failure_on(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()) and not self._ended.done():
                self._ended.set_exception(error)

        self._tasks.append(task := asyncio.create_task(work))
        task.add_done_callback(pass_failure_on)

    def _end(self, at: Peer) -> None:
        if not self._ended.done():
            self._ended.set_result(at)

    async def _read_client(self) -> None:
        data = self._opened.unsent or await self._client.read()
        while data:
            parts: list[bytes] = []
            for part in self._conversation.from_client(data) if self._opened.is_followed else [data]:
                if isinstance(part, bytes):
                    parts.append(part)
                elif rule := self._hop.pick(part):
                    await self._to_server.write(b"".join(parts))
                    parts.clear()
                    await self._divert(part, rule)
            await self._to_server.write(b"".join(parts))
            data = await self._client.read()
        self._client_left = True
        for picked in (each for each in self._picked if not each.has_ended):
            self._record("tap.left", picked, unread=False)
        self._pass_hang_up_on()

    def _pass_hang_up_on(self) -> None:
        """A statement that is on its way goes on without its sender, as it would on a network."""
        if self._client_left and all(each.is_answered for each in self._picked):
            self._server.shut_down(socket.SHUT_WR)
            if self._picked:
                self._end(self._server)

    async def _read_server(self) -> None:
        while data := await self._server.read():
            await self._to_client.write(self._conversation.from_server(data) if self._opened.is_followed else data)
        if self._to_client is self._client:
            self._end(self._server)
        else:
            # The lane may still hold the server's last words.
            self._to_client.shut_down(socket.SHUT_WR)

    async def _divert(self, statement: Statement, rule: StatementRule) -> None:
        assert rule.lane is not None
        statement.request, statement.raises = self._hop.new_request_id(), rule.raises
        near, far = (self._lanes.enter_context(closing(end)) for end in await self._hop.open_lane(rule.lane))
        self._picked.append(picked := _Picked(statement))
        self._record("tap.request", picked, hop=DATABASE_HOP, method="SQL", path="", fault=rule.id)
        self._start(self._out_of_lane(picked, far, self._to_server))
        self._start(self._back_from_lane(picked, near, self._to_client))
        self._to_server, self._to_client = near, far

    async def _out_of_lane(self, picked: _Picked, far: Peer, onward: Peer) -> None:
        """Toxiproxy ends both sides of a lane, and only the near one tells a reset from a close."""
        if data := await far.read():
            self._record("tap.passed", picked)
        while data:
            await onward.write(data)
            data = await far.read()

    async def _back_from_lane(self, picked: _Picked, near: Peer, onward: Peer) -> None:
        while data := await near.read():
            if picked.is_answered:
                self._record_end(picked, "delivered", len(data))
            await onward.write(data)
        self._end(near)

    def _on_ended(self, statement: Statement) -> None:
        self._hop.record(self._number, statement)
        for picked in (each for each in self._picked if each.statement is statement):
            picked.is_answered = True
            self._record("tap.answered", picked, status=0)
            self._pass_hang_up_on()

    def _record_end(self, picked: _Picked, how: str, delivered_bytes: int = 0) -> None:
        if not picked.has_ended:
            picked.has_ended = True
            self._record("tap.ended", picked, how=how, delivered_bytes=delivered_bytes)

    def _record(self, event_type: str, picked: _Picked, **fields: object) -> None:
        self._hop.events.record(event_type, request=picked.statement.request, **fields)
