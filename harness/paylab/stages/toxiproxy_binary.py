"""Finds the Toxiproxy server, or gets the pinned one."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from paylab.errors import LabError, writing_to

VERSION = "2.11.0"
_PACKAGE = f"github.com/Shopify/toxiproxy/v2/cmd/server@v{VERSION}"
_BUILD_TIMEOUT_S = 600
_RELEASES = "https://github.com/Shopify/toxiproxy/releases"
_BY_HAND = (
    f"Or put toxiproxy-server from {_RELEASES}/tag/v{VERSION} on PATH, or name it in PAYLAB_TOXIPROXY. "
    "With Go installed and no download allowed, paylab builds it."
)
HOW_TO_GET_IT = f"`export PAYLAB_DOWNLOAD_TOXIPROXY=1` lets paylab download it and check its checksum.\n{_BY_HAND}"


def find_toxiproxy() -> Path:
    """One that is installed, or else one that paylab downloads or builds into the user's cache."""
    if found := installed_toxiproxy():
        return found
    _get_once(binary := _cached())
    return binary


def may_download() -> bool:
    return os.environ.get("PAYLAB_DOWNLOAD_TOXIPROXY", "").lower() in ("1", "true", "yes", "on")


def installed_toxiproxy() -> Path | None:
    """The binary in PAYLAB_TOXIPROXY, else the one on PATH, else the one in the user's cache."""
    if named := os.environ.get("PAYLAB_TOXIPROXY"):
        if not (found := shutil.which(os.path.expanduser(named))):
            raise LabError(
                f"PAYLAB_TOXIPROXY is {named!r}, which is not an executable file.",
                next_step="Point it at a toxiproxy-server binary, or unset it.",
            )
        return Path(found).absolute()
    if found := shutil.which("toxiproxy-server"):
        return Path(found).absolute()
    return _cached() if _cached().exists() else None


def _cached() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    return cache / "paylab" / f"toxiproxy-server-{VERSION}"


def _get_once(binary: Path) -> None:
    go = None if may_download() else shutil.which("go")
    if not (go or may_download()):
        raise LabError("Toxiproxy is not installed, and there is no Go to build it with.", next_step=HOW_TO_GET_IT)
    try:
        binary.parent.mkdir(parents=True, exist_ok=True)
        with writing_to(binary), (binary.parent / "toxiproxy.lock").open("w") as lock:
            # The holder's work has a deadline, which bounds this wait too.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if binary.exists():
                return
            if go:
                _build(go, binary)
            else:
                _download(binary)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LabError(f"Toxiproxy could not be installed: {error}", next_step=HOW_TO_GET_IT) from error


def _download(binary: Path) -> None:
    # Its HTTP client is slow to import, and is needed once on a machine.
    from paylab.stages.toxiproxy_download import download

    releases = os.environ.get("PAYLAB_TOXIPROXY_MIRROR") or f"{_RELEASES}/download"
    download(f"{releases.rstrip('/')}/v{VERSION}", binary, _BY_HAND)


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
            raise LabError(f"`go install {_PACKAGE}` failed:\n{built.stderr.strip()[-2000:]}", next_step=HOW_TO_GET_IT)
        Path(folder, "server").replace(binary)
