"""A config's scenarios under pytest, in a user's own project."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml

from paylab.config.file import REFERENCE_CONFIG
from support.background import DEADLINE_S
from support.inputs import save

REFERENCE = yaml.safe_load(REFERENCE_CONFIG.read_text())["targets"]
# These keep the inner pytest from disturbing the outer one, whose process it mostly shares.
OPTIONS = ["--junitxml=junit.xml", "--import-mode=importlib", "--capture=sys", "--assert=plain"]
OPTIONS += [f"-pno:{plugin}" for plugin in ("hypothesispytest", "anyio", "faulthandler")]


def as_own(name, **changes):
    """A reference tool with nothing said about its flaws, as a user's own tool is."""
    return {key: value for key, value in REFERENCE[name].items() if key != "reference"} | changes


class Project:
    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys

    def write(self, name="paylab.yaml", **targets):
        save(self.folder / name, json.dumps({"targets": targets}))

    def pytest(self, *arguments, own_process=False):
        """Each test's result, by the end of its id."""
        arguments = [*OPTIONS, *arguments]
        if own_process:
            self.code = subprocess.run([sys.executable, "-m", "pytest", *arguments], timeout=DEADLINE_S).returncode
        else:
            self.code = pytest.main(arguments)
        self.output = self._capsys.readouterr().out
        self.texts, results = {}, {}
        for case in ElementTree.parse(self.folder / "junit.xml").iter("testcase"):
            name = f"{case.get('classname').rpartition('.')[2]} {case.get('name')}"
            results[name] = case[0].tag if len(case) else "passed"
            self.texts[name] = case[0].text if len(case) else ""
        return results

    def collect(self, *arguments):
        self.pytest("--collect-only", "-q", *arguments)
        return [line for line in self.output.splitlines() if "::" in line]

    def pack(self, name="findings.json"):
        return (self.folder / "evidence" / name).read_text()


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("PYTEST_", "GITHUB_"))]:
        monkeypatch.delenv(name)
    return Project(tmp_path, capsys)


def test_each_verdict_has_its_result_and_the_evidence_is_kept(project):
    succeeded = [{"json": {"status": "succeeded"}, "outcome": "succeeded"}]
    project.write(mine=as_own("seeded", skip=["changed-amount"]), vague=as_own("fixed", outcomes=succeeded))
    chosen = "(mine and (lost-after-commit or each-request-fails or changed-amount)) or (vague and changed-amount)"
    assert project.pytest("paylab.yaml", "-k", f"({chosen}) and not success") == {
        "mine lost-after-commit": "failure",
        "mine changed-amount": "skipped",
        "mine each-request-fails": "passed",
        "vague changed-amount": "failure",
    }
    assert project.texts["mine lost-after-commit"].startswith("VIOLATED  lost-after-commit, mine: ")
    assert "paylab run -c paylab.yaml --only lost-after-commit --target mine" in project.texts["mine lost-after-commit"]
    assert project.texts["vague changed-amount"].startswith("INCONCLUSIVE  changed-amount, vague: ")
    findings = json.loads(project.pack())
    assert findings["complete"]
    assert [each["verdict"] for each in findings["findings"]] == ["violated", "skipped", "held", "inconclusive"]
    started = [event for event in map(json.loads, project.pack("trace.jsonl").splitlines()) if event.get("baseline")]
    assert [event["target"] for event in started if event["attempt"] == 1] == ["mine", "vague"]
    assert "lost-before-commit" in project.pack("boundary.txt")


def test_workers_share_the_cases_and_a_failed_baseline_lets_none_pass(project):
    dead = as_own("hardened", preload=None, command=["false"], refund=None)
    project.write("lab/mine.yml", dead=dead, planted=REFERENCE["seeded"])
    arguments = ["--paylab", "lab/mine.yml", "--paylab-suite", "core", "-n", "2", "-k", "baseline or lost-after"]
    assert project.pytest(*arguments, own_process=True) == {
        "dead baseline": "failure",
        "dead lost-after-commit": "failure",
        "planted baseline": "passed",
        "planted lost-after-commit": "passed",
    }
    assert "did not get through baseline" in project.texts["dead lost-after-commit"]
    assert "exited with code 1" in project.texts["dead lost-after-commit"]
    assert all(json.loads(project.pack(f"{worker}/findings.json"))["complete"] for worker in ("gw0", "gw1"))


def test_a_broken_lab_is_an_error(project, monkeypatch):
    project.write(mine=as_own("fixed"))
    broken = save(project.folder / "toxiproxy", "#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PAYLAB_TOXIPROXY", str(broken))
    results = project.pytest("paylab.yaml", "-k", "baseline or lost-after")
    assert results == {"mine baseline": "error", "mine lost-after-commit": "error"}
    assert all(text.startswith("LAB ERROR") for text in project.texts.values())
    assert json.loads(project.pack()) == {"format": 1, "rules": 3, "complete": False, "findings": []}


def test_a_bad_config_stops_the_collection(project):
    project.write(mine=as_own("fixed", comand=[]))
    project.pytest("--paylab", "paylab.yaml")
    assert project.code == 2
    assert "paylab.yaml, line 1: unknown key `comand`" in project.output
    assert "Traceback" not in project.output


def test_the_ini_file_adds_a_config_unless_paths_are_given(project):
    project.write("lab.yaml", mine=as_own("fixed"))
    save(project.folder / "tests" / "test_own.py", "def test_baseline(): pass")
    save(project.folder / "pytest.ini", "[pytest]\ntestpaths = tests\npaylab_files = lab.yaml")
    own, ours = "tests/test_own.py::test_baseline", "lab.yaml::mine::baseline"
    assert project.collect("-k", "baseline") == [own, ours]
    assert project.collect("tests") == [own]
    assert project.collect("-k", "baseline", ".", "lab.yaml") == [own, ours]
    assert project.collect(ours) == [ours]


def test_a_run_that_does_not_use_it_imports_only_the_hooks(project):
    project.write(mine=as_own("fixed"))
    test = """
import sys
def test_own():
    ours = {name for name in sys.modules if name.startswith("paylab")}
    assert ours == {"paylab", "paylab.testing", "paylab.testing.plugin"}
    assert not {"click", "pydantic", "requests", "yaml", "flask", "mcp"} & set(sys.modules)
"""
    save(project.folder / "test_own.py", test)
    assert project.pytest(own_process=True) == {"test_own test_own": "passed"}
