"""The plugin runs in the process of a user's own tests, so paylab may change nothing for the whole of it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from paylab.config.file import REFERENCE_CONFIG
from support.background import DEADLINE_S, Gate, started

HERE = Path(__file__).parent
# A worker of pytest-xdist passes its name on, and the evidence would go to a folder of that name.
PYTEST = ["env", "-u", "PYTEST_XDIST_WORKER", sys.executable, "-m", "pytest", "-pno:hypothesispytest"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A scenario comes first, so that its run is still open while the user's own test runs."""
    folder = tmp_path_factory.mktemp("project")
    tool = yaml.safe_load(REFERENCE_CONFIG.read_text())["targets"]["fixed"]
    del tool["reference"]
    (folder / "paylab.yaml").write_text(json.dumps({"targets": {"mine": tool}}))
    shutil.copy(HERE / "users_own_tests.py", folder / "test_own.py")
    shutil.copy(HERE / "watch_the_process.py", folder / "conftest.py")
    chosen = ["paylab.yaml", "test_own.py", "-k", "lost-after-commit or test_own", "--paylab-suite", "core"]
    argv = [*PYTEST, "-v", *chosen]
    return folder, subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=DEADLINE_S)


def test_a_users_own_toxiproxy_works_beside_the_fixture(project):
    _, done = project
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.index("lost-after-commit PASSED") < done.stdout.index("of_their_own PASSED")


def test_no_library_and_no_setting_of_the_process_is_changed(project):
    folder, _ = project
    assert (folder / "changes.txt").read_text() == ""
    assert (folder / "evidence" / "note.pdf").exists()


def test_sigterm_during_a_scenario_still_ends_its_run_in_order(tmp_path):
    gate = Gate(tmp_path)
    argv = [*PYTEST, "paylab.yaml", "--paylab-suite", "core"]
    with started(argv, cwd=tmp_path) as run:
        gate.await_calls(1, run)
        run.terminate()
        code, output = run.finish()
    assert code == pytest.ExitCode.INTERRUPTED, output
    judged = json.loads((tmp_path / "evidence" / "findings.json").read_text())
    assert (judged["complete"], [each["verdict"] for each in judged["findings"]]) == (False, ["inconclusive"])
