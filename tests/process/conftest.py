import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from paylab.config.target import Target
from paylab.stages.process.runtime import ProcessRuntime
from paylab.stages.toxiproxy_binary import find_toxiproxy

HERE = Path(__file__).parent
DEADLINE_S = 60


class Puppet:
    """A stdio target that runs each line it is sent, and answers with the value."""

    def __init__(self, stage, instance=1):
        self.instance = stage.start_target({}, instance)
        self.instance.stdio.settimeout(DEADLINE_S)

    def __call__(self, code):
        self.instance.stdio.sendall(json.dumps(code).encode() + b"\n")
        with self.instance.stdio.makefile("rb") as replies:
            return json.loads(replies.readline())


@pytest.fixture(scope="module")
def runtime():
    runtime = ProcessRuntime()
    yield runtime
    runtime.close()


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "mon café").mkdir()
    return folder


@pytest.fixture
def start(runtime, folder):
    """Starts a stage. Its target is the puppet, as a command, unless the fields say otherwise."""
    with ExitStack() as stages:

        def start(**fields):
            fields = {"kind": "mcp", "command": [sys.executable, "-S", str(HERE / "puppet.py")], **fields}
            stage = runtime.stage(Target(**fields).place("puppet", folder))
            stages.callback(stage.close)
            stage.parts = {part.name: part for part in stage.start()}
            return stage

        yield start


@pytest.fixture
def puppet():
    return Puppet


@pytest.fixture(scope="session")
def namespaces():
    """A prefix that runs a command with no network."""
    prefix = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--net"]
    if sys.platform != "linux" or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no network namespace")
    return [*prefix, sys.executable, "-c", _RAISE_LOOPBACK_THEN_RUN]


_RAISE_LOOPBACK_THEN_RUN = (
    "import os, sys; from paylab.stages.process.linux import raise_loopback;"
    "raise_loopback(); os.execv(sys.argv[1], sys.argv[1:])"
)


@pytest.fixture
def harness(folder):
    """Starts one_case.py, and returns its process and its report."""
    with ExitStack() as processes:

        def harness(ending, target, *, python=(sys.executable,), env=None, cwd=folder, **options):
            process = subprocess.Popen(
                [*python, HERE / "one_case.py", ending, json.dumps(target)],
                env={**os.environ, "PAYLAB_TOXIPROXY": str(find_toxiproxy()), **(env or {})},
                cwd=cwd,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                **options,
            )
            processes.enter_context(process)
            processes.callback(process.kill)
            return process, json.loads(process.stdout.readline())

        yield harness


@pytest.fixture
def until():
    def until(condition):
        deadline = time.monotonic() + DEADLINE_S
        while not (value := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.005)
        return value

    return until


@pytest.fixture
def living():
    def living(pids):
        found = []
        for pid in pids:
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                    found.append(pid)
        return found

    return living


@pytest.fixture
def listens():
    def listens(address):
        with socket.socket() as probe:
            return probe.connect_ex(tuple(address)) == 0

    return listens


@pytest.fixture
def listener():
    """A mock server on the host's loopback."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE_S)
        yield server
