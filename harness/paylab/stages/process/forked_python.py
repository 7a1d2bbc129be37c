"""Runs `-m module` or `file.py` in a fork of this interpreter, as if the interpreter had been started for it."""

import ctypes
import os
import runpy
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import IO, NoReturn

from paylab.stages.process import linux, process_tree
from paylab.stages.process.messages import Execute


class ForkedPython:
    """Has the attributes of a `subprocess.Popen` that the supervisor uses."""

    def __init__(self, request: Execute) -> None:
        (their_in, our_in), (our_out, their_out), (our_error, their_error) = os.pipe(), os.pipe(), os.pipe()
        self.pid = process_tree.fork()
        if not self.pid:
            if request.stdio:
                _become(request, their_in, their_out, their_error)
            _become(request, os.open(os.devnull, os.O_RDONLY), their_out, their_out)
        for descriptor in (their_in, their_out, their_error):
            os.close(descriptor)
        self.stdin: IO[bytes] = os.fdopen(our_in, "wb")
        self.stdout: IO[bytes] = os.fdopen(our_out, "rb")
        self.stderr: IO[bytes] = os.fdopen(our_error, "rb")


def _become(request: Execute, *streams: int) -> NoReturn:
    code = 1
    try:
        os.setsid()
        process_tree.start_afresh(streams)
        if request.sandbox_pid:
            linux.drop_namespace_rights()
        os.chdir(request.folder)
        os.environ.update(request.env)
        tempfile.tempdir = None
        code = process_tree.exit_code_of(lambda: _run(request.argv))
    finally:
        # Python's own ending, with its wait for threads and its `atexit`, but with no return into the server's code.
        ctypes.pythonapi.Py_Exit(code)
        os._exit(code)


def _run(argv: list[str]) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == "paylab"]:
        del sys.modules[name]
    if argv[0] == "-m":
        sys.argv[:] = ["-m", *argv[2:]]
        runpy.run_module(argv[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv[:] = argv
        # `runpy.run_path` cannot give it both an absolute `__file__` and the `argv[0]` that was typed.
        main = sys.modules["__main__"] = ModuleType("__main__")
        main.__file__ = os.path.join(os.getcwd(), argv[0])
        exec(compile(Path(main.__file__).read_bytes(), main.__file__, "exec"), vars(main))
