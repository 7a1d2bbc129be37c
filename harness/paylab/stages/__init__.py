"""Starting, killing and removing the parts of one case, as processes or as containers."""

import os
import sys

from paylab.errors import InputError


def default_runtime() -> str:
    return os.environ.get("PAYLAB_RUNTIME") or "process"


def usable_runtime(name: str) -> str:
    """The name, unless this system cannot have that runtime."""
    if name != "compose":
        refuse_on_windows("The process runtime", "Give `run` and `explore` --runtime compose, or run paylab in WSL 2.")
    return name


def refuse_on_windows(what: str, next_step: str = "Install and run paylab in WSL 2.") -> None:
    if sys.platform == "win32":
        raise InputError(f"{what} needs Linux or macOS, and this is Windows.", next_step=next_step)
