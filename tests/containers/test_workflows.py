import shutil
import subprocess

import yaml

from support.containers import ROOT, skip_outside_ci

WORKFLOWS = ROOT / ".github" / "workflows"


def test_actionlint_accepts_the_workflows():
    if shutil.which("actionlint") is None:
        skip_outside_ci("actionlint is not on PATH")
    done = subprocess.run(["actionlint", *WORKFLOWS.glob("*.yml")], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_failing_lab_fails_the_job_and_still_uploads_its_evidence():
    steps = yaml.safe_load((WORKFLOWS / "ci.yml").read_text())["jobs"]["lab"]["steps"]
    assert any("--exit-code-from harness" in step.get("run", "") for step in steps)
    [upload] = [step for step in steps if "upload-artifact" in step.get("uses", "")]
    assert (upload["if"], upload["with"]["path"]) == ("always()", "evidence")
