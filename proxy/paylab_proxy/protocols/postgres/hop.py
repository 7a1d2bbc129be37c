"""The hop from a target to PostgreSQL: its settings, its open connections, and what it records of them."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from paylab_proxy.events import EventLog
from paylab_proxy.protocols.postgres.conversation import Conversation, Statement
from paylab_proxy.protocols.postgres.rules import StatementRule
from paylab_proxy.rules import Rule, first_to_want
from paylab_proxy.sockets import CONNECT_TIMEOUT_S, Address, Peer

DATABASE_HOP = "database"
# A target that polls without a pause must not fill the trace.
MOST_RECORDED_STATEMENTS = 20_000


@dataclass
class DatabaseHop:
    upstream: Address
    near_port: int
    far: Address
    events: EventLog
    rules: Mapping[str, Rule]
    new_request_id: Callable[[], str]
    # Without it every connection passes unread.
    follows: bool = True
    # A client that only prefers TLS is told that there is none, so that its statements can be read.
    passes_tls: bool = False
    conversations: set[Conversation] = field(default_factory=set)
    connection_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    # Held while a lane is being opened.
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    _recorded: int = 0
    _reasons: set[str] = field(default_factory=set)
    _far_ends: asyncio.Queue[Peer] = field(default_factory=asyncio.Queue)

    def set_up(self, upstream: Address, follows: bool = True, passes_tls: bool = False) -> None:
        """What has been recorded so far no longer counts towards a limit, or as a reason that was given."""
        self.upstream, self.follows, self.passes_tls = upstream, follows, passes_tls
        self._recorded, self._reasons = 0, set()

    def pick(self, statement: Statement, *, has_rows: bool = False) -> StatementRule | None:
        """Each statement is offered as it is sent, and once more if it has rows or commits a change."""
        own = [
            rule for rule in self.rules.values() if isinstance(rule, StatementRule) and (rule.at == "rows") == has_rows
        ]
        if rule := first_to_want([rule for rule in own if not statement.request and rule.count_statement(statement)]):
            statement.request, statement.raises = self.new_request_id(), rule.raises
        return rule

    async def next_far_end(self) -> Peer:
        async with asyncio.timeout(CONNECT_TIMEOUT_S):
            return await self._far_ends.get()

    async def serve_lane(self, far_end: Peer) -> None:
        # The listener closes its own copy.
        self._far_ends.put_nowait(Peer(far_end.socket.dup()))

    def running(self) -> list[dict[str, object]]:
        return [
            {"pid": each.pid, "sql": statement.sql.text, "after": statement.after, "request": statement.request}
            for each in self.conversations
            for statement in dict.fromkeys([*each.running, *each.in_lanes])
        ]

    def record(self, connection: int, statement: Statement) -> None:
        self._recorded += 1
        if self._recorded > MOST_RECORDED_STATEMENTS and not statement.request:
            self.record_unfollowed(f"the target sent more than {MOST_RECORDED_STATEMENTS:,} statements")
            return
        sql = statement.sql
        self.events.record(
            "db.statement",
            clock_ns=statement.sent_ns,
            elapsed_ms=round((statement.ended_ns - statement.sent_ns) / 1e6, 3),
            connection=connection,
            sql=sql.text,
            effect=sql.effect,
            reads=sql.reads,
            writes=sql.writes,
            **{
                name: getattr(statement, name)
                for name in ("transaction", "after", "isolation", "outcome", "error", "rows", "commits", "request")
            },
        )

    def record_unfollowed(self, reason: str, *, turned_away: bool = False) -> None:
        if self.follows and reason not in self._reasons:
            self._reasons.add(reason)
            self.events.record("db.unfollowed", reason=reason, turned_away=turned_away)

    def require_tls(self, who: str) -> None:
        """Only a failed connection shows it. Later ones pass."""
        self.passes_tls = True
        self.record_unfollowed(f"{who} requires TLS", turned_away=True)
