"""A person can follow the docs from `paylab up --forward-to` to a paid order."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from paylab.stages.toxiproxy_binary import find_toxiproxy
from support.containers import skip_outside_ci

UNSHARE = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--net"]
HERE = Path(__file__).parent


def test_in_chromium_the_docs_lead_to_a_paid_order(tmp_path):
    if sys.platform != "linux" or subprocess.run([*UNSHARE, "true"], check=False).returncode:
        skip_outside_ci("an SDK runs only in a network namespace, and this system makes none")
    if not shutil.which("chromium"):
        skip_outside_ci("chromium is not installed")
    env = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "HOME": str(tmp_path),
        "PYTHONPATH": str(HERE.parent),
        # It could not be built in there.
        "PAYLAB_TOXIPROXY": str(find_toxiproxy()),
    }
    command = [*UNSHARE, sys.executable, HERE / "follow_the_docs.py", tmp_path]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
