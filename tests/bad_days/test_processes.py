"""Bad days in the process runtime, through the command. Those in containers are in tests/containers."""

import os
import re
import signal
import subprocess

import psutil
import pytest
import requests

from support.background import GATED_RUN, PAYLAB, Gate, assert_unjudged, living, printed, shell, started, until
from support.containers import skip_outside_ci
from support.runs import Run, run

ONE_CASE = ["--only", "baseline", "--target", "fixed"]


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path / "project")


@pytest.fixture
def scratch(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    return scratch


@pytest.fixture
def mid_call(gate, scratch):
    with started([*PAYLAB, *GATED_RUN], gate.folder, {"TMPDIR": str(scratch)}) as running:
        gate.await_calls(1, running)
        yield running


@pytest.fixture
def small_disk():
    """A prefix that runs a command in a mount namespace of its own, with a disk of that size on that folder."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        skip_outside_ci("this system allows no mount namespace")
    return lambda folder, size: [*unshare, "sh", "-c", f'mount -t tmpfs -o size={size} none "$0" && exec "$@"', folder]


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_a_signal_leaves_nothing_but_readable_evidence(mid_call, gate, scratch, send, number):
    children = mid_call.descendants()
    send(mid_call.pid, number)
    code, output = mid_call.finish()
    assert code == 128 + number
    assert "Traceback" not in output
    assert len(children) >= 6
    assert (living(children), list(scratch.iterdir())) == ([], [])
    assert_unjudged(gate.folder / "evidence")


def test_no_child_outlives_sigkill_and_the_next_run_keeps_the_trace(mid_call, gate, scratch):
    children = mid_call.descendants()
    mid_call.kill()
    until(lambda: not living(children))
    assert list(scratch.iterdir()) == []
    trace = (gate.folder / "evidence/trace.jsonl").read_text()
    gate.open()
    assert run(gate.folder, *GATED_RUN[1:]).verdicts == {("gated", "baseline"): "held"}
    assert [path.read_text() for path in gate.folder.glob("evidence/runs/*/trace.jsonl")] == [trace]


def test_a_dead_toxiproxy_is_not_the_targets_fault(mid_call, gate):
    [toxiproxy] = [child for child in mid_call.descendants() if child.cmdline()[0].startswith("toxiproxy")]
    toxiproxy.kill()
    gate.open()
    code, output = mid_call.finish()
    assert code == 2
    assert re.search("LAB ERROR .*Toxiproxy", output)
    assert_unjudged(gate.folder / "evidence")


def test_a_full_disk_under_the_target_is_not_its_fault(gate, scratch, small_disk):
    gate.open(receipt_bytes=20 * 2**20)
    with started([*small_disk(scratch, "16m"), *PAYLAB, *GATED_RUN], gate.folder, {"TMPDIR": str(scratch)}) as running:
        code, output = running.finish()
    assert code == 2
    assert re.search("LAB ERROR .*is full", output)
    assert_unjudged(gate.folder / "evidence")


def test_a_full_disk_under_the_evidence_gives_no_verdict(gate, scratch, small_disk):
    gate.open()
    with started([*small_disk(scratch, "12k"), *PAYLAB, *GATED_RUN, "--out", scratch], gate.folder) as running:
        code, output = running.finish()
    assert code == 2
    assert re.search("LAB ERROR .*No space left", output)
    assert re.search(f"LAB ERROR .*{re.escape(str(scratch))}", output)
    assert not re.search("held|violated|Traceback", output, re.IGNORECASE)


def test_a_provider_that_will_not_start_blames_the_lab(gate, tmp_path):
    (broken := tmp_path / "paylab_provider").mkdir()
    (broken / "__init__.py").write_text("raise RuntimeError('a broken install')")
    result = run(gate.folder, *GATED_RUN[1:], env={"PYTHONPATH": str(tmp_path)})
    assert result.code == 2
    assert re.search(r"LAB ERROR +The lab's provider exited .* not tested.*a broken install", result.output, re.DOTALL)
    assert_unjudged(result.folder)


def test_two_runs_at_once_share_one_out_folder(mid_call, gate):
    second = run(gate.folder, *ONE_CASE)
    gate.open()
    assert (mid_call.finish()[0], second.code) == (0, 0)
    [aside] = gate.folder.glob("evidence/runs/*")
    assert str(aside) in second.output
    assert Run(None, aside).verdicts == {("fixed", "baseline"): "held"}
    assert Run(None, gate.folder / "evidence").verdicts == {("gated", "baseline"): "held"}


def test_a_kept_case_answers_the_printed_commands_and_only_with_the_token(gate):
    with started([*PAYLAB, *GATED_RUN, "--keep"], gate.folder) as running:
        gate.await_calls(1, running)
        children = running.descendants()
        gate.open(visit=[])
        code, output = running.finish()
    try:
        assert code == 0
        assert '"amount":1000' in shell(printed(output, "ledger")).stdout.replace(" ", "")
        assert '"toxics"' in shell(printed(output, "toxics")).stdout
        assert "/charges" in shell(printed(output, "logs")).stdout
        for label in ("ledger", "toxics"):
            token, url = re.search(r"Bearer (\S+)' (http://127.0.0.1:\S+)", printed(output, label)).groups()
            assert requests.get(url, timeout=60).status_code == 401
        assert token not in str(gate.seen()["env"]) + (gate.folder / "evidence/trace.jsonl").read_text()
    finally:
        shell(printed(output, "end it"))
    until(lambda: not living(children))


@pytest.mark.parametrize(("isolation", "answer"), [("on", "unreachable"), ("off", 401)])
def test_a_target_can_use_neither_control_api(gate, isolation, answer):
    with started([*PAYLAB, *GATED_RUN], gate.folder, {"PAYLAB_ISOLATION": isolation}) as running:
        gate.await_calls(1, running)
        urls = [url for url in _event_urls(running) if _is_control(url)]
        gate.open(visit=urls)
        assert running.finish()[0] == 0
    assert gate.seen()["answers"] == [answer, answer]


def _event_urls(running):
    """Of the ports that the harness itself is connected to. Each must be on loopback."""
    peers = {connection.raddr for connection in psutil.Process(running.pid).net_connections("tcp") if connection.raddr}
    assert {peer.ip for peer in peers} == {"127.0.0.1"}
    return [f"http://127.0.0.1:{peer.port}/events" for peer in peers]


def _is_control(url):
    return requests.get(url, timeout=60).status_code == 401
