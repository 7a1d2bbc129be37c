"""The user's own PostgreSQL database behind the proxy. paylab makes no copy of it, and never writes to it."""

from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import replace
from urllib.parse import urlsplit

from paylab.clients.storage.server import CONNECT_TIMEOUT_S
from paylab.clients.storage.servers import server_at
from paylab.config.database import ServerUrl, parse_database
from paylab.config.fault import Fault, StatementPattern
from paylab.errors import InputError, LabError
from paylab.faults.table import FAULTS, FaultType
from paylab.play.database_hop import DatabaseHop, names_tls
from paylab.play.lab import Lab
from paylab.play.waiting import polls
from paylab.stages.base import Address
from paylab.trace.database_events import DatabaseUnfollowed

ON_STATEMENTS = tuple(kind for kind, each in FAULTS.items() if "database" in each.hops)
_NO_TLS = "paylab cannot read statements under TLS, so allow plain connections, as `sslmode=disable` does."


class _StatementFault(Fault):
    @property
    def type(self) -> FaultType:
        """No player is there to end a loss, and a timer might beat a slow commit. So the answer itself ends it."""
        kind = super().type
        return replace(kind, toxics=(("limit_data", "downstream"),)) if self.kind == "lose-response" else kind


def statement_fault(kind: str, pattern: StatementPattern, attempts: int) -> Fault:
    fault = _StatementFault(kind=kind, statement=pattern)
    return fault.model_copy(update={"attempts": attempts, "keep_bytes": 0})


def read_database_url(text: str) -> ServerUrl:
    """No error quotes it, since it may hold a password."""
    try:
        url = parse_database(text)
    except ValueError:
        url = None
    if not (isinstance(url, ServerUrl) and url.kind == "postgresql"):
        raise InputError(
            "The database must be PostgreSQL, with one host and a name: postgresql://USER:PASSWORD@localhost/NAME, "
            "or postgresql:///NAME?host=/FOLDER for a Unix socket. In a password, write `@` as %40 and `/` as %2F."
        )
    if names_tls(text):
        raise InputError(f"The database's URL requires TLS. {_NO_TLS}")
    return url


def without_password(url: ServerUrl) -> str:
    """Of a URL that leads through the proxy, whose login is escaped."""
    scheme, _, rest = url.text.partition("://")
    parts = urlsplit(f"//{rest}")
    login, at, server = parts.netloc.rpartition("@")
    options = "&".join(each for each in parts.query.split("&") if "password" not in each.partition("=")[0].lower())
    return f"{scheme}:{parts._replace(netloc=login.partition(':')[0] + at + server, query=options).geturl()}"


def unread_words(event: DatabaseUnfollowed) -> str:
    reason = event.reason.replace("the target", "your code")
    return f"Some statements pass unread, since {reason}.{f' {_NO_TLS}' * ('TLS' in reason)}"


class ManualDatabase:
    """Its own connection is open only while it asks, or it would keep the user from dropping the database."""

    def __init__(self, lab: Lab, url: ServerUrl) -> None:
        address = Address(url.host, url.port)
        try:
            if not url.host.startswith("/"):
                lab.stage.reach(address)
        except InputError:
            raise InputError(
                f"The database at {address} is not on this machine's loopback. Faults must never reach a shared "
                "server, so use a throwaway database on localhost or a Unix socket."
            ) from None
        # As the proxy will connect, so that a server which requires TLS says so now.
        plain = replace(url, options=url.options | {"sslmode": "disable", "gssencmode": "disable"})
        self._storage = server_at(plain, address).storage(url.name, CONNECT_TIMEOUT_S)
        try:
            with closing(self._storage):
                self._storage.read({"login": "select 1"}, {})
        except LabError as error:
            reason = str(error.__cause__).partition("\n")[0].rstrip(".")
            advice = f" {_NO_TLS}" if "no encryption" in reason or "SSL off" in reason else ""
            raise InputError(f"PostgreSQL at {address} cannot be used: {reason}.{advice}") from None
        self._hop = DatabaseHop(lab, url)
        self._hop.follow(self._storage, passes_tls=False)
        self.url = self._hop.url

    def unanswered_sql(self, request: str) -> str | None:
        """The trace has a statement only once it has ended."""
        return next((each.sql for each in self._hop.running() if each.request == request), None)

    def await_blocked(self, held: Collection[str], timeout_s: float, is_over: Callable[[], object]) -> bool:
        """Whether the server showed a connection waiting for a lock of one whose statement is among `held`."""
        holders = [each.pid for each in self._hop.running() if each.request in held and each.pid]
        with closing(self._storage):
            for _ in polls(timeout_s):
                if self._hop.waiting_for(holders):
                    return True
                if is_over():
                    break
        return False
