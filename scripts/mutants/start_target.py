"""`start_target.py FOLDER LINES MODULE ...` runs a module from the copy in FOLDER, as `python -m` would.

Unless LINES is `-`, each line of the copy that runs is noted in that file. Both are arguments, and not variables or
working folders, so that all mutants share one `preload`.
"""

import os
import runpy
import sys
import threading
from types import FrameType
from typing import Any


def note_lines(folder: str, path: str) -> None:
    # Written at once, since a case ends by killing its target.
    file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    seen = set()

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if not frame.f_code.co_filename.startswith(folder):
            return None
        if (line := f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}\n") not in seen:
            seen.add(line)
            os.write(file, line.encode())
        return trace

    threading.settrace(trace)
    sys.settrace(trace)


if __name__ == "__main__":
    folder, lines, module = sys.argv[1:4]
    del sys.argv[1:4]
    sys.path[0] = folder
    # A mutant may write to its working folder, which must not be the repository's or another mutant's.
    os.chdir(folder)
    if lines != "-":
        note_lines(folder, lines)
    runpy.run_module(module, run_name="__main__", alter_sys=True)
