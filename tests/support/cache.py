"""Folders outside the repository that are filled once per machine."""

import fcntl
import os
from pathlib import Path


def cached_folder(name, fill):
    """`fill` is given the folder, unless an earlier call has filled it."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "paylab", name)
    folder.mkdir(parents=True, exist_ok=True)
    # Written last, so an install that was interrupted is run again.
    done = folder / "installed"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            fill(folder)
            done.touch()
    return folder
