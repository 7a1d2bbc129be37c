"""The workflows, the action and the pins. No hosted CI runs here, so the tests run the shell steps themselves."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.background import Gate
from support.containers import ROOT, skip_outside_ci
from support.release_mirror import mirror

WORKFLOWS = ROOT / ".github" / "workflows"
EXAMPLES = ROOT / "examples" / "ci"
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = [ROOT / path for path in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
DECLARED = {canonicalize_name(Requirement(line).name) for line in PYPROJECT["project"]["dependencies"]}
PINS = [*map(Requirement, (ROOT / "constraints.txt").read_text().splitlines())]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@pytest.fixture
def action(tmp_path):
    """Runs the action's main step as a runner would, with this environment for the one that it installs."""
    (tmp_path / "paylab").symlink_to(Path(sys.executable).parents[1])
    [step] = [step for step in ACTION["runs"]["steps"] if step.get("id") == "paylab"]

    def action(folder, **given):
        inputs = {name: each["default"] for name, each in ACTION["inputs"].items()} | given
        env = {name: inputs[text.split()[1].removeprefix("inputs.")] for name, text in step["env"].items()}
        env |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(tmp_path / "output"), "GITHUB_STEP_SUMMARY": ""}
        bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(bash, cwd=folder, env=os.environ | env, capture_output=True, text=True, timeout=300)
        assert (tmp_path / "output").read_text().endswith(f"exit-code={done.returncode}\n")
        return done

    return action


def test_actionlint_accepts_the_workflows_and_their_inputs_to_the_action(tmp_path):
    if shutil.which("actionlint") is None:
        skip_outside_ci("actionlint is not on PATH")
    # It checks inputs only against an action in the same repository.
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflows = shutil.copytree(WORKFLOWS, tmp_path / ".github/workflows")
    for example in EXAMPLES.glob("github*.yml"):
        (workflows / example.name).write_text(example.read_text().replace("OWNER/paylab@main", "./"))
    assert len(list(workflows.iterdir())) == 3
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_failing_lab_fails_the_job_and_still_uploads_its_evidence():
    steps = yaml.safe_load((WORKFLOWS / "ci.yml").read_text())["jobs"]["lab"]["steps"]
    assert any("--exit-code-from harness" in step.get("run", "") for step in steps)
    [upload] = [step for step in steps if "upload-artifact" in step.get("uses", "")]
    assert (upload["if"], upload["with"]["path"]) == ("always()", "evidence")


@pytest.mark.long
def test_the_action_runs_shards_and_merges_them(action, tmp_path):
    gate = Gate(tmp_path / "mon café")
    gate.open()
    for shard in (1, 2):
        arguments = "--only=lost-after-commit\n\n--only\nlost-before-commit\n"
        action(gate.folder, shard=f"{shard}/2", arguments=arguments, out=f"the shards/{shard}")
    assert action(gate.folder, merge="the shards").returncode == 1
    findings = json.loads((gate.folder / "evidence/findings.json").read_text())["findings"]
    assert {each["scenario"]: each["verdict"] for each in findings} == {
        "lost-after-commit": "violated",
        "lost-before-commit": "held",
    }


def test_an_input_of_the_action_stays_text(action, tmp_path):
    done = action(tmp_path, config="$(touch ran) *.yaml")
    assert done.returncode == 2
    assert "$(touch ran) *.yaml" in done.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.long
def test_the_action_has_toxiproxy_downloaded_unless_told_not_to(action, tmp_path, monkeypatch):
    (bare := tmp_path / "bare").mkdir()
    (bare / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(bare))
    monkeypatch.delenv("PAYLAB_TOXIPROXY", raising=False)
    with mirror(monkeypatch, tmp_path / "cache") as release:
        assert "no Go" in action(tmp_path, config="", **{"download-toxiproxy": "false"}).stderr
        assert release.asked == []
        assert "the server answered 404" in action(tmp_path, config="").stderr
        assert release.asked == ["/v2.11.0/checksums.txt"]


@pytest.mark.long
def test_the_action_goes_on_without_sudo(tmp_path):
    [step] = [step for step in ACTION["runs"]["steps"] if "sudo" in step.get("run", "")]
    bash = [shutil.which("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    assert subprocess.run(bash, env={"PATH": str(tmp_path)}, timeout=60).returncode == 0


def installed_with(requirements):
    waiting, needed = [*map(Requirement, requirements)], set()
    while waiting:
        parent = waiting.pop()
        needed.add(canonicalize_name(parent.name))
        for child in map(Requirement, metadata.requires(parent.name) or []):
            applies = not child.marker or any(child.marker.evaluate({"extra": each}) for each in parent.extras or [""])
            if applies and (child.extras or canonicalize_name(child.name) not in needed):
                waiting.append(child)
    return needed


def test_constraints_pin_all_that_is_installed_and_nothing_else():
    project = PYPROJECT["project"]
    # The build backend asks for `editables` as it makes an editable install.
    needed = installed_with([*project["dependencies"], *project["optional-dependencies"]["dev"]]) | {"editables"}
    assert {canonicalize_name(pin.name) for pin in PINS} == needed
    assert {each.operator for pin in PINS for each in pin.specifier} == {"=="}
    assert all(pin.specifier for pin in PINS)


@pytest.mark.parametrize(
    ("system", "processor", "may_have_49"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)],
)
def test_only_an_intel_mac_is_held_to_the_last_cryptography_with_a_wheel_for_it(system, processor, may_have_49):
    def versions(requirements):
        machine = {"sys_platform": system, "platform_machine": processor}
        own = (each for each in requirements if each.name == "cryptography")
        return [each.specifier for each in own if not each.marker or each.marker.evaluate(machine)]

    [[pin]], allowed = versions(PINS), versions(map(Requirement, PYPROJECT["project"]["dependencies"]))
    assert all(pin.version in each for each in allowed)
    assert all("49" in each for each in allowed) == may_have_49


def distributions_imported_by(package):
    modules = set()
    for node in (node for path in package.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
    outside = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {package.name}
    owners = metadata.packages_distributions()
    return {canonicalize_name(owners.get(module, [module])[0]) for module in outside}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_all_that_a_package_imports_is_declared_and_in_its_image(package):
    imported = distributions_imported_by(package)
    # Only pytest itself loads the plugin.
    assert imported - DECLARED == ({"pytest"} if package.name == "paylab" else set())
    [named] = re.findall(r"-c /tmp/constraints.txt (.*) \\", (package.parent / "Dockerfile").read_text())
    if named != "-r /tmp/requirements.txt":
        assert set(named.split()) <= DECLARED
        assert imported <= installed_with(named.split())


def test_all_that_is_declared_is_imported():
    # `clients/toxics.py` loads this one under a name of its own.
    assert DECLARED - set().union(*map(distributions_imported_by, PACKAGES)) == {"toxiproxy-python"}
