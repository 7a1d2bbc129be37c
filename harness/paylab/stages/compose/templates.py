"""What a case's container inherits from its service. Whatever is not listed here is left behind."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from paylab.errors import InputError
from paylab.stages.compose.project import ONE_OFF_LABEL, RUN_LABEL, SERVICE_LABEL, Json, Project, engine_path
from paylab.trace.sensitive import LIVE_KEY

# A kept copy replaces its template, and so has to carry it for the next run.
TEMPLATE_LABEL = "paylab.template"

_CONFIG = ("Cmd", "Entrypoint", "ExposedPorts", "Healthcheck", "User", "WorkingDir")
# No ports, networks, namespaces, devices, added capabilities or restart policy.
_HOST_CONFIG = (
    *("CapDrop", "Init", "ReadonlyRootfs", "Sysctls", "Tmpfs"),
    *("CpuShares", "Memory", "NanoCpus", "ShmSize", "Ulimits"),
)
_ANONYMOUS_VOLUME = re.compile(r"[0-9a-f]{64}")
_ENGINE_SOCKETS = (Path("/run/docker.sock"), Path("/var/run/docker.sock"))
# The harness asks the parts itself. These probes are only for `docker compose ps`, so they can be rare.
_HEALTH_INTERVAL_NS = 10 * 10**9
# A flood of output must not fill the engine's disk.
_LOG_CONFIG = {"Type": "json-file", "Config": {"max-size": "8m", "max-file": "2"}}


@dataclass(frozen=True)
class Template:
    service: str
    image: str
    config: Json
    host_config: Json
    env: dict[str, str]
    labels: dict[str, str]
    # In the engine's own form. An anonymous volume has no source, so that each copy gets a new one.
    mounts: list[Json]
    # As the service names it. `image` is the id.
    image_name: str = ""

    @classmethod
    def of(cls, container: Json) -> Self:
        config = container["Config"]
        if saved := config["Labels"].get(TEMPLATE_LABEL):
            return cls(**json.loads(saved))
        tmpfs = [mount for mount in container["HostConfig"].get("Mounts") or [] if mount["Type"] == "tmpfs"]
        return cls(
            service=config["Labels"][SERVICE_LABEL],
            image=container["Image"],
            config={key: config.get(key) for key in _CONFIG},
            host_config={key: container["HostConfig"].get(key) for key in _HOST_CONFIG},
            env=dict(line.split("=", 1) for line in config["Env"] or [] if "=" in line),
            labels=config["Labels"],
            mounts=[_mount(mount) for mount in container["Mounts"] if mount["Type"] in ("bind", "volume")] + tmpfs,
            image_name=config["Image"],
        )

    def refuse_if_unsafe(self, engine_socket: Path) -> None:
        for name, value in self.env.items():
            if LIVE_KEY.search(value):
                raise InputError(
                    f"Service `{self.service}` has what looks like a live key in {name}.",
                    next_step=f"take {name} out of the service; `env` in paylab.yaml can set it to {{provider_key}}",
                )
        for source in (Path(mount["Source"]) for mount in self.mounts if mount["Type"] == "bind"):
            if source.name == "docker.sock" or any(
                socket.is_relative_to(source) for socket in (engine_socket, *_ENGINE_SOCKETS)
            ):
                raise InputError(
                    f"Service `{self.service}` mounts {source}, and the engine's socket is a way out of the lab.",
                    next_step="take that mount out of the service",
                )


def _mount(mounted: Json) -> Json:
    source = engine_path(mounted["Source"]) if mounted["Type"] == "bind" else mounted["Name"]
    mount = {"Type": mounted["Type"], "Target": mounted["Destination"], "ReadOnly": not mounted["RW"]}
    return mount if _ANONYMOUS_VOLUME.fullmatch(source) else {**mount, "Source": source}


@dataclass
class ContainerSpec:
    """A template, and how one container differs from it."""

    template: Template
    # Unique in the network, and the only name under which other parts know the container.
    host: str
    env: dict[str, str] = field(default_factory=dict)
    config: Json = field(default_factory=dict)
    # Each `source:target:mode`.
    binds: list[str] = field(default_factory=list)
    # Names that resolve, in this container alone, to these addresses.
    hosts: dict[str, str] = field(default_factory=dict)
    # Where the engine sends a query for a name that is no container's.
    resolver: str = "127.0.0.1"
    stdio: bool = False
    one_off: bool = False
    # Whether writable volumes give way to empty folders in memory, which no other case can share.
    volumes_in_memory: bool = False

    def request(self, project: Project) -> Json:
        """The body of the engine's `POST /containers/create`."""
        template = self.template
        config = {**template.config, **self.config}
        if config["Healthcheck"]:
            config["Healthcheck"] = {**config["Healthcheck"], "Interval": _HEALTH_INTERVAL_NS}
        return {
            **config,
            "Image": template.image,
            "Env": [f"{name}={value}" for name, value in {**template.env, **self.env}.items()],
            "Labels": {
                **template.labels,
                ONE_OFF_LABEL: str(self.one_off),
                RUN_LABEL: project.run_id,
                TEMPLATE_LABEL: json.dumps(asdict(template)),
            },
            "OpenStdin": self.stdio,
            "StdinOnce": self.stdio,
            # Nothing in a case is worth a graceful stop, which `docker compose down` would wait for.
            "StopSignal": "SIGKILL",
            "HostConfig": {
                **template.host_config,
                "Binds": self.binds,
                "Mounts": [self._own(mount) for mount in template.mounts],
                "ExtraHosts": [f"{name}:{address}" for name, address in self.hosts.items()],
                "NetworkMode": project.network,
                "Dns": [self.resolver],
                # Otherwise each name would be tried under the host's search domains too.
                "DnsSearch": ["."],
                "DnsOptions": ["timeout:1", "attempts:3"],
                "SecurityOpt": ["no-new-privileges:true"],
                "LogConfig": _LOG_CONFIG,
            },
            "NetworkingConfig": {"EndpointsConfig": {project.network: {"Aliases": [self.host]}}},
        }

    def _own(self, mount: Json) -> Json:
        if self.volumes_in_memory and mount["Type"] == "volume" and not mount["ReadOnly"]:
            return {"Type": "tmpfs", "Target": mount["Target"], "TmpfsOptions": {"Mode": 0o1777}}
        return mount
