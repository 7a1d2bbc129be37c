import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest
import requests

from paylab.config.target import Target
from paylab.errors import LabError
from paylab.stages.process.runtime import ProcessRuntime

WRAPPED_SERVER = {"command": ["sh", "-c", '"$0" -m http.server -b 127.0.0.1 {port} & wait', sys.executable]}


@pytest.fixture
def own_stage(folder):
    with closing(ProcessRuntime()) as runtime:
        stage = runtime.stage(Target(kind="mcp", command=["sleep", "600"]).place("sleeper", folder))
        with closing(stage):
            server = psutil.Process(int(stage.start()[0].id)).parent()
            stage.start_target({})
            yield runtime, stage, server


def test_closing_the_runtime_ends_a_case_in_mid_call(own_stage, until, living):
    runtime, stage, server = own_stage
    with ThreadPoolExecutor() as pool:
        call = pool.submit(stage.run, ["sh", "-c", "touch {state_dir}/begun; sleep 600"], {}, 600)
        until((stage.state_dir / "begun").exists)
        pids = [process.pid for process in [server, *server.children(recursive=True)]]
        runtime.close()
        assert not living(pids)
        assert not stage.state_dir.parents[1].exists()
        assert isinstance(call.exception(60), LabError)
    with pytest.raises(LabError, match="shut down"):
        stage.exit_code("target")


def test_a_dead_fork_server_is_the_labs_fault_and_takes_its_children(own_stage, until, living):
    _, stage, server = own_stage
    pids = [process.pid for process in server.children(recursive=True)]
    server.kill()
    until(lambda: not living([server.pid, *pids]))
    with pytest.raises(LabError, match="fork server has died"):
        stage.exit_code("target")


def test_a_dead_supervisor_is_not_taken_for_a_dead_target(start, until):
    stage = start(command=["cat"])
    psutil.Process(int(stage.start_target({}).part.id)).parent().kill()
    with pytest.raises(LabError, match="watches over target"):
        until(lambda: stage.exit_code("target"))


def test_nothing_outlives_a_killed_harness(harness, until, living):
    process, report = harness("wait", WRAPPED_SERVER)
    assert len(living(report["pids"])) >= 7
    process.kill()
    until(lambda: not living(report["pids"]))
    assert not Path(report["root"]).exists()


def test_a_kept_case_serves_after_the_harness_until_it_is_ended(harness, until, living):
    process, report = harness("keep", WRAPPED_SERVER)
    server = report["pids"][0]
    try:
        assert process.wait(60) == 0
        assert requests.get("http://{}:{}/after".format(*report["address"]), timeout=60).status_code == 404
        until(lambda: "GET /after" in Path(report["root"], "case-1/target.log").read_text())
        assert living(report["pids"]) == report["pids"]
    finally:
        os.kill(server, signal.SIGTERM)
    until(lambda: not living(report["pids"]))
    assert not Path(report["root"]).exists()
