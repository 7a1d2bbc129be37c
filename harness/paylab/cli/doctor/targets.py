"""Checks of what a config's targets need. None of their commands is run."""

import os
import socket
from itertools import chain

from paylab.cli.doctor.machine import is_posix
from paylab.cli.doctor.result import Result
from paylab.config import placeholders
from paylab.config.database import ServerUrl
from paylab.config.flows import Reader
from paylab.config.target import Target
from paylab.errors import InputError
from paylab.stages.base import Address
from paylab.stages.intercept.programs import find_program, why_unreached
from paylab.stages.process.isolation import intercept_refused, is_allowed

_CONNECT_TIMEOUT_S = 2
_START = {
    "postgresql": "Start it, such as with `sudo systemctl start postgresql` or `brew services start postgresql`.",
    "mysql": "Start it, such as with `sudo systemctl start mysql` or `brew services start mysql`.",
}


def commands(target: Target) -> Result | None:
    if not is_posix():
        return None
    if not target.command:
        return Result("lacking", "It has no `command`.", "Use `--runtime compose`, or give it one.")
    sidecars = target.sidecars.values() if isinstance(target.sidecars, dict) else []
    readers = [each for each in (*target.state.values(), target.settled) if isinstance(each, Reader)]
    flows = [target.checkout or [], target.return_url or [], *target.actions.values(), *target.jobs.values()]
    of_flows = [request.command for request in (*chain(*flows), *readers)]
    of_agent = [target.agent.command, target.agent.resume] if target.agent else []
    argvs = filter(None, [*of_agent, target.command, target.setup, *target.workers.values(), *sidecars, *of_flows])
    # One with another placeholder is known only in a case.
    programs = [*dict.fromkeys(argv[0] for argv in argvs if placeholders.names(argv[0]) <= {"python"})]
    if missing := [program for program in programs if not find_program(program, target)]:
        may_be_built = target.setup and target.setup[0] not in missing and all("/" in each for each in missing)
        found = f"No executable is found for {', '.join(missing)}."
        remedy = f"Install it, put it on PATH, or use `chmod +x`. A relative path starts at {target.folder.absolute()}."
        return Result("warning" if may_be_built else "lacking", found, remedy)
    return Result("ok", ", ".join(programs))


def https_hosts(target: Target) -> Result | None:
    if is_posix() and target.https_hosts and (because := why_unreached(target)) and not is_allowed():
        refused = intercept_refused(target, because)
        return Result("lacking", str(refused), refused.next_step)
    return None


def database(target: Target) -> Result | None:
    url = target.parsed_database
    if not (is_posix() and isinstance(url, ServerUrl)):
        return None
    if url.host in target.sidecars:
        return Result("lacking", f"It is in the sidecar `{url.host}`.", "Use `--runtime compose`.")
    where = url.host if url.host.startswith("/") else Address(url.host, url.port)
    try:
        _connect(url)
    except InputError as error:
        return Result("lacking", str(error), error.next_step)
    except OSError as error:
        return Result(
            "lacking", f"No {url.kind} server answers at {where}: {error.strerror or error}.", _START[url.kind]
        )
    return Result("ok", f"a server listens at {where}; the login was not tried")


def service(target: Target) -> Result:
    if not target.service:
        return Result("lacking", "It has no `service`.", "Only Compose needs one. `paylab init --compose` drafts it.")
    return Result("ok", target.service)


def _connect(url: ServerUrl) -> None:
    from paylab.stages.process.network import loopbacks_of

    if not url.host.startswith("/"):
        # It refuses any other host, as a run does.
        loopbacks_of(Address(url.host, url.port))
        socket.create_connection((url.host, url.port), _CONNECT_TIMEOUT_S).close()
        return
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(_CONNECT_TIMEOUT_S)
        probe.connect(os.path.join(url.host, f".s.PGSQL.{url.port}") if url.kind == "postgresql" else url.host)
