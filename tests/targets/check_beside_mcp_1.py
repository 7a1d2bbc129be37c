"""paylab as pip installs it, with no constraints. It makes real environments, which is too long for `make test`."""

import json
import os
import shutil
import subprocess
import sys
import venv

import pytest

from support.runs import ROOT, run
from support.targets import INSTALL_TIMEOUT_S, SERVERS, server

FIXTURE_TEST = """
import sys

import requests


def test_a_charge(paylab):
    payment = {"amount": 1000, "currency": "usd", "payment_method": "pm_card_visa", "confirm": "true"}
    requests.post(f"{paylab.provider_url}/v1/payment_intents", payment, auth=(paylab.provider_key, ""), timeout=60)
    assert len(paylab.ledger.charges) == 1
    assert "mcp" not in sys.modules
"""


def python_in(folder, *arguments):
    env = {name: value for name, value in os.environ.items() if name != "PIP_CONSTRAINT"}
    env["PATH"] = os.pathsep.join([str(folder / "venv/bin"), env["PATH"]])
    command = [folder / "venv/bin/python", *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=3 * INSTALL_TIMEOUT_S)


def install(folder, *arguments):
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, *arguments], check=True, timeout=3 * INSTALL_TIMEOUT_S)


@pytest.fixture
def project(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path


def test_an_empty_environment_gets_mcp_2(project):
    install(project, "--dry-run", "--report", project / "report.json", ROOT)
    chosen = [each["metadata"] for each in json.loads((project / "report.json").read_text())["install"]]
    assert [each["version"][:2] for each in chosen if each["name"] == "mcp"] == ["2."]


def test_beside_mcp_1_the_server_and_the_fixture_work_and_an_mcp_target_names_pipx(project):
    install(project, "mcp==1.30.0", "pytest")
    install(project, ROOT)
    assert list(project.glob("venv/lib/*/site-packages/mcp-1.30.0.dist-info"))

    (project / "test_payment.py").write_text(FIXTURE_TEST)
    done = python_in(project, "-m", "pytest", "test_payment.py")
    assert done.returncode == 0, done.stdout + done.stderr

    shutil.copy(SERVERS / "on_sdk_1.py", project)
    target = server(str(project / "venv/bin/python"), "on_sdk_1.py")
    (project / "paylab.yaml").write_text(json.dumps({"targets": {"own": target}}))
    for command in (
        ["run", "-c", "paylab.yaml", "--only", "baseline"],
        ["run", "--only", "baseline"],
        ["init", "-c", "new.yaml", "--", "python", "on_sdk_1.py"],
    ):
        done = python_in(project, "-m", "paylab", *command)
        assert (done.returncode, "pipx" in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr

    # This copy of paylab stands for the one that pipx would install.
    assert run(project, "-c", "paylab.yaml", "--only", "baseline").verdicts == {("own", "baseline"): "held"}
