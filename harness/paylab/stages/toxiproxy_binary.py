"""Finds the Toxiproxy server, or builds the pinned one."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from paylab.errors import LabError

VERSION = "2.11.0"
_PACKAGE = f"github.com/Shopify/toxiproxy/v2/cmd/server@v{VERSION}"
_BUILD_TIMEOUT_S = 600
_HOW_TO_GET_IT = (
    f"Download toxiproxy-server from https://github.com/Shopify/toxiproxy/releases/tag/v{VERSION} and put it on PATH, "
    "or name it in PAYLAB_TOXIPROXY. With Go installed, paylab builds it."
)


def find_toxiproxy() -> Path:
    """The binary in PAYLAB_TOXIPROXY, else the one on PATH, else the one that paylab builds into the user's cache."""
    if named := os.environ.get("PAYLAB_TOXIPROXY"):
        if not (found := shutil.which(os.path.expanduser(named))):
            raise LabError(
                f"PAYLAB_TOXIPROXY is {named!r}, which is not an executable file.",
                next_step="Point it at a toxiproxy-server binary, or unset it.",
            )
        return Path(found).absolute()
    if found := shutil.which("toxiproxy-server"):
        return Path(found).absolute()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    binary = cache / "paylab" / f"toxiproxy-server-{VERSION}"
    if not binary.exists():
        _build_once(binary)
    return binary


def _build_once(binary: Path) -> None:
    if not (go := shutil.which("go")):
        raise LabError("Toxiproxy is not installed, and there is no Go to build it with.", next_step=_HOW_TO_GET_IT)
    try:
        binary.parent.mkdir(parents=True, exist_ok=True)
        with (binary.parent / "toxiproxy.lock").open("w") as lock:
            # The holder's build has a deadline, which bounds this wait too.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not binary.exists():
                _build(go, binary)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LabError(f"Toxiproxy could not be built: {error}", next_step=_HOW_TO_GET_IT) from error


def _build(go: str, binary: Path) -> None:
    print(f"Building Toxiproxy {VERSION} with Go, once, into {binary.parent}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory(dir=binary.parent) as folder:
        built = subprocess.run(
            [go, "install", _PACKAGE],
            cwd=folder,
            env={**os.environ, "CGO_ENABLED": "0", "GOBIN": folder},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_BUILD_TIMEOUT_S,
        )
        if built.returncode:
            raise LabError(f"`go install {_PACKAGE}` failed:\n{built.stderr.strip()[-2000:]}", next_step=_HOW_TO_GET_IT)
        Path(folder, "server").replace(binary)
