"""Runs any paylab command in containers, in a Compose project that belongs to one test.

def test_it(compose_lab):  # The fixture is in tests/conftest.py.
    compose_lab.override({"my-tool": {"image": base_image("PYTHON_IMAGE"), "command": ["python", "server.py"]}})
    (compose_lab.folder / "paylab.yaml").write_text(...)
    done = compose_lab.paylab("run", "-c", "paylab.yaml")  # Evidence is in compose_lab.folder / "evidence".
"""

import functools
import hashlib
import json
import os
import secrets
import shutil
import subprocess

import pytest

from support.background import shell
from support.runs import ROOT

# Shared by every test of this checkout, and by no other checkout.
IMAGES = f"paylab-test-{hashlib.sha256(bytes(ROOT)).hexdigest()[:8]}"
OWN_SERVICES = ("provider", "proxy", "tool", "shop", "harness")
OFFICIAL_IMAGES = {
    "PYTHON_IMAGE": "python:3.11.13-slim-bookworm",
    "NODE_IMAGE": "node:20.19.0-bookworm-slim",
    "POSTGRES_IMAGE": "postgres:15.13-bookworm",
    "MARIADB_IMAGE": "mariadb:10.11",
    "REDIS_IMAGE": "redis:7.4.2-bookworm",
}
TIMEOUT_S = 600


def skip_outside_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI may not skip this test: {reason}", pytrace=False)
    pytest.skip(reason)


@functools.cache
def missing_engine():
    """Why container tests cannot run here, or an empty text."""
    if shutil.which("docker") is None:
        return "Docker is not installed"
    for command, reason in ((["version"], "no Docker engine answers"), (["compose", "version"], "Compose is missing")):
        if subprocess.run(["docker", *command], capture_output=True, timeout=TIMEOUT_S).returncode:
            return reason
    return ""


def image_env():
    """The environment, with the stand-in images that `make engine` named. Give it to `paylab --runtime compose`."""
    env_file = ROOT / ".env"
    lines = env_file.read_text().splitlines() if env_file.exists() else []
    return {**dict(line.split("=", 1) for line in lines if "_IMAGE=" in line), **os.environ}


def base_image(variable):
    return image_env().get(variable, OFFICIAL_IMAGES[variable])


def docker(*arguments):
    done = subprocess.run(["docker", *arguments], capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, done.stderr
    return done.stdout


def belongings(project):
    """The ids of a project's containers, networks and named volumes."""
    listings = (["ps", "-aq"], ["network", "ls", "-q"], ["volume", "ls", "-q"])
    label = f"label=com.docker.compose.project={project}"
    return [found for listing in listings for found in docker(*listing, "--filter", label).split()]


@functools.cache
def _build_images():
    env = {**os.environ, "PAYLAB_IMAGES": IMAGES}
    done = subprocess.run(
        ["docker", "compose", "build"], cwd=ROOT, env=env, capture_output=True, text=True, timeout=TIMEOUT_S
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]


class ComposeLab:
    """The repository's compose.yaml, with `folder` as the harness's working directory."""

    def __init__(self, parent):
        self.name = f"paylab-test-{secrets.token_hex(4)}"
        self.folder = parent / "project"
        self.scratch = parent / "scratch"
        self.env = {
            **image_env(),
            "PAYLAB_IMAGES": IMAGES,
            "PAYLAB_PROJECT": str(self.folder),
            "PAYLAB_SCRATCH": str(self.scratch),
        }
        self._parent = parent
        self._has_templates = False
        self._files = [ROOT / "compose.yaml"]

    def __enter__(self):
        _build_images()
        self.folder.mkdir(exist_ok=True)
        self.scratch.mkdir()
        self._add_file({service: {"pull_policy": "never"} for service in OWN_SERVICES})
        return self

    def __exit__(self, *_):
        self.compose("down", "--volumes", "--remove-orphans", "--timeout", "0", check=True)

    def override(self, services):
        """Add or change services, as an override file does. Paths must be absolute."""
        self._add_file(services)
        if added := [service for service in services if service not in OWN_SERVICES]:
            self.compose("create", *added, check=True)

    def command(self, *arguments):
        files = [word for file in self._files for word in ("-f", str(file))]
        return ["docker", "compose", "-p", self.name, *files, *arguments]

    def compose(self, *arguments, check=False):
        done = subprocess.run(
            self.command(*arguments),
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def shell(self, line):
        """Run a command line that was printed for someone whose shell is in the project."""
        files = os.pathsep.join(map(str, self._files))
        return shell(line, env={**self.env, "COMPOSE_PROJECT_NAME": self.name, "COMPOSE_FILE": files})

    def paylab(self, *arguments):
        """Run `paylab ARGUMENTS` in the harness."""
        return self.compose(*self.harness_arguments(*arguments))

    def harness_arguments(self, *arguments, options=()):
        """Makes the templates, which are not started only to be stopped."""
        # Only once: Compose would take a running case's containers for surplus ones, and remove them.
        if not self._has_templates:
            self.compose("create", *OWN_SERVICES[:-1], check=True)
            self._has_templates = True
        return ["--progress", "quiet", "run", "--rm", "--no-deps", "-T", *options, "harness", *arguments]

    def containers(self):
        """As `docker inspect` describes them. No run may be removing any meanwhile."""
        ids = docker("ps", "-aq", "--filter", f"label=com.docker.compose.project={self.name}").split()
        return json.loads(docker("inspect", *ids)) if ids else []

    def _add_file(self, services):
        file = self._parent / f"override-{len(self._files)}.json"
        file.write_text(json.dumps({"services": services}))
        self._files.append(file)
        self._has_templates = False
