"""Sound webhook apps on stripe-go and stripe-java, whose SDKs read only events of their own API release.

They need Go, a C compiler, a JDK and Maven, so this file's name keeps it out of a plain `pytest` run. To run it:

    .venv/bin/pytest tests/sdk_apps/check_apps.py
"""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from support.cache import cached_folder
from support.runs import run

BASELINE = "baseline-payment"
BUILD_TIMEOUT_S = 900
SCHEMA = """
create table payments (id text primary key, order_id text, amount integer);
create table refunds (id text primary key, payment text, amount integer, failed integer);
"""
CREATE_TABLES = f"import os, sqlite3; sqlite3.connect(os.environ['DB']).executescript({SCHEMA!r})"
TARGET = {
    "kind": "app",
    "setup": ["python", "-c", CREATE_TABLES],
    "env": {"PORT": "{port}", "DB": "{state_dir}/shop.db", "SECRET": "{webhook_secret}"},
    "webhook": "/webhook",
    "metadata": {"order_id": "{order}"},
    "database": "sqlite:///{state_dir}/shop.db",
    "state": {
        "paid": "select coalesce(sum(amount), 0) from payments where order_id = :order",
        "refunded": "select coalesce(sum(amount), 0) from refunds where payment = :payment_id and not failed",
    },
    "expect": {
        "unpaid": {"paid": 0, "refunded": 0},
        **{rule: {"paid": "{paid}", "refunded": "{refunded}"} for rule in ("paid", "part_refunded", "refunded")},
    },
}


class App(NamedTuple):
    # The one that its SDK pins.
    api_version: str
    build: list[str]
    # BUILT stands for the folder that it was built in.
    command: str


APPS = {
    "go": App("2025-08-27.basil", ["go build -mod=mod -o shop ."], "BUILT/shop"),
    "java": App(
        "2025-08-27.basil",
        ["mvn --batch-mode --quiet dependency:copy-dependencies -DoutputDirectory=lib", "javac -cp lib/* Shop.java"],
        # The driver unpacks a native library, and a JVM that is killed never removes it.
        "java -Dorg.sqlite.tmpdir={state_dir} -XX:-UsePerfData -cp BUILT:BUILT/lib/* Shop",
    ),
}


def built(language):
    """Outside the repository, and once for each version of the sources."""
    sources, steps = Path(__file__).with_name(language), APPS[language].build
    contents = [(path.name, path.read_text()) for path in sorted(sources.iterdir())]
    digest = hashlib.sha256(json.dumps([steps, contents]).encode()).hexdigest()[:16]

    def fill(folder):
        shutil.copytree(sources, folder, dirs_exist_ok=True)
        for step in steps:
            subprocess.run(step.split(), cwd=folder, check=True, timeout=BUILD_TIMEOUT_S)

    return cached_folder(f"sdk-apps/{language}-{digest}", fill)


def play(folder, language, scenarios, **keys):
    built_in = str(built(language))
    command = [word.replace("BUILT", built_in) for word in APPS[language].command.split()]
    (folder / "paylab.yaml").write_text(json.dumps({"targets": {"app": TARGET | {"command": command} | keys}}))
    only = [word for name in scenarios for word in ("--only", name)]
    return run(folder, "-c", "paylab.yaml", "--runtime", "process", "--jobs", 2, *only)


@pytest.mark.parametrize("language", APPS)
def test_it_holds_with_the_version_of_its_sdk(tmp_path, language):
    scenarios = [BASELINE, "life-cycle", "refund-fails-later", "forged-changed-body"]
    done = play(tmp_path, language, scenarios, api_version=APPS[language].api_version)
    assert (done.code, done.verdicts) == (0, {("app", name): "held" for name in scenarios}), done.output


@pytest.mark.parametrize("language", APPS)
def test_without_the_version_it_is_in_doubt_and_the_key_is_named(tmp_path, language):
    done = play(tmp_path, language, [BASELINE])
    assert (done.code, done.verdicts) == (3, {("app", BASELINE): "inconclusive"}), done.output
    assert "api_version" in " ".join(doubt["next_step"] for doubt in done.findings["app", BASELINE]["doubts"])
