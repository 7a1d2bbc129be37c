"""What the harness asks of the fork server's children."""

from enum import Enum
from typing import NamedTuple

LOOPBACK = "127.0.0.1"
LOOPBACKS = (LOOPBACK, "::1")
SERVER_LOG = "fork-server.log"


class Role(bytes, Enum):
    """The one byte that asks the fork server for a child."""

    SERVICE = b"h"
    SUPERVISOR = b"k"
    SANDBOX = b"s"


class StartService(NamedTuple):
    """Call `cli.main` of the package that `argv` begins with."""

    argv: list[str]
    env: dict[str, str]


class Execute(NamedTuple):
    """Answered with the command's pid, or with a text that says why it cannot be run."""

    argv: list[str]
    env: dict[str, str]
    folder: str
    stdio: bool
    sandbox_pid: int | None
    # For a preloader: `argv` is what follows the interpreter and its options, and `env` is added to its own.
    forked: bool = False


class Isolate(NamedTuple):
    """Answered with whether the system allows it. `hosts_file` takes the place of /etc/hosts."""

    hosts_file: str | None = None
    # A sandbox whose user namespace it shares, so that a process may move from that one into this one.
    beside_pid: int | None = None
    # Takes the place of /etc/resolv.conf, and DNS queries to loopback are relayed to `resolver`, which is outside.
    resolv_conf: str | None = None
    resolver: tuple[str, int] | None = None


class LetOut(NamedTuple):
    """Lead a port inside the sandbox to one outside, on each of these loopback addresses."""

    inner_port: int
    outer_port: int
    hosts: tuple[str, ...] = (LOOPBACK,)


class LetIn(NamedTuple):
    """Lead a port outside the sandbox to one inside, once something listens there."""

    outer_port: int
    inner_port: int


class Withdraw(NamedTuple):
    """Undo a LetIn."""

    outer_port: int
