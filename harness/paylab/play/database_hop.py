"""Leads a target's connections to PostgreSQL through the proxy, and asks what is running on them."""

import re
from typing import TYPE_CHECKING, NamedTuple, cast

from paylab.clients.storage import Storage
from paylab.config.database import ServerUrl
from paylab.config.launch import Launch
from paylab.play.lab import Lab
from paylab.stages.base import Address
from paylab.trace.database_events import DatabaseUnfollowed, Isolation
from paylab.trace.events import PartKilled

if TYPE_CHECKING:
    from paylab.clients.storage.postgres import PostgresStorage

_ASKS_FOR_TLS = re.compile(r"\b(?:PG)?ssl_?(?:mode)?=(?:require|verify|no-verify|true|1)", re.IGNORECASE)


class Running(NamedTuple):
    """A statement that the server has not answered."""

    pid: int | None
    sql: str
    after: str
    # Set if a fault has taken it.
    request: str | None


class DatabaseHop:
    def __init__(self, lab: Lab, url: ServerUrl) -> None:
        """Until `follow`, connections pass unread, so that `setup` leaves nothing in the trace."""
        self._lab = lab
        route = lab.stage.reach_through_proxy(Address(url.host, url.port))
        self.server, self.url = route.server, url.at(*route.given)
        self._settings = {"upstream": str(route.server), "port": route.proxy_port}
        lab.open_database_hop(self._settings | {"follows": False})

    def follow(self, storage: Storage | None, *, passes_tls: bool) -> None:
        """`storage` is paylab's own way to the case's database, round the proxy."""
        self._storage = cast("PostgresStorage", storage)
        self._lab.open_database_hop(self._settings | {"passes_tls": passes_tls})

    def running(self) -> list[Running]:
        """Apart from the target's background work."""
        every = (Running(**each) for each in self._lab.proxy.call("GET", "/database")["running"])
        return [each for each in every if each.request or (each.sql, each.after) not in self._lab.background]

    def waiting_for(self, pids: list[int]) -> list[int]:
        return self._storage.waiting_for(pids)

    def default_isolation(self) -> Isolation:
        level = self._storage.default_isolation()
        return cast(Isolation, "read committed" if level == "read uncommitted" else level)

    @property
    def has_met_tls(self) -> bool:
        """Whether a connection needed it. A target that is killed as it connects looks the same."""
        recorder = self._lab.recorder
        return any(each.turned_away for each in recorder.of(DatabaseUnfollowed)) and not recorder.of(PartKilled)


def asks_for_tls(target: Launch) -> bool:
    settings = [target.database or "", *(f"{name}={value}" for name, value in target.env.items())]
    return any(map(names_tls, settings))


def names_tls(setting: str) -> bool:
    """Whether a URL, or a variable with its value, requires it."""
    return bool(_ASKS_FOR_TLS.search(setting))
