import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import npm
from support.containers import skip_outside_ci

SDK = Path(__file__).with_name("sdk")
UNSHARE = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--net"]
COMMANDS = {
    "python": lambda: [sys.executable, SDK / "contract.py"],
    "node": lambda: ["node", SDK / "contract.cjs", npm.install("stripe@23.4.0") / "node_modules" / "stripe"],
}


@pytest.mark.parametrize("language", COMMANDS)
def test_the_official_sdk_passes_the_contract(language, tmp_path):
    if sys.platform != "linux" or subprocess.run([*UNSHARE, "true"], check=False).returncode:
        skip_outside_ci("an SDK runs only in a network namespace, and this system makes none")
    command = [*UNSHARE, sys.executable, SDK / "offline.py", tmp_path / "ledger.sqlite", *COMMANDS[language]()]
    env = os.environ | {"PYTHONPATH": str(SDK.parents[1])}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    payments = [["C1", 1000], ["C2", 1500], ["R1", 300], ["R2", 700], ["C3", 3000], ["C4", 4000]]
    assert seen["moved"] == [*payments, ["C5", 1500], ["C6", 1500]]
    unusual = [result for result in seen["results"] if result != "ok"]
    assert unusual == ["refused", "refused", "replayed", "conflict", "in_flight", "unmodelled"]
