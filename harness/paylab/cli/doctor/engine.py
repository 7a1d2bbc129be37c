"""Checks of Docker, through the same command that `--runtime compose` uses."""

import os
import re
import shutil
import subprocess

from paylab.cli.doctor.programs import TIMEOUT_S, run_program
from paylab.cli.doctor.result import Result

_LOCAL_SCHEMES = ("unix", "npipe")
# The oldest that paylab has run on.
_TESTED_ENGINE = (20, 10)
_TESTED_COMPOSE = (2, 29)
_GET_ENGINE = "Install Docker: https://docs.docker.com/engine/install/"
_GET_COMPOSE = "Install Compose 2 or later, such as with `sudo apt-get install docker-compose-plugin`."
_START = "Start it, with `sudo systemctl start docker` or by opening Docker Desktop."
_JOIN_GROUP = "Run `sudo usermod -aG docker $USER`, and log in again. That group is as good as root."


def host() -> Result:
    if not (named := os.environ.get("DOCKER_HOST")):
        return Result("ok", "not set")
    scheme, _, path = named.partition("://")
    if scheme not in _LOCAL_SCHEMES:
        found = "It names no socket on this machine, and the harness must mount the engine's socket and your folders."
        return Result("lacking", found, "Run `unset DOCKER_HOST`, or set it to unix:///PATH.")
    if scheme == "unix" and not os.path.exists(path):
        remedy = "Start that engine, such as with `systemctl --user start docker`, or run `unset DOCKER_HOST`."
        return Result("lacking", f"There is no socket at {path}.", remedy)
    return Result("ok", named)


def engine() -> Result | None:
    if not shutil.which("docker"):
        return Result("lacking", "There is no `docker` on PATH.", _GET_ENGINE)
    if host().state == "lacking":
        return None
    done = _docker("version", "--format", "{{.Server.Version}}")
    if done.returncode:
        said = done.stderr.strip().partition("\n")[0][:200]
        return Result("lacking", said or "It does not answer.", _JOIN_GROUP if "denied" in said else _START)
    return _version(done.stdout.strip(), _TESTED_ENGINE, _GET_ENGINE)


def compose() -> Result | None:
    if not shutil.which("docker"):
        return None
    done = _docker("compose", "version", "--short")
    if done.returncode:
        return Result("lacking", "`docker compose` is not a command here.", _GET_COMPOSE)
    return _version(done.stdout.strip(), _TESTED_COMPOSE, _GET_COMPOSE)


def _version(text: str, tested: tuple[int, int], remedy: str) -> Result:
    # Some distributions' builds call themselves `dev`.
    if (found := re.match(r"v?([0-9]+)\.([0-9]+)", text)) and (int(found[1]), int(found[2])) < tested:
        return Result("warning", f"{text}, and the oldest that paylab has run on is {tested[0]}.{tested[1]}.", remedy)
    return Result("ok", text)


def _docker(*arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return run_program("docker", *arguments)
    except subprocess.TimeoutExpired as late:
        return subprocess.CompletedProcess(late.cmd, 1, "", f"It gave no answer within {TIMEOUT_S} s.")
