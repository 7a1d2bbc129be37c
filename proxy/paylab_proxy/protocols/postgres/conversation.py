"""Follows one connection's messages in both directions, and matches each statement with its outcome. It does no I/O."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from paylab_proxy.protocols.postgres.framing import Message, Splitter, message
from paylab_proxy.protocols.postgres.meaning import Sql, understand

# Of a longer statement, the rest passes unread.
MAX_STATEMENT_BYTES = 256 * 1024
# A driver may free its prepared statements in SQL, which the tap does not follow. So it forgets the oldest.
MOST_NAMES = 10_000
_NAMES_BYTES = 1024
# The server ignores the rest of a name.
_LONGEST_NAME_BYTES = 63
_STRINGS = "standard_conforming_strings"
# In these, the byte of a backslash may be half of a character.
_UNCLEAR_ENCODINGS = (b"SJIS", b"SHIFT_JIS_2004", b"BIG5", b"GBK", b"GB18030", b"JOHAB")
_UNKNOWN = understand(b"execute $1")
_PARSE, _BIND, _EXECUTE, _CLOSE, _SYNC, _QUERY, _FUNCTION, _COPY_DONE, _COPY_FAIL = (bytes([c]) for c in b"PBECSQFcf")
_DESCRIBE, _FLUSH, _NO_DATA = b"D", b"H", b"n"
_FROM_CLIENT = dict.fromkeys((_BIND, _EXECUTE, _CLOSE), _NAMES_BYTES) | dict.fromkeys(
    (_PARSE, _QUERY), MAX_STATEMENT_BYTES
)
_FROM_CLIENT |= dict.fromkeys((_SYNC, _FUNCTION, _COPY_DONE, _COPY_FAIL), 0)
_PARSED, _BOUND, _COMPLETE, _EMPTY, _SUSPENDED, _ERROR, _READY, _COPY_IN, _KEY, _SETTING = (
    bytes([c]) for c in b"12CIsEZGKS"
)
# Rows are not among them, so a result of any size passes through.
_FROM_SERVER = dict.fromkeys((_PARSED, _BOUND, _EMPTY, _SUSPENDED, _COPY_IN, _NO_DATA), 0) | {_READY: 1, _KEY: 4}
_FROM_SERVER |= dict.fromkeys((_COMPLETE, _ERROR, _SETTING), _NAMES_BYTES)
_ANSWERS = {_PARSED: _PARSE, _BOUND: _BIND, _COMPLETE: _EXECUTE, _EMPTY: _EXECUTE, _SUSPENDED: _EXECUTE}
_ENDS_WITH_READY = (_SYNC, _QUERY, _FUNCTION)
_ERRORS = {"40P01": "deadlock detected", "40001": "could not serialize access due to concurrent update"}
RAISABLE = tuple(_ERRORS)
_Named = TypeVar("_Named")


@dataclass(eq=False)
class Statement:
    sql: Sql
    # The last statement before it in its transaction that touched a table.
    after: str
    isolation: str | None
    sent_ns: int = field(default_factory=time.monotonic_ns)
    ended_ns: int = 0
    # Counted for each connection.
    transaction: int = 0
    outcome: str = "unanswered"
    error: str | None = None
    rows: int | None = None
    commits: bool = False
    # Set by whoever picks it: the id of the exchange, and the SQLSTATE that the server is to raise in its place.
    request: str | None = None
    raises: str | None = None
    # Likewise: it is to run, and to be given once more before the Sync that commits it.
    stops_at_commit: bool = False


def can_stop_at_commit(statement: Statement) -> bool:
    """Not several statements in one query, one that was cut, or a COPY, which needs the client between its messages."""
    return "; " not in statement.sql.text and not (statement.sql.is_cut or statement.sql.text.startswith("copy"))


class _Awaited(NamedTuple):
    kind: bytes
    statement: Statement | None = None
    # The tap sent it, so the client must not see its answer.
    is_own: bool = False


class Conversation:
    def __init__(
        self,
        on_ended: Callable[[Statement], None],
        isolation: str | None = None,
        on_rows: Callable[[Statement], None] = lambda _: None,
    ) -> None:
        self._on_ended, self._on_rows = on_ended, on_rows
        # Those that a fault has taken, until the client has their answer.
        self.in_lanes: list[Statement] = []
        self._before_commit: Statement | None = None
        self._hides_no_data = False
        self._last_to_write = 0
        self._client, self._server = Splitter(_FROM_CLIENT), Splitter(_FROM_SERVER)
        self._prepared: dict[bytes, Sql] = {}
        self._portals: dict[bytes, Statement] = {}
        # The start-up ends as a function call does.
        self._awaited = deque([_Awaited(_FUNCTION)])
        # It has an outcome, but its transaction may yet fail at the next Sync.
        self._last: Statement | None = None
        self._is_copying = self._backslash_escapes = self._sets_strings = self._is_unclear = False
        # After an error, the server skips all up to the next Sync. The first statement in there is the one that failed.
        self._is_skipping = False
        self._error: str | None = None
        self._bytes_to_drop = 0
        # As the client's own statements leave them, which may be ahead of the server.
        self._after: str | None = None
        self._session_isolation, self._isolation = isolation, isolation
        self._transaction, self._is_between_transactions = 0, True
        self.pid: int | None = None
        # With which the server turned the connection down.
        self.refusal: str | None = None

    @property
    def is_lost(self) -> bool:
        return self._client.is_lost or self._server.is_lost

    @property
    def running(self) -> list[Statement]:
        return list(dict.fromkeys(each.statement for each in self._awaited if each.statement))

    def has_answered(self, statement: Statement) -> bool:
        """A client may ask for an outcome with a Flush, and send the Sync only once it has that."""
        return bool(statement.transaction) and not (statement is self._last and self._awaited)

    def from_client(self, data: bytes) -> Iterator[bytes | Statement]:
        """The bytes for the server. Each statement comes just before its own, and may be picked then."""
        for part in self._client.feed(data):
            if isinstance(part, bytes):
                yield part[self._bytes_to_drop :]
                self._bytes_to_drop = max(self._bytes_to_drop - len(part), 0)
            elif part.kind in (_QUERY, _BIND):
                yield from self._begin(part)
            elif part.kind == _SYNC and not part.unread_bytes:
                yield from self._sync()
            else:
                self._note(part)
                yield part.raw

    def from_server(self, data: bytes) -> bytes:
        """The bytes for the client."""
        parts = self._server.feed(data)
        return b"".join([part if isinstance(part, bytes) else self._answer(part) for part in parts])

    def close(self) -> None:
        for statement in self.running:
            self._end(statement, "unanswered")
        self._awaited.clear()
        self._report()

    def _begin(self, sent: Message) -> Iterator[bytes | Statement]:
        portal, name = (each[:_LONGEST_NAME_BYTES] for each in sent.texts(2))
        sql = self._understand(sent.body) if sent.kind == _QUERY else self._prepared.get(name, _UNKNOWN)
        yield (statement := self._statement(sql))
        if sent.kind == _QUERY and statement.raises:
            self._await(_QUERY, statement, is_own=True)
            self._bytes_to_drop = sent.unread_bytes
            yield message(_QUERY, b";".join(_raises(statement)) + b"\0")
            return
        self._before_commit = statement if statement.stops_at_commit else self._before_commit
        if sent.kind == _QUERY and statement.stops_at_commit:
            yield from self._as_extended(sent, statement)
            return
        if sent.kind == _BIND:
            yield from self._raising(statement) if statement.raises else []
            _keep(self._portals, portal, statement)
        self._await(sent.kind, statement)
        yield sent.raw

    def _sync(self) -> Iterator[bytes | Statement]:
        if statement := self._before_commit:
            self._before_commit = None
            yield message(_FLUSH, b"")
            # Awaited first, so that the outcome which the Flush brings does not count as the whole answer.
            self._await(_SYNC)
            yield statement
        # The server ignores a Sync while it takes in a COPY.
        elif not self._is_copying:
            self._await(_SYNC)
        yield message(_SYNC, b"")

    def _as_extended(self, query: Message, statement: Statement) -> Iterator[bytes | Statement]:
        """A simple query commits as it ends. The server treats these messages alike, and commits only at the Sync."""
        self._hides_no_data = True
        for kind in (_PARSE, _BIND):
            self._await(kind, is_own=True)
        self._await(_EXECUTE, statement)
        yield message(_PARSE, b"\0" + query.body + bytes(2)) + message(_BIND, bytes(8))
        yield message(_DESCRIBE, b"P\0") + message(_EXECUTE, bytes(5))
        yield from self._sync()

    def _raising(self, statement: Statement) -> Iterator[bytes]:
        """The server fails on these, and then skips the statement's own messages, as after any error."""
        for number, sql in enumerate(_raises(statement)):
            name = f"paylab_{statement.request}_{number}\0".encode()
            for kind, body in (
                (_PARSE, name + sql + bytes(3)),
                (_BIND, name * 2 + bytes(6)),
                (_EXECUTE, name + bytes(4)),
            ):
                self._await(kind, is_own=True)
                yield message(kind, body)

    def _note(self, sent: Message) -> None:
        name, _, rest = sent.body.partition(b"\0")
        if sent.kind == _CLOSE:
            (self._prepared if name.startswith(b"S") else self._portals).pop(name[1:][:_LONGEST_NAME_BYTES], None)
            return
        name = name[:_LONGEST_NAME_BYTES]
        if sent.kind == _PARSE:
            _keep(self._prepared, name, self._understand(rest))
        if sent.kind in (_COPY_DONE, _COPY_FAIL):
            self._is_copying = False
        self._await(sent.kind, self._portals.pop(name, None) if sent.kind == _EXECUTE else None)

    def _await(self, kind: bytes, statement: Statement | None = None, *, is_own: bool = False) -> None:
        self._awaited.append(_Awaited(kind, statement, is_own))
        self._skip()

    def _skip(self) -> None:
        while self._is_skipping and self._awaited and self._awaited[0].kind != _SYNC:
            if (statement := self._awaited.popleft().statement) and not statement.transaction:
                self._end(statement, "failed" if self._error else "not-run")
                statement.error, self._error = self._error, None

    def _understand(self, body: bytes) -> Sql:
        raw, end, _ = body.partition(b"\0")
        # Until the server has answered such a setting, nobody can tell where a string with a backslash ends.
        if b"\\" in raw and (self._sets_strings or self._is_unclear):
            raw, end = raw.partition(b"\\")[0], b""
        return understand(raw, backslash_escapes=self._backslash_escapes, is_cut=not end)

    def _statement(self, sql: Sql) -> Statement:
        self._sets_strings |= _STRINGS in sql.text
        if sql.isolation:
            self._isolation = sql.isolation
            self._session_isolation = sql.isolation if sql.sets_session else self._session_isolation
        statement = Statement(sql, self._after or "", self._isolation)
        if sql.boundary in ("commit", "rollback"):
            self._after, self._isolation = None, self._session_isolation
        elif sql.boundary or self._after is not None:
            self._after = sql.text if sql.effect != "none" else self._after or ""
        return statement

    def _answer(self, got: Message) -> bytes:
        while self._awaited and self._awaited[0].kind in (_COPY_DONE, _COPY_FAIL):
            self._awaited.popleft()
        head = self._awaited[0] if self._awaited else _Awaited(b"")
        if got.kind == _READY:
            self._ready(got.body == b"I")
        elif got.kind == _ERROR:
            self._failed(next((each[1:] for each in got.body.split(b"\0") if each.startswith(b"C")), b""), head)
        elif got.kind == _COPY_IN:
            self._copy_in()
        elif got.kind == _NO_DATA and self._hides_no_data:
            return b""
        elif got.kind == _KEY:
            self.pid = int.from_bytes(got.body)
        elif got.kind == _SETTING and got.texts(1) == [_STRINGS.encode()]:
            self._backslash_escapes = got.texts(2)[1] == b"off"
        elif got.kind == _SETTING and got.texts(1) == [b"client_encoding"]:
            self._is_unclear = got.texts(2)[1] in _UNCLEAR_ENCODINGS
        elif _ANSWERS.get(got.kind) == head.kind or (head.kind == _QUERY and got.kind in (_COMPLETE, _EMPTY)):
            if head.kind != _QUERY:
                self._awaited.popleft()
            if head.is_own:
                return b""
            if head.statement and head.kind != _BIND:
                self._completed(head.statement, got.texts(1)[0].split(b" "))
        return got.raw

    def _completed(self, statement: Statement, tag: list[bytes]) -> None:
        """The server answers the COMMIT of a failed transaction with ROLLBACK."""
        is_undone = tag == [b"ROLLBACK"] and statement.sql.boundary == "commit"
        self._end(statement, "rolled-back" if is_undone else "ok")
        statement.rows = int(tag[-1][:18]) if tag[-1].isdigit() else statement.rows
        statement.commits |= tag[0] == b"COMMIT"
        if statement.rows and statement.sql.writes:
            self._last_to_write = statement.transaction
        if statement.rows or (tag[0] == b"COMMIT" and self._last_to_write == statement.transaction):
            self._on_rows(statement)
        # The answer to ROLLBACK TO SAVEPOINT is ROLLBACK too.
        has_ended = tag == [b"ROLLBACK"] and statement.sql.boundary in ("commit", "rollback")
        self._is_between_transactions = has_ended or tag in ([b"COMMIT"], [b"PREPARE", b"TRANSACTION"])

    def _failed(self, code: bytes, head: _Awaited) -> None:
        """Only the SQLSTATE is kept, since the message may quote a value."""
        state, self._is_copying = code[:5].decode(errors="replace"), False
        if self.pid is None:
            self.refusal = state
        if head.kind not in _ENDS_WITH_READY:
            self._is_skipping, self._error = True, state
            self._skip()
        # At a Sync, it is the commit of what came before that has failed.
        elif statement := self._last if head.kind == _SYNC else head.statement:
            self._end(statement, "failed")
            statement.error = state

    def _copy_in(self) -> None:
        ends = (index for index, each in enumerate(self._awaited) if each.kind in (_COPY_DONE, _COPY_FAIL))
        end = next(ends, len(self._awaited))
        self._is_copying = end == len(self._awaited)
        self._awaited = deque(each for index, each in enumerate(self._awaited) if each.kind != _SYNC or index > end)

    def _ready(self, is_idle: bool) -> None:
        while self._awaited and self._awaited.popleft().kind not in _ENDS_WITH_READY:
            pass
        if is_idle and (last := self._last):
            last.commits |= last.outcome == "ok" and not (self._is_between_transactions or self._is_skipping)
            last.ended_ns = time.monotonic_ns()
        self._is_between_transactions |= is_idle
        self._is_skipping = self._hides_no_data = False
        if not self._awaited:
            self._sets_strings = False
            if is_idle:
                self._after, self._isolation = None, self._session_isolation
                self._portals.clear()
        self._report()

    def _end(self, statement: Statement, outcome: str) -> None:
        statement.outcome, statement.ended_ns = outcome, time.monotonic_ns()
        if not statement.transaction:
            self._report()
            self._transaction += self._is_between_transactions
            statement.transaction, self._last, self._is_between_transactions = self._transaction, statement, False

    def _report(self) -> None:
        if last := self._last:
            self._last = None
            self._on_ended(last)


def _keep(names: dict[bytes, _Named], name: bytes, named: _Named) -> None:
    names.pop(name, None)
    names[name] = named
    if len(names) > MOST_NAMES:
        del names[next(iter(names))]


def _raises(statement: Statement) -> list[bytes]:
    """The server itself then aborts the transaction. A COMMIT that fails has also ended it."""
    code = statement.raises or ""
    block = f"do $$ begin raise '{_ERRORS[code]}' using errcode = '{code}'; end $$".encode()
    return [b"rollback", block] if statement.sql.boundary == "commit" and statement.sql.effect == "none" else [block]
