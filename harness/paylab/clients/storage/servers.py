"""The server that a URL names."""

from pkgutil import resolve_name

from paylab.clients.storage.server import Server
from paylab.config.database import ServerUrl
from paylab.stages.base import Address

# By name, since a driver is slow to import and most runs need neither.
_SERVERS = {"postgresql": "postgres:PostgresServer", "mysql": "mysql.server:MySqlServer"}


def server_at(url: ServerUrl, address: Address) -> Server:
    server: type[Server] = resolve_name(f"{__package__}.{_SERVERS[url.kind]}")
    return server(url, address)
