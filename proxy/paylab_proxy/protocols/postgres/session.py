"""One connection of the target to its database.

It goes straight to the server until a rule picks one of its statements. From that statement on it goes through the
rule's lane, where Toxiproxy does the damage:

    target --> tap (reads statements) --> [lane --> tap (far end)] --> tap (reads outcomes) --> server

Answers take the lane only from the statement's outcome on. So a toxic cannot hit those of earlier statements in a
pipeline, or the server's go-ahead for a COPY.
"""

import asyncio
import socket
from collections.abc import Coroutine
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

from paylab_proxy.events import Changes
from paylab_proxy.protocols.postgres.conversation import Conversation, Statement, can_stop_at_commit
from paylab_proxy.protocols.postgres.hop import DATABASE_HOP, DatabaseHop
from paylab_proxy.protocols.postgres.opening import Opened, open_connection
from paylab_proxy.protocols.postgres.rules import StatementRule
from paylab_proxy.sockets import Peer, connect

# What a server with only `hostssl` lines answers to a plain connection.
_NOT_AUTHORIZED = "28000"
# A statement that has not run by then is held at its commit all the same.
_LONGEST_STATEMENT_S = 10


@dataclass
class _Picked:
    statement: Statement
    far: Peer
    # Where answers go from its lane, once they take it.
    back: Peer | None = None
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
        self._conversation = Conversation(
            partial(hop.record, next(hop.connection_numbers)), opened.isolation, self._offer_with_rows
        )
        # Those that are picked, and are yet to take their lane.
        self._at_commit: dict[Statement, StatementRule] = {}
        self._with_rows: list[tuple[Statement, StatementRule]] = []
        self._answers = Changes()
        # The next part on the way in each direction: at first the other side, and then the newest lane.
        self._to_server, self._to_client = server, client
        self._picked: list[_Picked] = []
        self._client_left = False
        self._bytes_on_their_way = 0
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
            # Half of a lane that was left behind would be taken for the next one's.
            async with self._hop.opening:
                for task in self._tasks:
                    task.cancel()
            # A socket must not be closed while the loop still watches it.
            await asyncio.wait(self._tasks)
            self._lanes.close()
            self._hop.conversations.discard(self._conversation)
        for picked in self._picked:
            self._record_end(picked, "reset" if was_reset else "closed")
        self._conversation.close()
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
        await self._from_client(self._opened.unsent)
        await self._client.read_all(self._from_client)
        self._client_left = True
        for picked in (each for each in self._picked if not each.has_ended):
            self._record("tap.left", picked, unread=False)
        self._pass_hang_up_on()

    async def _from_client(self, data: bytes) -> None:
        parts: list[bytes] = []
        for part in self._conversation.from_client(data) if self._opened.is_followed else [data]:
            if isinstance(part, bytes):
                parts.append(part)
            elif rule := self._at_commit.pop(part, None):
                await self._send(b"".join(parts))
                parts.clear()
                await self._answers.wait_for(partial(attrgetter("ended_ns"), part), _LONGEST_STATEMENT_S)
                await self._divert(part, rule)
            elif (rule := self._hop.pick(part)) and rule.at == "commit" and can_stop_at_commit(part):
                self._at_commit[part], part.stops_at_commit = rule, True
            elif rule:
                # Its own Parse goes with it, since that may already take the transaction's snapshot.
                kinds = b"".join(each[:1] for each in parts[-2:])
                own = 2 if kinds == b"PD" else kinds.endswith(b"P")
                await self._send(b"".join(parts[: len(parts) - own]))
                del parts[: len(parts) - own]
                await self._divert(part, rule)
        self._note_gaps()
        await self._send(b"".join(parts))

    def _offer_with_rows(self, statement: Statement) -> None:
        if rule := self._hop.pick(statement, has_rows=True):
            self._with_rows.append((statement, rule))

    async def _send(self, data: bytes) -> None:
        self._bytes_on_their_way += len(data)
        await self._forward(data, self._to_server)

    async def _forward(self, data: bytes, onward: Peer) -> None:
        await onward.write(data)
        if onward is self._server:
            self._bytes_on_their_way -= len(data)
            self._pass_hang_up_on()

    def _pass_hang_up_on(self) -> None:
        """A statement that is on its way goes on without its sender, as it would on a network."""
        if self._client_left and not self._bytes_on_their_way:
            self._server.shut_down(socket.SHUT_WR)

    async def _read_server(self) -> None:
        await self._server.read_all(self._from_server)
        self._pass_end_on(self._server, self._to_client)

    async def _from_server(self, data: bytes) -> None:
        if self._opened.is_followed:
            data = self._conversation.from_server(data)
            self._note_gaps()
            while self._with_rows:
                await self._divert(*self._with_rows.pop())
            self._note_answers()
            self._answers.announce()
        await self._to_client.write(data)

    def _note_gaps(self) -> None:
        if self._opened.declined_tls and self._conversation.refusal == _NOT_AUTHORIZED:
            self._hop.require_tls("the server")
        if self._conversation.is_lost:
            self._hop.record_unfollowed("a connection sent a message that PostgreSQL's protocol does not allow")

    def _note_answers(self) -> None:
        for picked in self._picked:
            if picked.statement.ended_ns and not picked.back:
                picked.back, self._to_client = self._to_client, picked.far
            if not picked.is_answered and self._conversation.has_answered(picked.statement):
                picked.is_answered = True
                self._record("tap.answered", picked, status=0)

    def _pass_end_on(self, source: Peer, onward: Peer | None) -> None:
        if onward is None or onward is self._client or (source.was_reset and source is not self._server):
            self._end(source)
        else:
            # That lane may still hold the server's last words.
            onward.shut_down(socket.SHUT_WR)

    async def _divert(self, statement: Statement, rule: StatementRule) -> None:
        assert rule.lane is not None
        # A toxic would hold a name that was sent along. So one lane is opened at a time, and the next end is its own.
        async with self._hop.opening:
            near = self._lanes.enter_context(closing(await connect(rule.lane)))
            far = self._lanes.enter_context(closing(await self._hop.next_far_end()))
        self._picked.append(picked := _Picked(statement, far))
        self._conversation.in_lanes.append(statement)
        self._record("tap.request", picked, hop=DATABASE_HOP, method="SQL", path="", fault=rule.id)
        self._start(self._out_of_lane(picked, self._to_server))
        self._start(self._back_from_lane(picked, near))
        self._to_server = near

    async def _out_of_lane(self, picked: _Picked, onward: Peer) -> None:
        """Toxiproxy ends both sides of a lane, and only the near one tells a reset from a close."""
        if data := await picked.far.read():
            self._record("tap.passed", picked)
        while data:
            await self._forward(data, onward)
            data = await picked.far.read()

    async def _back_from_lane(self, picked: _Picked, near: Peer) -> None:
        while (data := await near.read()) and picked.back:
            if picked.is_answered:
                self._record_end(picked, *(("abandoned", 0) if self._client_left else ("delivered", len(data))))
            await picked.back.write(data)
        self._pass_end_on(near, picked.back)

    def _record_end(self, picked: _Picked, how: str, delivered_bytes: int = 0) -> None:
        if not picked.has_ended:
            picked.has_ended = True
            self._conversation.in_lanes.remove(picked.statement)
            self._record("tap.ended", picked, how=how, delivered_bytes=delivered_bytes)

    def _record(self, event_type: str, picked: _Picked, **fields: object) -> None:
        self._hop.events.record(event_type, request=picked.statement.request, **fields)
