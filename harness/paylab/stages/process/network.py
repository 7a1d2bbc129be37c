"""The harness's side of a case's sandbox: which ports cross it, and where names lead inside it."""

import ipaddress
import socket
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from paylab.config.launch import Launch
from paylab.errors import InputError, LabError, TargetError
from paylab.stages.base import Address
from paylab.stages.process.client import Child, ForkServer
from paylab.stages.process.messages import LOOPBACK, LOOPBACKS, Isolate, LetIn, LetOut, Withdraw
from paylab.stages.process.ports import Ports, is_served

# Where the proxy's resolver listens, since a UDP port of LOOPBACK is a stage's claim. Only Linux has this address.
RESOLVER_HOST = "127.0.0.2"
_HTTPS_PORT = 443
_FIXED_PORT_TIMEOUT_S = 600
_FIXED_PORT_PAUSE_S = 0.02


class Network:
    """Where the system allows no sandbox, the target shares the machine's network and nothing needs relaying."""

    def __init__(self, server: ForkServer, target: Launch | None) -> None:
        self._server = server
        self._fixed_port = target.port if target else None
        self._allowed_ports = target.allow_ports if target else []
        self.ports = Ports({target.port, *target.allow_ports} if target else ())
        self.sandbox: Child | None = None
        # Where the preloads send a connection to one of the target's HTTPS hosts.
        self.redirect_port = 0
        # Where the harness reaches each instance of the target, across restarts.
        self._outer_ports: dict[str, int] = {}

    def isolate(self, target: Launch, folder: Path, log: Path, resolver: Address, beside_pid: int | None) -> None:
        (resolv_conf := folder / "resolv.conf").write_text(_resolv_conf())
        hosts_file = folder / "hosts"
        if target.https_hosts:
            hosts_file.write_text(_hosts(target.https_hosts))
        hosts = str(hosts_file) if target.https_hosts else None
        request = Isolate(hosts, beside_pid, str(resolv_conf), (resolver.host, resolver.port))
        self.sandbox = self._server.isolate(request, log)
        for port in target.allow_ports:
            self._relay(LetOut(port, port, LOOPBACKS))

    def let_out(self, ports: Iterable[int]) -> None:
        for port in ports:
            self._relay(LetOut(port, port))

    def let_out_https(self, tls_port: int) -> None:
        self._relay(LetOut(_HTTPS_PORT, tls_port))
        # The preloads redirect in a sandbox too, as nscd and systemd-resolved answer from outside it.
        self.redirect_port = _HTTPS_PORT if self.sandbox else tls_port

    def let_out_database(self, address: Address) -> None:
        self._relay(LetOut(address.port, address.port, loopbacks_of(address)))

    def lead_database_to(self, address: Address, port: int) -> Address:
        """Where the target is to connect. In a sandbox, the database's own address can lead to that port."""
        hosts = () if address.host.startswith("/") else loopbacks_of(address)
        if self.sandbox and LOOPBACK in hosts and address.port not in self._allowed_ports:
            self._relay(LetOut(address.port, port, hosts))
            return address
        self.let_out([port])
        return Address(LOOPBACK, port)

    def let_in(self, outer_port: int, inner_port: int) -> None:
        self._relay(LetIn(outer_port, inner_port))

    def withdraw(self, instance_name: str) -> None:
        if instance_name in self._outer_ports:
            self._relay(Withdraw(self._outer_ports[instance_name]))

    def outer_port(self, instance_name: str) -> int:
        if instance_name not in self._outer_ports:
            fixed = None if self.sandbox else self._fixed_port
            self._outer_ports[instance_name] = self._take_turn_on(fixed) if fixed else self.ports.pick()
        return self._outer_ports[instance_name]

    def check(self) -> None:
        if self.sandbox and self.sandbox.exit_code() is not None:
            raise LabError("The process that relays the target's connections has died.")

    def _take_turn_on(self, port: int) -> int:
        """With no network of its own, a case would otherwise judge whichever process holds the port."""
        deadline = time.monotonic() + _FIXED_PORT_TIMEOUT_S
        while not self.ports.claim(port):
            self._server.check()
            if time.monotonic() > deadline:
                raise LabError(f"Another case kept the target's port {port} for {_FIXED_PORT_TIMEOUT_S} s.")
            time.sleep(_FIXED_PORT_PAUSE_S)
        if is_served(port):
            raise TargetError(f"The target's port {port} is in use by another program.")
        return port

    def _relay(self, request: LetOut | LetIn | Withdraw) -> None:
        if self.sandbox and (problem := self.sandbox.ask(request)):
            raise LabError(f"A port could not be relayed to the target ({request}): {problem}")


def own_names() -> list[str]:
    """Servers look up the machine's own name as they start."""
    return [socket.gethostname(), socket.gethostname().partition(".")[0]]


def _resolv_conf() -> str:
    # If the machine's own name has a domain, each name would be tried under that too.
    search = "search .\n" if "." in socket.gethostname() else ""
    return f"nameserver {LOOPBACK}\n{search}options timeout:1 attempts:3\n"


def _hosts(led: Sequence[str]) -> str:
    own = f"{LOOPBACK} localhost {socket.gethostname()}\n::1 localhost\n"
    return own + "".join(f"{LOOPBACK} {host}\n" for host in led)


def loopbacks_of(database: Address) -> tuple[str, ...]:
    hosts = LOOPBACKS if database.host.lower() == "localhost" else (database.host,)
    if not _is_loopback(hosts[0]):
        raise InputError(
            f"The database at {database} is not on this machine's loopback, and a target may reach nothing else.",
            next_step="Use a throwaway database on localhost, or a sidecar with `--runtime compose`.",
        )
    return hosts


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
