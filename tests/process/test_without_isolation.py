"""Systems that give no sandbox. No target here sends a request, and no name here exists outside the lab."""

import json
import shlex
import subprocess
import sys

import pytest

from paylab.config.target import Target
from paylab.errors import InterceptRefused
from paylab.stages.intercept.programs import why_unreached
from paylab.stages.process import isolation
from support.background import PAYLAB

# As under Ubuntu's AppArmor rule, a user namespace can be made, and then writing its `uid_map` is refused.
AS_ON_UBUNTU = ["/usr/bin/env", "setpriv", "--bounding-set=-all"]
SCRIPTS = {
    "rails": "#!/usr/bin/env ruby",
    "uvicorn": "#!/bin/python3",
    "from-pipx": "#!/bin/python3 -E",
    "tsx": "#!/usr/bin/env -S node --no-warnings",
    "start.sh": "#!/bin/sh",
    "itself": "#!./itself",
}


@pytest.fixture
def reason(folder):
    """Among programs that are never run."""
    for name in ("python3", "node", "ruby", "java", "bun", "server", "env", "sh", "uv", "doppler", *SCRIPTS):
        (folder / name).write_text(SCRIPTS.get(name, "\x7fELF").replace("/usr/bin/", "./").replace("/bin/", "./"))
        (folder / name).chmod(0o755)
    (folder / "renamed").symlink_to("python3")

    def reason(command, **fields):
        fields |= {"command": shlex.split(command), "env": {"PATH": str(folder)}}
        return why_unreached(Target(kind="http", **fields).place("app", folder))

    return reason


@pytest.mark.parametrize(
    "command",
    [
        *("{python} app.py", "python3 -u -W error app.py -I", "python3 -m app -S", "./renamed app.py", "uvicorn app"),
        *("node app.js", "tsx app.ts", "env A=1 node app.js", "doppler run -- uvicorn app"),
        *("sh -c anything", "./start.sh", "uv run app", "./built-by-setup"),
    ],
)
def test_a_command_that_the_preloads_may_reach_is_started(reason, command):
    assert reason(command) is None


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("./server", "`server` is neither"),
        ("java -jar app.jar", "`java` is neither"),
        ("bun app.ts", "`bun` is neither"),
        ("./rails server", "`ruby` is neither"),
        ("env A=1 ./server", "`server` is neither"),
        ("doppler run -- ./server", "`doppler` is neither"),
        ("./itself", "`itself` is neither"),
        ("python3 -X dev -uI app.py", "with -I"),
        ("{python} -S app.py", "with -S"),
        ("from-pipx", "with -E"),
    ],
)
def test_any_other_command_or_worker_is_known_before_it_starts(reason, command, words):
    assert words in reason(command)
    assert words in reason("node app.js", workers={"queue": shlex.split(command)})
    assert reason("node app.js", setup=shlex.split(command)) is None


def test_stubs_are_refused_too_and_the_same_program_runs_without_them(start, monkeypatch):
    monkeypatch.setenv("PAYLAB_ISOLATION", "off")
    with pytest.raises(InterceptRefused, match=r"`stubs` cannot .* real ship\.test: `sleep` .* is off"):
        start(command=["sleep", "600"], stubs={"ship.test": {}})
    assert start(command=["sleep", "600"]).start_target({}).part


@pytest.mark.parametrize(
    ("script", "is_reached"),
    [
        ('"$0" idle.py', True),
        ("node idle.js", True),
        ('PYTHONPATH=src "$0" idle.py', False),
        ('"$0" -c pass && echo ready && sleep 600', False),
        ("node npm-cli.js", False),
    ],
)
def test_what_a_launcher_starts_is_known_once_it_is_ready(start, folder, until, monkeypatch, script, is_reached):
    monkeypatch.setenv("PAYLAB_ISOLATION", "off")
    monkeypatch.setattr("paylab.stages.process.stage._EXIT_NOTICE_S", 0)
    (folder / "idle.py").write_text("import time; print('ready'); time.sleep(600)")
    for name in ("idle.js", "npm-cli.js"):
        (folder / name).write_text("console.log('ready'); setTimeout(() => {}, 600000)")
    stage = start(kind="http", command=["sh", "-c", script, sys.executable], intercept=["pay.test"])
    stage.start_target({})
    until(lambda: "ready" in stage.logs()["target"])
    if is_reached:
        assert stage.check_interception() is None
    else:
        with pytest.raises(InterceptRefused, match="runs no Python or Node"):
            stage.check_interception()


@pytest.mark.parametrize(
    ("system", "setting", "remedy"),
    [
        ("linux", "1", "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"),
        ("linux", "0", "To cut it off, use `--runtime compose`"),
        ("darwin", "1", "To cut it off, use `--runtime compose`"),
    ],
)
def test_the_remedy_is_the_one_for_this_system(folder, monkeypatch, system, setting, remedy):
    (folder / "kernel").mkdir()
    (folder / "kernel/apparmor_restrict_unprivileged_userns").write_text(f"{setting}\n")
    monkeypatch.setattr(isolation, "_SETTINGS", folder)
    monkeypatch.setattr(isolation, "_CONTAINER_MARKS", ())
    monkeypatch.setattr(sys, "platform", system)
    assert isolation.refusal().remedy.startswith(remedy)


def test_a_refusal_is_said_before_the_target_starts_and_its_launcher_gets_no_request(folder, namespaces):
    # The target copies what paylab had said by the time that it started.
    script = 'cp said said-before; exec "$0" -I -m http.server -b 127.0.0.1 {port}'
    target = {
        "kind": "http",
        "command": ["sh", "-c", script, sys.executable],
        "intercept": ["pay.test"],
        "charge": {"path": "/charge", "json": {"key": "{key}", "amount": "{amount}"}},
        "outcomes": [{"status": 200, "outcome": "succeeded"}],
    }
    (folder / "paylab.yaml").write_text(json.dumps({"targets": {"app": target}}))
    argv = [*namespaces, *AS_ON_UBUNTU, *PAYLAB, "run", "-c", "paylab.yaml"]
    with (folder / "said").open("w") as said:
        done = subprocess.run([*argv, "--only", "baseline"], cwd=folder, stderr=said, timeout=120)
    said = (folder / "said").read_text()
    assert done.returncode == 2, said
    assert "WARNING  Your target will reach the whole network" in (folder / "said-before").read_text()
    assert "BAD INPUT  `intercept` cannot take effect, so app would reach the real pay.test" in said
    assert '"call.sent"' not in (folder / "evidence/trace.jsonl").read_text()
