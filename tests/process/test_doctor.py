"""`paylab doctor`, on a PATH where `docker` is a script or is missing."""

import json
import sys

import pytest
from click.testing import CliRunner

from paylab.cli import cli
from paylab.cli.doctor import machine, targets
from support.windows import as_on_windows

DOCKER = 'case "$1" in version) echo 28.1.0;; compose) echo v2.39.2;; esac'
TOXIPROXY = "echo toxiproxy-server version 2.11.0"
APP = {"kind": "http", "charge": {"path": "/", "json": {"key": "{key}", "amount": "{amount}"}}}
APP["outcomes"] = [{"status": 200, "outcome": "succeeded"}]


@pytest.fixture
def doctor(folder, monkeypatch):
    """Takes the scripts that are to be on PATH, and returns the exit code and the output with single spaces."""
    (programs := folder / "bin").mkdir()
    monkeypatch.chdir(folder)
    for name in ("PAYLAB_TOXIPROXY", "PAYLAB_DOWNLOAD_TOXIPROXY", "DOCKER_HOST"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (("PATH", programs), ("XDG_CACHE_HOME", folder / "cache"), ("PAYLAB_ISOLATION", "off")):
        monkeypatch.setenv(name, str(value))

    def doctor(*, toxiproxy=None, docker=None, **target):
        for name, script in (("toxiproxy-server", toxiproxy), ("docker", docker)):
            (programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (programs / name).chmod(0o755 if script else 0o644)
        (folder / "paylab.yaml").write_text(json.dumps({"targets": {"app": APP | target}}))
        before = sorted(folder.rglob("*"))
        done = CliRunner().invoke(cli, ["doctor", *(["-c", "paylab.yaml"] if target else [])])
        assert sorted(folder.rglob("*")) == before
        return done.exit_code, " ".join(done.output.split())

    return doctor


def test_it_exits_0_only_if_a_runtime_can_work(doctor):
    code, said = doctor()
    assert code == 2
    assert "lacking Toxiproxy" in said and "export PAYLAB_DOWNLOAD_TOXIPROXY=1" in said
    assert "lacking Docker engine There is no `docker` on PATH. Install Docker" in said
    code, said = doctor(toxiproxy=TOXIPROXY)
    assert (code, "The process runtime can work" in said, "warning isolation" in said) == (0, True, True)
    code, said = doctor(docker=DOCKER)
    assert (code, "The compose runtime can work" in said, "ok Compose v2.39.2" in said) == (0, True, True)
    assert doctor(toxiproxy="exit 1")[0] == 2


@pytest.mark.parametrize(
    ("docker", "host", "words"),
    [
        ("echo permission denied >&2; exit 1", None, "usermod -aG docker"),
        ("echo Cannot connect >&2; exit 1", None, "systemctl start docker"),
        ('[ "$1" = version ] && echo 28.1.0', None, "docker-compose-plugin"),
        (DOCKER, "ssh://builder.test", "names no socket on this machine"),
        (DOCKER, "unix:///no/such/docker.sock", "no socket at /no/such/docker.sock"),
    ],
)
def test_each_fault_of_docker_has_its_own_remedy(doctor, monkeypatch, docker, host, words):
    monkeypatch.setenv("DOCKER_HOST", host or "")
    code, said = doctor(docker=docker)
    assert (code, words in said) == (2, True), said


@pytest.mark.parametrize(
    ("requirement", "conflicts"),
    [
        *(("mcp<2,>=1.9", True), ("mcp[cli] (>=1.2,<2.0.0)", True), ("mcp==1.30.0", True), ("mcp~=1.9", True)),
        *(("mcp>=1.9", False), ("mcp<2.9", False), ("mcp-types<2", False), ('mcp<2; extra == "mcp"', False)),
    ],
)
def test_a_package_that_needs_mcp_1_is_named(folder, monkeypatch, requirement, conflicts):
    (info := folder / "my_server-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: my-server\nVersion: 1\nRequires-Dist: {requirement}\n")
    (info := folder / "mcp-2.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mcp\nVersion: 2.4.1\n")
    monkeypatch.setattr(sys, "path", [str(folder)])
    assert ("needed by my-server" in machine.mcp().found) == conflicts
    (info / "METADATA").write_text("Name: mcp\nVersion: 1.30.0\n")
    assert (machine.mcp().state, "pipx" in machine.mcp().remedy) == ("lacking", True)


def test_a_config_adds_its_commands_hosts_and_database_server(doctor, listener, monkeypatch):
    url = f"postgresql://app:hunter2@127.0.0.1:{listener.getsockname()[1]}/shop"
    sound = {"toxiproxy": TOXIPROXY, "command": ["{python}", "app.py", "{database_url}"], "database": url}
    assert doctor(**sound)[0] == 0
    code, said = doctor(**sound, workers={"queue": ["no-such-worker"]})
    assert (code, "No executable is found for no-such-worker" in said) == (2, True)
    code, said = doctor(**sound, settled={"command": ["no-such-reader"]})
    assert (code, "No executable is found for no-such-reader" in said) == (2, True)
    code, said = doctor(**sound, workers={"queue": ["{python}", "-I", "queue.py"]}, intercept=["pay.test"])
    assert (code, "`intercept` cannot take effect" in said) == (2, True)
    listener.shutdown(2)
    code, said = doctor(**sound)
    assert (code, "systemctl start postgresql" in said, "hunter2" in said) == (2, True, False)
    monkeypatch.setattr(targets.socket, "create_connection", lambda *_: pytest.fail("it left this machine"))
    assert "not on this machine's loopback" in doctor(**sound | {"database": "mysql://db.test/shop"})[1]


def test_it_needs_nothing_that_windows_lacks(doctor, folder):
    doctor(docker=DOCKER, command=["app"], service="app")
    [(code, said)] = as_on_windows(["doctor -c paylab.yaml"], folder).values()
    assert (code, "wsl --install" in said, "The compose runtime can work" in said) == (0, True, True), said
