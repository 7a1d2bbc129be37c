"""Workers, commands beside the target, and sidecars that are commands."""

import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from paylab import limits
from paylab.errors import LabError, TargetError
from paylab.stages.base import worker_name

WORKER = worker_name("queue")
# Greets each caller with what it found in its folder.
SIDECAR = """
import os, socket, sys
server, found = socket.create_server((sys.argv[1], int(sys.argv[2]))), os.listdir()
open("saved", "w").close()
while True:
    with server.accept()[0] as caller:
        if caller.recv(1) == b"?":
            caller.sendall(b"found %d" % len(found))
"""
SIDECARS = {"queue": ["{python}", "-S", "-c", SIDECAR, "{host}", "{port}"]}


def shell(script, *words):
    return ["sh", "-c", script, *words]


def test_a_worker_has_the_targets_env_and_is_killed_and_started_alone(start, puppet, until, living):
    stage = start(env={"KEY": "{provider_key}"}, workers={"queue": shell("sleep 600 & echo $KEY $!; wait")})
    values = {"provider_key": "sk_test_1"}
    stage.start_target(values)
    for turn in (1, 2):
        part = stage.start_worker("queue", values)
        key, child = until(lambda turn=turn: stage.logs()[WORKER].splitlines()[turn - 1 :])[0].split()
        assert (part.name, key, stage.exit_code(WORKER)) == (WORKER, "sk_test_1", None)
        stage.kill(WORKER)
        assert (stage.exit_code(WORKER), stage.exit_code("target"), living([part.id, child])) == (137, None, [])


def test_a_program_that_does_not_exist_is_the_targets_fault(start):
    stage = start(workers={"queue": ["no-such-program"]})
    with pytest.raises(TargetError, match="`no-such-program` could not be run"):
        stage.start_worker("queue", {})
    with pytest.raises(TargetError, match="`no-such-program` could not be run"):
        stage.execute(["no-such-program"], {}, {})
    stage.check()


def test_a_command_gives_its_stdout_and_exit_code_and_logs_the_rest(start):
    stage = start(env={"KEY": "{provider_key}"})
    argv = shell('cat; echo "$KEY $0"; echo logged >&2; exit 3', "{order}")
    assert stage.execute(argv, {"provider_key": "k"}, {"order": "$(a) {b}"}) == (3, b"k $(a) {b}\n")
    assert stage.logs()["command"] == "logged\n"
    flood = ["head", "-c", str(limits.REPLY_BYTES + 10**6), "/dev/zero"]
    assert stage.execute(flood, {"provider_key": "k"}, {}) == (0, bytes(limits.REPLY_BYTES))


def test_two_commands_run_at_once(start):
    stage = start()
    os.mkfifo(stage.state_dir / "meeting")
    scripts = ("cat {state_dir}/meeting", "echo met >{state_dir}/meeting")
    with ThreadPoolExecutor() as pool:
        assert [*pool.map(lambda script: stage.execute(shell(script), {}, {}), scripts)] == [(0, b"met\n"), (0, b"")]


@pytest.mark.parametrize("redirect", ["", ">&-"])
def test_a_command_that_does_not_end_is_killed(start, until, living, redirect):
    stage = start(timeout=1)
    with pytest.raises(TimeoutError):
        stage.execute(shell(f"echo $$ >&2; exec sleep 600 {redirect}"), {}, {})
    until(lambda: not living(stage.logs()["command"].split()))


def test_a_command_ends_with_its_case(start, until, living):
    stage = start(timeout=60)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(stage.execute, shell("echo $$ >&2; exec sleep 600"), {}, {})
        pids = until(lambda: stage.logs().get("command", "").split())
        stage.close()
        assert running.result().code == 137
    assert living(pids) == []
    with pytest.raises(LabError, match="The case has ended"):
        stage.execute(["true"], {}, {})


@pytest.mark.parametrize("isolation", ["on", "off"])
def test_a_sidecar_is_ready_at_the_start_and_new_for_each_case(start, puppet, living, monkeypatch, isolation):
    monkeypatch.setenv("PAYLAB_ISOLATION", isolation)
    for _ in range(2):
        stage = start(sidecars=SIDECARS, env={"QUEUE": "{queue_host} {queue_port}"})
        ask = "queue = socket.create_connection(os.environ['QUEUE'].split()); queue.send(b'?'); queue.recv(9).decode()"
        assert puppet(stage)(ask) == "found 0"
        socket.create_connection((stage.values["queue_host"], stage.values["queue_port"])).close()
        stage.close()
        assert living([stage.parts["queue"].id]) == []


def test_a_sidecar_that_dies_is_the_labs_fault(start, until):
    stage = start(sidecars=SIDECARS)
    os.kill(int(stage.parts["queue"].id), 9)
    with pytest.raises(LabError, match="Sidecar `queue` exited with code 137"):
        until(stage.check)


@pytest.mark.parametrize(
    ("argv", "timeout_s", "cause"),
    [
        (shell("echo no room; exit 2", "{port}"), 60, "Sidecar `queue` exited with code 2, .*\nno room"),
        ([sys.executable, "-S", "-c", "import time; time.sleep(600)", "{port}"], 0.1, "was not ready after 0.1 s"),
        (["no-such-program", "{port}"], 60, "Sidecar `queue` could not be started, .*\n.*no-such-program"),
    ],
)
def test_a_sidecar_that_does_not_start_says_why(start, argv, timeout_s, cause):
    with pytest.raises(LabError, match=cause):
        start(sidecars={"queue": argv}, start_timeout=timeout_s)
