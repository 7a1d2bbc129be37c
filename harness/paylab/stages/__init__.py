"""Starting, killing and removing the parts of one case, as processes or as containers."""

import os


def default_runtime() -> str:
    return os.environ.get("PAYLAB_RUNTIME") or "process"
