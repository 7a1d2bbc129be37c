import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from paylab import limits
from paylab.config.launch import Launch
from paylab.config.target import Target
from paylab.errors import InputError, TargetError
from paylab.stages.base import Address
from paylab.stages.process.ports import Ports

ESCAPE = "import subprocess; int(subprocess.check_output([sys.executable, '-S', '-c', {!r}]))"
DAEMON = """
import os, time
os.setsid()
if pid := os.fork():
    print(pid)
else:
    os.close(1)
    time.sleep(600)
"""
GREETER = """
import contextlib, os, socket, sys
os.write(1, b"stdio")
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with contextlib.suppress(OSError), server.accept()[0] as connection:
        connection.send(b"port")
"""


def test_the_provider_comes_back_on_its_port_and_database(start, until, listens, living):
    stage = start()
    headers = {"Authorization": f"Bearer {stage.token}"}
    until(lambda: listens(stage.provider_control))
    payment = {"amount": 1000, "currency": "usd", "outcome": "succeeded"}
    seeded = requests.post(f"http://{stage.provider_control}/payments", json=payment, headers=headers, timeout=60)

    stage.kill("provider")
    assert stage.exit_code("provider") == -signal.SIGKILL
    assert not living([stage.parts["provider"].id])

    assert stage.restart_provider().id != stage.parts["provider"].id
    until(lambda: listens(stage.provider_control))
    until(lambda: listens(("127.0.0.1", urlsplit(stage.values["provider_direct_url"]).port)))
    ledger = requests.get(f"http://{stage.provider_control}/ledger", headers=headers, timeout=60).json()
    assert [payment["id"] for payment in ledger["payments"]] == [seeded.json()["id"]]
    assert stage.exit_code("provider") is None


def test_a_command_gets_a_clean_environment_in_the_configs_folder(start, puppet, folder, monkeypatch):
    (folder / ".pyenv").mkdir()
    (folder / ".npmrc").touch()
    own = {"HOME": str(folder), "TZ": "Asia/Tokyo", "STRIPE_SECRET_KEY": "hidden", "https_proxy": "hidden"}
    for name, value in own.items():
        monkeypatch.setenv(name, value)
    stage = start(env={"PORT": "{port}", "DATA": "{state_dir}/é"})
    target = puppet(stage)

    env = target("dict(os.environ)")
    assert not {"hidden", stage.token} & set(env.values())
    assert (env["TZ"], env["PATH"], env["DATA"]) == ("Asia/Tokyo", os.environ["PATH"], f"{stage.state_dir}/é")
    assert env["PORT"].isdigit()
    assert os.listdir(env["HOME"]) == [".pyenv"]
    assert target("os.getcwd()") == str(folder.resolve())
    stage.close()
    assert (folder / ".pyenv").exists()
    assert not os.path.exists(env["HOME"])


@pytest.mark.parametrize(("on_stdio", "on_port"), [(True, True), (True, False), (False, True), (False, False)])
def test_stdio_and_a_port_are_independent(runtime, folder, until, listens, on_stdio, on_port):
    class Target(Launch):
        stdio = property(lambda _: on_stdio)
        listens = property(lambda _: on_port)

    command = [sys.executable, "-S", "-c", GREETER, "{port}"]
    with closing(runtime.stage(Target(command=command).place("greeter", folder))) as stage:
        stage.start()
        instance = stage.start_target({})
        assert (instance.stdio is not None, instance.address is not None) == (on_stdio, on_port)
        if on_stdio:
            instance.stdio.settimeout(60)
            assert instance.stdio.recv(5) == b"stdio"
        if on_port:
            until(lambda: listens(instance.address))
            with socket.create_connection(instance.address, 60) as connection:
                assert connection.recv(4) == b"port"


