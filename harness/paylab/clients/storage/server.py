"""A database server, on which each case gets a database of its own."""

import secrets
from abc import ABC, abstractmethod

from paylab.clients.storage import Storage
from paylab.config.database import ServerUrl
from paylab.stages.base import Address, Stage

CONNECT_TIMEOUT_S = 10
ADMIN_TIMEOUT_S = 300


class Server(ABC):
    """paylab writes only to a sidecar, and to databases that it has made itself. Several threads may use it."""

    def __init__(self, url: ServerUrl, address: Address) -> None:
        self._url, self._address = url, address

    @abstractmethod
    def storage(self, name: str, timeout_s: float) -> Storage:
        """It connects when it is first used."""

    @abstractmethod
    def copy_users_database(self, *, may_start_empty: bool) -> str:
        """A copy of the database that the config names, or an empty one if that has no tables or does not exist."""

    @abstractmethod
    def copy(self, template: str) -> str:
        """The name of a new copy. The template must not change once it has been copied."""

    @abstractmethod
    def drop(self, name: str) -> None:
        """Even if the target is still connected to it."""

    @abstractmethod
    def dump_sidecar(self, stage: Stage) -> bytes:
        """The database that the config names, on a server that belongs to this stage."""

    @abstractmethod
    def restore_sidecar(self, stage: Stage, dump: bytes) -> None:
        """The image's own init scripts may have made some of the tables already."""


def throwaway_name() -> str:
    return f"paylab_{secrets.token_hex(8)}"
