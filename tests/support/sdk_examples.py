"""Runs an example whose targets need a provider's SDK, which is installed outside the repository."""

import hashlib
import os
import subprocess
import sys

from support.cache import cached_folder
from support.runs import run
from support.targets import EXAMPLES, copy_example

INSTALL_TIMEOUT_S = 900


def python_with(*pins):
    """The interpreter of a virtual environment with these pins, made once per machine."""

    def fill(folder):
        for step in ([sys.executable, "-m", "venv", folder], [folder / "bin" / "pip", "install", "-q", *pins]):
            subprocess.run(step, check=True, timeout=INSTALL_TIMEOUT_S)

    digest = hashlib.sha256(" ".join([sys.version, *sorted(pins)]).encode()).hexdigest()[:16]
    return cached_folder(f"venvs/{digest}", fill) / "bin" / "python"


def python_of(example):
    return python_with(*(EXAMPLES / example / "requirements.txt").read_text().split())


def run_example(parent, example, *arguments):
    """On a copy, with the packages of its requirements.txt or its package.json."""
    folder, env = copy_example(example, parent), {}
    if (folder / "requirements.txt").exists():
        env["PATH"] = os.pathsep.join([str(python_of(example).parent), os.environ["PATH"]])
    return run(folder, "-c", "paylab.yaml", "--runtime", "process", "--jobs", 2, *arguments, env=env)


def outcomes(done, target):
    """By scenario: the set of causes if it was violated, and otherwise its verdict."""
    return {
        scenario: {each["cause"] for each in found["violations"]} or found["verdict"]
        for (name, scenario), found in done.findings.items()
        if name == target
    }