def test_node_can_be_a_stdio_target_and_ends_with_its_input(start, until):
    stage = start(command=["node", "-e", "process.stdin.pipe(process.stdout); console.error('noise')"])
    stdio = stage.start_target({}).stdio
    stdio.settimeout(60)
    message = os.urandom(500_000)
    with ThreadPoolExecutor() as pool, stdio.makefile("rb") as replies:
        echoed = pool.submit(replies.read)
        stdio.sendall(message)
        stdio.shutdown(1)
        assert echoed.result() == message
    until(lambda: stage.exit_code("target") == 0)
    assert stage.logs()["target"] == "noise\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a daemon in its ancestor's tree")
def test_a_kill_takes_the_whole_tree_of_that_instance_alone(start, puppet, living):
    stage = start()
    first, second = puppet(stage), puppet(stage, 2)
    trees = [[target.instance.part.id, target(ESCAPE.format(DAEMON))] for target in (first, second)]

    stage.kill("target")
    assert (stage.exit_code("target"), stage.exit_code("target-2")) == (128 + signal.SIGKILL, None)
    assert living(trees[0] + trees[1]) == trees[1]
    assert first.instance.stdio.recv(1) == b""

    stage.close()
    assert not living(trees[1])


def test_logs_ports_and_state_last_across_a_restart(start, until):
    stage = start(kind="http", command=["sh", "-c", "echo {port} >> {state_dir}/f; cat {state_dir}/f; exit 3"])
    addresses = []
    for _ in range(2):
        addresses.append(stage.start_target({}).address)
        until(lambda: stage.exit_code("target") == 3)
    assert addresses[0] == addresses[1]
    assert stage.logs()["target"].split() == [str(addresses[0].port)] * 3


def test_setup_gives_its_exit_code_or_is_killed_at_its_deadline(start, living):
    stage = start(env={"WORD": "{word}"})
    assert stage.run(["sh", "-c", "echo $WORD; exit 4"], {"word": 12}, 60) == 4
    assert stage.logs()["setup"] == "12\n"
    assert stage.run(["sleep", "600"], {"word": ""}, 0.05) is None
    assert stage.exit_code("setup") == 128 + signal.SIGKILL


def test_a_flood_is_noticed_and_not_stored(start, until):
    stage = start(kind="http", command=["sh", "-c", f"yes | head -c {3 * limits.TARGET_OUTPUT_BYTES}"])
    assert not stage.flooded()
    stage.start_target({})
    until(lambda: stage.exit_code("target") == 0)
    assert stage.flooded()
    assert (stage.state_dir.parent / "target.log").stat().st_size < limits.TARGET_OUTPUT_BYTES + limits.MIB
    assert len(stage.logs()["target"]) == limits.SAVED_LOG_BYTES


def test_a_missing_command_is_named(start):
    with pytest.raises(TargetError, match=r"`no-such-program`.*No such file"):
        start(command=["no-such-program"]).start_target({})


def test_a_service_needs_compose(runtime):
    with pytest.raises(InputError) as refused:
        runtime.stage(Target(kind="mcp", service="my-tool"))
    assert "--runtime compose" in refused.value.next_step


@pytest.mark.parametrize("host", ["db.example", "192.0.2.1"])
def test_a_database_off_this_machine_is_refused(start, host):
    with pytest.raises(InputError, match=host):
        start().reach(Address(host, 5432))


def test_a_claimed_port_is_nobody_elses_until_it_is_released():
    ours, theirs = Ports(), Ports()
    port = ours.pick()
    assert not theirs.claim(port)
    ours.release()
    assert theirs.claim(port)
    theirs.release()


def test_parallel_cases_leave_no_process_descriptor_or_folder(start, puppet, until, listens):
    def case(_):
        stage = start()
        assert puppet(stage)("1 + 1") == 2
        until(lambda: listens(stage.proxy_control))
        server = psutil.Process(int(stage.parts["provider"].id)).parent()
        stage.close()
        assert not stage.state_dir.parent.exists()
        return server

    server = case(0)
    until(lambda: not server.children())
    before = psutil.Process().num_fds(), server.num_fds()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(case, range(8)))
    until(lambda: not server.children())
    until(lambda: psutil.Process().num_fds() <= before[0] and server.num_fds() <= before[1])
