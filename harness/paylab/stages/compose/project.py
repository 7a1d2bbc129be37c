"""The Compose project that the harness's own container belongs to. No other project's containers are touched."""

import hashlib
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound

from paylab.errors import InputError, LabError

PROJECT_LABEL = "com.docker.compose.project"
SERVICE_LABEL = "com.docker.compose.service"
ONE_OFF_LABEL = "com.docker.compose.oneoff"
NUMBER_LABEL = "com.docker.compose.container-number"
RUN_LABEL = "paylab.run"

# Where compose.yaml mounts these in the harness.
SCRATCH = Path("/scratch")
ENGINE_SOCKET = "/var/run/docker.sock"

_ENGINE_TIMEOUT_S = 60
_ENGINE_CONNECTIONS = 32
_CONFLICT = 409

Json = dict[str, Any]


@contextmanager
def asking_engine(purpose: str) -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise LabError(f"The Docker engine refused to {purpose}: {error.explanation}") from error
    except (DockerException, OSError) as error:
        raise LabError(
            f"The Docker engine did not answer when asked to {purpose}: {error}", next_step="docker info"
        ) from error


@contextmanager
def unless_gone() -> Iterator[None]:
    """Pass over a container that has already stopped or gone, or that someone else is removing."""
    try:
        yield
    except APIError as error:
        if not isinstance(error, NotFound) and error.status_code != _CONFLICT:
            raise


def _run_id(harness: Json) -> str:
    # `docker compose up` starts the same container again, so its id alone would not tell two runs apart.
    return hashlib.sha256(f"{harness['Id']} {harness['State']['StartedAt']}".encode()).hexdigest()[:8]


class Project:
    def __init__(self) -> None:
        with asking_engine("describe the harness's container"):
            self.api = docker.APIClient(
                f"unix://{ENGINE_SOCKET}", version="auto", timeout=_ENGINE_TIMEOUT_S, max_pool_size=_ENGINE_CONNECTIONS
            )
            own = self.api.inspect_container(socket.gethostname())
            networks = [self.api.inspect_network(name) for name in own["NetworkSettings"]["Networks"]]
        sources = {mount["Destination"]: mount["Source"] for mount in own["Mounts"]}
        internal = [network["Name"] for network in networks if network["Internal"]]
        if PROJECT_LABEL not in own["Config"]["Labels"] or str(SCRATCH) not in sources:
            raise LabError("The harness was not started from paylab's compose.yaml.")
        if not internal:
            raise InputError(
                "The harness is on no internal network, so a target could reach the outside.",
                next_step="leave the network `default` as paylab's compose.yaml has it",
            )
        self.name: str = own["Config"]["Labels"][PROJECT_LABEL]
        self.run_id = _run_id(own)
        self.network: str = internal[0]
        self.harness_service: str = own["Config"]["Labels"][SERVICE_LABEL]
        self.socket_on_host = Path(sources[ENGINE_SOCKET])
        self._scratch_on_host = Path(sources[str(SCRATCH)])

    def on_host(self, path: Path) -> Path:
        """Where the engine finds a path under SCRATCH."""
        return self._scratch_on_host / path.relative_to(SCRATCH)

    def live_runs(self) -> set[str]:
        runs = set()
        with asking_engine("list the project's harnesses"):
            for harness in self.api.containers(filters={"label": self._labels(self.harness_service)}):
                with suppress(NotFound):
                    runs.add(_run_id(self.api.inspect_container(harness["Id"])))
        return runs

    def containers(self) -> list[Json]:
        """Those of every service but the harness, stopped ones too, and none that the user started with `run`."""
        with asking_engine("list the project's containers"):
            found = self.api.containers(all=True, filters={"label": self._labels()})
        return [
            container
            for container in found
            if container["Labels"].get(SERVICE_LABEL) not in (None, self.harness_service)
            and (RUN_LABEL in container["Labels"] or container["Labels"].get(ONE_OFF_LABEL) == "False")
        ]

    def idle_containers(self) -> list[Json]:
        """Compose's own containers, and those of runs that have ended."""
        # In this order, a run that starts in between cannot be taken for one that has ended.
        containers = self.containers()
        live = self.live_runs()
        return [container for container in containers if container["Labels"].get(RUN_LABEL) not in live]

    def kill(self, container_id: str) -> None:
        with asking_engine("kill a container"), unless_gone():
            self.api.kill(container_id)

    def remove(self, container_id: str) -> None:
        with asking_engine("remove a container"), unless_gone():
            self.api.remove_container(container_id, force=True, v=True)

    def _labels(self, service: str = "") -> list[str]:
        return [f"{PROJECT_LABEL}={self.name}", *([f"{SERVICE_LABEL}={service}"] if service else [])]
