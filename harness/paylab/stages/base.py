"""The interface that both runtimes offer. Nothing above it knows which one is in use."""

import errno
import secrets
import shutil
import socket
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from paylab.config.launch import Launch
from paylab.errors import LabError
from paylab.trace.vocabulary import AGENT_PART, WORKER_PREFIX

# Below this, a write may have failed a moment ago, before another case freed its files.
LEAST_FREE_BYTES = 8 * 2**20
FULL_DISK = (errno.ENOSPC, errno.EDQUOT)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Part:
    """One process or container, as the trace records it."""

    name: str
    id: str
    image: str | None = None


@dataclass(frozen=True)
class Instance:
    """One started copy of the target."""

    part: Part
    # Where the harness and the tap reach its port. None unless the target listens.
    address: Address | None
    # A stdio target's stdin (what is sent) and stdout (what is received). Its stderr goes to the log.
    stdio: socket.socket | None


class Route(NamedTuple):
    """The way from a target through the proxy to its database."""

    # Where the target is to connect. Wherever a runtime can, that is the address in the config.
    given: Address
    proxy_port: int
    # Where the proxy and the harness find the server.
    server: Address


class AgentAccess(NamedTuple):
    """How an agent's program gets at the harness."""

    # Where the harness is to listen, and the agent to connect.
    address: Address
    # An empty folder that they share, as the harness and as the agent see it.
    folder: Path
    seen_as: str


class Output(NamedTuple):
    """Of a command that has ended."""

    code: int
    stdout: bytes


class Stage(ABC):
    """The provider, proxy and target of one case, all new. Methods raise LabError when the lab is at fault."""

    provider_control: Address
    proxy_control: Address
    # `provider_url`, `provider_direct_url`, `state_dir`, `python` and each sidecar's address, as the target needs them.
    values: dict[str, Any]
    # Whether the target is cut off from every network but the lab's.
    isolated: bool

    def __init__(self, target: Launch | None, folder: Path) -> None:
        self._target, self._folder = target, folder
        # Both control APIs ask for it. It never reaches a target.
        self.token = secrets.token_urlsafe(24)
        # Where the harness finds `{state_dir}`, which starts empty.
        self.state_dir = folder / "state"

    @abstractmethod
    def start(self) -> list[Part]:
        """Start provider, proxy and sidecars, and set the attributes. They need not be listening yet."""

    @abstractmethod
    def start_target(self, values: Mapping[str, Any], instance: int = 1) -> Instance:
        """Start the target, or start it again after a kill, without waiting for it to be ready.

        Its command and env are filled from `values`, the stage's own values and the instance's `{port}`.
        Raises TargetError if the command cannot be run.
        """

    @abstractmethod
    def start_worker(self, name: str, values: Mapping[str, Any]) -> Part:
        """As `start_target`, for one of its `workers`. The part has the name that `worker_name` gives."""

    @abstractmethod
    def open_to_agent(self) -> AgentAccess: ...

    @abstractmethod
    def start_agent(self, argv: list[str], env: dict[str, str]) -> Instance:
        """As `start_target`, for one run of the target's agent. The part is `agent`, and it has `stdio`."""

    @abstractmethod
    def execute(self, argv: Sequence[str], values: Mapping[str, Any], given: Mapping[str, Any]) -> Output:
        """Run a command beside the running target, with its env. Its stderr is logged as `command`.

        The command alone is also filled from `given`. May be called from any thread, and raises TimeoutError.
        """

    @abstractmethod
    def run(self, argv: Sequence[str], values: Mapping[str, Any], timeout_s: float) -> int | None:
        """Run a command where the target would run, with its env, and log it as `setup`. None means a timeout."""

    @abstractmethod
    def kill(self, name: str) -> None:
        """SIGKILL `provider`, `target`, `target-2` or a worker with all that it started, and return once it is dead."""

    @abstractmethod
    def restart_provider(self) -> Part:
        """Start the killed or crashed provider again, on its database. `provider_control` may change."""

    @abstractmethod
    def exit_code(self, name: str) -> int | None:
        """None while that part runs. Minus the signal's number, or 128 plus it, if a signal ended it."""

    @abstractmethod
    def reach(self, address: Address) -> Address:
        """Let the target use a database at `address`, as the config spells it. Returns where the harness finds it."""

    @abstractmethod
    def reach_through_proxy(self, address: Address) -> Route:
        """In the place of `reach`. The proxy is yet to be told to listen."""

    def check_instance(self, instance: int) -> None:  # noqa: B027
        """Raise NotApplicable if so many copies of the target cannot run here."""

    def run_in_sidecar(self, name: str, argv: Sequence[str], files: Mapping[str, bytes]) -> bytes:
        """Put files at these paths in a sidecar, run a command there and return its stdout."""
        raise LabError("This runtime has no sidecars.")

    def unreached_hosts(self) -> list[tuple[str, int]]:
        """Each name that the target asked for and the lab does not stand in for, with that time in `monotonic_ns`."""
        return []

    def end_case(self) -> None:  # noqa: B027
        """Before another case is played on this stage."""

    def check_interception(self) -> None:  # noqa: B027
        """For a target that is ready. Raises InputError if its requests would go to the hosts that it names."""

    def check(self) -> None:
        """Raise LabError if what the target did in this case may have been the lab's doing."""
        for folder in (self.state_dir, tempfile.gettempdir()):
            check_disk(folder)

    @abstractmethod
    def logs(self) -> dict[str, str]:
        """The last limits.SAVED_LOG_BYTES of each part's output, by name, across restarts."""

    @abstractmethod
    def flooded(self) -> bool:
        """Whether the target has logged more than limits.TARGET_OUTPUT_BYTES."""

    @abstractmethod
    def inspection(self) -> list[tuple[str, str]]:
        """Commands that look into a kept stage or end it, each with a label."""

    @abstractmethod
    def close(self, *, keep: bool = False) -> None:
        """Remove everything, or leave it running for inspection. Safe after a failed start, and twice."""

    def _needed_target(self) -> Launch:
        if self._target is None:
            raise LabError("This stage was made without a target.")
        return self._target


