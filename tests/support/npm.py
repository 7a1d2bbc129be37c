"""Installs pinned npm packages outside the repository, once per machine."""

import fcntl
import hashlib
import os
import re
import subprocess
from pathlib import Path

EXACT_PIN = re.compile(r"(@[\w.-]+/)?\w[\w.-]*@\d+\.\d+\.\d+(-[\w.]+)?")
INSTALL_TIMEOUT_S = 300


def install(*pins: str) -> Path:
    """Returns a folder whose node_modules holds exactly these pins, such as "stripe@23.4.0"."""
    if not pins or not all(EXACT_PIN.fullmatch(pin) for pin in pins):
        raise ValueError(f"expected exact pins like name@1.2.3, not {pins}")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "paylab" / "npm" / hashlib.sha256(" ".join(sorted(set(pins))).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    # Written last, so an install that was interrupted is run again.
    done = folder / "installed"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            options = ["--ignore-scripts", "--legacy-peer-deps", "--save-exact", "--no-audit", "--no-fund"]
            command = ["npm", "install", "--prefix", str(folder), *options, *pins]
            subprocess.run(command, cwd=folder, check=True, timeout=INSTALL_TIMEOUT_S)
            done.write_text("\n".join(pins))
    return folder
