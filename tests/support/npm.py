"""Installs pinned npm packages outside the repository, once per machine."""

import hashlib
import re
import subprocess
from pathlib import Path

from support.cache import cached_folder

EXACT_PIN = re.compile(r"(@[\w.-]+/)?\w[\w.-]*@\d+\.\d+\.\d+(-[\w.]+)?")
INSTALL_TIMEOUT_S = 300


def install(*pins: str) -> Path:
    """Returns a folder whose node_modules holds exactly these pins, such as "stripe@23.4.0"."""
    if not pins or not all(EXACT_PIN.fullmatch(pin) for pin in pins):
        raise ValueError(f"expected exact pins like name@1.2.3, not {pins}")

    def fill(folder):
        options = ["--ignore-scripts", "--legacy-peer-deps", "--save-exact", "--no-audit", "--no-fund"]
        command = ["npm", "install", "--prefix", str(folder), *options, *pins]
        subprocess.run(command, cwd=folder, check=True, timeout=INSTALL_TIMEOUT_S)

    digest = hashlib.sha256(" ".join(sorted(set(pins))).encode()).hexdigest()[:16]
    return cached_folder(f"npm/{digest}", fill)
