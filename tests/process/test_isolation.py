import os
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from paylab.errors import NotApplicable, TargetError
from paylab.stages.base import Address
from paylab.stages.process.relay import reset
from paylab.stages.toxiproxy_binary import find_toxiproxy

DIAL = "peer = socket.create_connection(({!r}, {}), 60); 'connected'"
REFUSED = "ConnectionRefusedError"
NOBODY = 65534

pytestmark = pytest.mark.usefixtures("namespaces")


@pytest.fixture
def relayed(start, puppet, listener):
    """A target, whose `peer` is connected through the relay, and the other end of that connection."""
    port = listener.getsockname()[1]
    target = puppet(start(allow_ports=[port]))
    assert target(DIAL.format("127.0.0.1", port)) == "connected"
    with listener.accept()[0] as outer:
        outer.settimeout(60)
        # We accept before the relay's `connect` has returned, and a reset in between would make that fail.
        target("peer.sendall(b'.')")
        assert outer.recv(1) == b"."
        yield target, outer


def test_a_target_reaches_only_what_it_was_given(start, puppet, listener, until, listens):
    stage = start()
    target = puppet(stage)
    until(lambda: listens(stage.provider_control) and listens(stage.proxy_control))
    assert stage.isolated
    for address in (listener.getsockname(), stage.provider_control, stage.proxy_control):
        assert target(DIAL.format(*address)) == REFUSED
    for name in ("provider_url", "provider_direct_url"):
        assert target(DIAL.format("127.0.0.1", urlsplit(stage.values[name]).port)) == "connected"
    assert target("[line.split()[0] for line in open('/proc/net/route')]") == ["Iface"]

    database = Address("localhost", listener.getsockname()[1])
    assert stage.reach(database) == stage.reach(database) == database
    assert target(DIAL.format(*database)) == "connected"
    listener.accept()[0].close()


def test_setup_is_cut_off_too(start, listener):
    dial = "import socket; " + DIAL.format(*listener.getsockname())
    stage = start()
    assert stage.run([sys.executable, "-S", "-c", dial], {}, 60) == 1
    assert REFUSED in stage.logs()["setup"]


def test_switching_isolation_off_is_reported(start, puppet, listener, monkeypatch):
    monkeypatch.setenv("PAYLAB_ISOLATION", "off")
    stage = start()
    assert not stage.isolated
    assert puppet(stage)(DIAL.format(*listener.getsockname())) == "connected"


def test_a_half_close_passes_and_the_answer_still_comes_back(relayed):
    target, outer = relayed
    with ThreadPoolExecutor() as pool, outer.makefile("rb") as stream:
        received = pool.submit(stream.read)
        target("peer.sendall(bytes(range(256)) * 40_000); peer.shutdown(socket.SHUT_WR)")
        assert received.result() == bytes(range(256)) * 40_000
    outer.sendall(b"answer")
    outer.close()
    assert target("peer.makefile().read()") == "answer"


def test_a_reset_arrives_as_a_reset_after_the_data_before_it(relayed):
    target, outer = relayed
    outer.sendall(b"part")
    reset(outer)
    assert target("peer.recv(9).decode()") == "part"
    assert target("peer.recv(9)") == "ConnectionResetError"


def test_a_close_with_unread_data_arrives_as_a_reset(relayed):
    target, outer = relayed
    outer.sendall(b"unread")
    target("peer.recv(1, socket.MSG_PEEK); peer.close()")
    with pytest.raises(ConnectionResetError):
        outer.recv(1)


def test_data_for_a_target_that_has_left_is_answered_with_a_reset(relayed, until):
    target, outer = relayed
    target("peer.close()")
    assert outer.recv(1) == b""
    outer.sendall(b"late")
    until(lambda: outer.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))


def test_a_target_is_refused_until_it_listens_and_again_once_killed(start, until, listens):
    script = 'echo waiting; read go < {state_dir}/go; exec "$0" -m http.server -b 127.0.0.1 {port}'
    stage = start(kind="http", command=["sh", "-c", script, sys.executable])
    os.mkfifo(stage.state_dir / "go")
    for turn in (1, 2):
        address = stage.start_target({}).address
        until(lambda turn=turn: stage.logs()["target"].count("waiting") == turn)
        assert not listens(address)
        (stage.state_dir / "go").write_text("\n")
        until(lambda address=address: listens(address))
        assert requests.get(f"http://{address}/", timeout=60).ok
        stage.kill("target")
        assert not listens(address)


def test_cases_with_one_fixed_port_run_side_by_side(start, listener, until, listens):
    port = listener.getsockname()[1]
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", "{state_dir}", str(port)]
    stages = [start(kind="http", command=command, port=port) for _ in range(2)]
    for stage, address in [(stage, stage.start_target({}).address) for stage in stages]:
        (stage.state_dir / "whose").write_text(str(stage.state_dir))
        until(lambda address=address: listens(address))
        assert requests.get(f"http://{address}/whose", timeout=60).text == str(stage.state_dir)
    with pytest.raises(NotApplicable):
        stages[0].start_target({}, 2)


def test_without_isolation_a_stranger_on_the_fixed_port_is_never_judged(start, listener, monkeypatch):
    monkeypatch.setenv("PAYLAB_ISOLATION", "off")
    with pytest.raises(TargetError, match="in use by another program"):
        start(kind="http", port=listener.getsockname()[1]).start_target({})


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run as an ordinary user")
@pytest.mark.parametrize("preload", [[], ["urllib.request"]])
def test_an_ordinary_user_gets_isolation_and_interception(harness, listener, preload):
    as_nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    with tempfile.TemporaryDirectory(suffix=" é") as folder:
        os.chown(folder, NOBODY, NOBODY)
        env = {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": folder, "HOME": folder}
        env["PAYLAB_TOXIPROXY"] = shutil.copy(find_toxiproxy(), folder)
        python = _python_for(as_nobody, env)
        script = (
            "import os, socket, urllib.request as web\n"
            f"print(os.getuid(), socket.socket().connect_ex({listener.getsockname()}) != 0)\n"
            "print(open('/etc/hosts').read().split()[-1])\n"
            "print(int(open('/proc/self/status').read().split('CapEff:')[1].split()[0], 16))\n"
            "web.urlopen('https://pay.test/v1/account')"
        )
        Path(folder, "look.py").write_text(script)
        target = {"command": [python, "look.py"], "intercept": ["pay.test"], "preload": preload}
        process, report = harness("finish", target, python=[python], env=env, cwd=folder, **as_nobody)
        process.wait(60)
    assert report["isolated"]
    assert report["log"].startswith(f"{NOBODY} True\npay.test\n0\n")
    assert "HTTP Error 401" in report["log"]
    assert "pay.test" not in Path("/etc/hosts").read_text()


def _python_for(user, env):
    for python in (sys.executable, "/usr/bin/python3"):
        trial = ["unshare", "--map-root-user", "--net", python, "-c", "import paylab.stages.process.runtime"]
        if subprocess.run(trial, env={**os.environ, **env}, capture_output=True, **user).returncode == 0:
            return python
    return pytest.skip("`nobody` cannot run paylab in a namespace here")
