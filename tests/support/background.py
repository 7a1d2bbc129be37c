"""For tests that do something to a run while it is under way."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

DEADLINE_S = 300
PAYLAB = [sys.executable, "-P", "-m", "paylab"]
# `paylab run` on a Gate's folder, with one case.
GATED_RUN = ["run", "-c", "paylab.yaml", "--only", "baseline"]


def until(condition, timeout_s=DEADLINE_S):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def living(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def shell(line, **options):
    return subprocess.run(
        line, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=DEADLINE_S, **options
    )


def printed(output, label):
    """The command in the first row with that label."""
    return re.search(rf"  {label} +((?:docker|curl|tail|kill|paylab) .*)", output)[1]


class Background(subprocess.Popen):
    def descendants(self):
        return psutil.Process(self.pid).children(recursive=True)

    def finish(self):
        """Its exit code and all that it printed."""
        output, _ = self.communicate(timeout=DEADLINE_S)
        return self.returncode, output


@contextmanager
def started(argv, cwd=None, env=None):
    """In a process group of its own, as a terminal starts it."""
    inherited = {name: value for name, value in os.environ.items() if name != "GITHUB_STEP_SUMMARY"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with Background(argv, cwd=cwd, env={**inherited, **(env or {})}, text=True, process_group=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def assert_unjudged(evidence):
    """The evidence can be read, says that the run failed, and holds no verdict."""
    types = [json.loads(line)["type"] for line in (evidence / "trace.jsonl").read_text().splitlines()]
    assert {"case.started", "run.failed"} <= set(types)
    assert not {"case.finished", "run.finished"} & set(types)
    assert json.loads((evidence / "findings.json").read_text())["findings"] == []


class Gate:
    """A user's project, whose sound tool waits in the middle of each call until the test lets it go on."""

    def __init__(self, folder):
        self.folder = folder
        self._gate = folder / "gate"
        self._gate.mkdir(parents=True)
        self._gate.chmod(0o777)
        shutil.copy(Path(__file__).with_name("gated_tool.py"), folder)
        target = {
            "kind": "http",
            "command": [sys.executable, "-S", "gated_tool.py"],
            "service": "gated",
            "provider": "native",
            "env": {
                "HOST": "{host}",
                "PORT": "{port}",
                "URL": "{provider_url}",
                "KEY": "{provider_key}",
                "STATE": "{state_dir}",
            },
            "timeout": DEADLINE_S,
            "start_timeout": DEADLINE_S,
            "charge": {"method": "POST", "path": "/{key}", "json": {"amount": "{amount}", "currency": "{currency}"}},
            "outcomes": [{"status": 200, "outcome": "succeeded"}, {"status": 502, "outcome": "failed"}],
        }
        (folder / "paylab.yaml").write_text(json.dumps({"targets": {"gated": target}}))

    def services(self, image):
        """The same tool, for a Compose override file."""
        service = {"image": image, "command": ["python", "gated_tool.py"], "working_dir": "/app"}
        return {"gated": {**service, "volumes": [f"{self.folder}:/app"]}}

    def await_calls(self, count, *runs):
        until(lambda: len(list(self._gate.glob("call-*"))) >= count or any(run.poll() is not None for run in runs))
        for run in runs:
            assert run.poll() is None, run.finish()

    def open(self, **instructions):
        (self._gate / "instructions").write_text(json.dumps(instructions))
        (self._gate / "instructions").rename(self._gate / "open")

    def seen(self):
        return json.loads((self._gate / "seen").read_text())