class Runtime(ABC):
    """Makes stages. Several threads use it at once, each with its own stage."""

    name: str
    # Whether the run's last case stays running even without `--keep`.
    keeps_last_case: bool = False
    # Whether a stage may be started before its case, and closed unused.
    has_spare_stage: bool = False

    @abstractmethod
    def stage(self, target: Launch | None) -> Stage:
        """A stage that is not started yet. Raises InputError if this runtime cannot run the target."""

    @abstractmethod
    def default_jobs(self) -> int:
        """How many cases this machine can bear at once."""

    @abstractmethod
    def close(self) -> None:
        """Remove every stage that was not kept. May be called while other threads are using theirs."""


def check_disk(folder: Path | str) -> None:
    try:
        disk = shutil.disk_usage(folder)
    except OSError as error:
        raise LabError(f"The case's folder is gone, so your target was not judged: {error}") from error
    if disk.total and disk.free < LEAST_FREE_BYTES:
        raise full_disk(folder)


def full_disk(folder: Path | str) -> LabError:
    return LabError(
        f"The disk that holds {folder} is full, so your target was not judged.",
        next_step="Free some space there. In the process runtime, TMPDIR can name a folder on another disk.",
    )


def instance_name(instance: int) -> str:
    return "target" if instance == 1 else f"target-{instance}"


def worker_name(name: str) -> str:
    return f"{WORKER_PREFIX}{name}"


def is_targets_own(part: str) -> bool:
    """Whether that part runs the user's code."""
    return part in ("setup", "command", AGENT_PART) or part.startswith(("target", WORKER_PREFIX))


def listening_values(port: int) -> dict[str, Any]:
    """The target's address as it is to know it. The lab's requests name that host, whichever way they take."""
    return {"port": port, "app_url": f"http://localhost:{port}"}
