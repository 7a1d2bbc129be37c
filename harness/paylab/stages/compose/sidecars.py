"""Waiting for a sidecar, such as a database, that the target needs from its first moment."""

import socket
import time
from contextlib import suppress

from paylab.errors import LabError
from paylab.stages.compose.container import Container
from paylab.stages.compose.templates import Template

_POLL_S = 0.1
_CONNECT_TIMEOUT_S = 1


def await_sidecar(sidecar: Container, timeout_s: float) -> None:
    """Return once one of the ports that it exposes is open and its health check passes, as far as it has them."""
    service = sidecar.spec.template.service
    deadline = time.monotonic() + timeout_s
    while (code := sidecar.exit_code()) is None:
        if _listens(sidecar) and _healthy(sidecar):
            return
        if time.monotonic() > deadline:
            raise LabError(f"Sidecar `{service}` was not ready after {timeout_s:g} s, so your target was not tested.")
        time.sleep(_POLL_S)
    raise LabError(f"Sidecar `{service}` exited with code {code}, so your target was not tested.\n{sidecar.log.text()}")


def exposed_ports(template: Template) -> list[int]:
    exposed = template.config["ExposedPorts"] or {}
    return sorted(int(port.removesuffix("/tcp")) for port in exposed if port.endswith("/tcp"))


def _listens(sidecar: Container) -> bool:
    ports = exposed_ports(sidecar.spec.template)
    for port in ports:
        with suppress(OSError), socket.create_connection((sidecar.spec.host, port), _CONNECT_TIMEOUT_S):
            return True
    return not ports


def _healthy(sidecar: Container) -> bool:
    match (sidecar.spec.template.config["Healthcheck"] or {}).get("Test"):
        case ["CMD", *argv]:
            return sidecar.succeeds(argv)
        case ["CMD-SHELL", script]:
            return sidecar.succeeds(["/bin/sh", "-c", script])
    return True
