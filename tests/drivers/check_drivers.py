"""Suite `database` spares a sound shop and catches a flawed one, on each of six drivers and ORMs.

They need Node.js, Go, a JDK, Maven and PostgreSQL, so this file's name keeps it out of a plain `pytest` run. To run it:

    make drivers
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support import npm
from support.postgres import local_server
from support.references import aim_at, assert_as_referenced, play, references
from support.targets import python_packages

SHOPS = Path(__file__).parent
REFERENCES = references(SHOPS)
BUILD_TIMEOUT_S = 900
BUILDS = [
    ("go", "go build -mod=mod -o shop ."),
    ("java", "mvn --batch-mode --quiet dependency:copy-dependencies -DoutputDirectory=lib"),
    ("java", "javac -cp lib/* Shop.java"),
]


def install(folder):
    shutil.copytree(SHOPS, folder, dirs_exist_ok=True)
    (folder / "site-packages").symlink_to(python_packages(*(SHOPS / "python/requirements.txt").read_text().split()))
    pins = json.loads((SHOPS / "node/package.json").read_text())["dependencies"]
    (folder / "node/node_modules").symlink_to(npm.install(*map("@".join, pins.items())) / "node_modules")
    for language, step in BUILDS:
        subprocess.run(step.split(), cwd=folder / language, check=True, timeout=BUILD_TIMEOUT_S)


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    install(folder := tmp_path_factory.mktemp("drivers"))
    with local_server() as postgres:
        yield aim_at(folder, postgres)


@pytest.mark.parametrize("name", REFERENCES)
def test_the_suite_gives_the_verdict_of_its_reference(tmp_path, config, name):
    assert_as_referenced(play(tmp_path, config, name, "--suite", "database"), REFERENCES[name])
