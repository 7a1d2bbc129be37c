"""The harness's side of `preload`: which preloader a start of a target is forked from."""

import json
import signal
import sys
import threading
from pathlib import Path

from paylab.config import placeholders
from paylab.config.launch import Launch, split_python_command
from paylab.errors import InputError, LabError, PaylabError
from paylab.stages import intercept
from paylab.stages.process.client import Child, ForkServer, scratch_folder
from paylab.stages.process.environment import clean_environment, target_environment
from paylab.stages.process.messages import Execute, Isolate

# Processes that are forked from one parent share its hash seed and its addresses, so a key made from `hash()` would
# survive a restart. Each start within a case therefore has a parent of its own. Starts beyond these are not forked.
FORKED_STARTS = 4
_STATIC_VALUES = {"python": sys.executable}


class Preloader(ForkServer):
    def __init__(self, target: Launch, sandbox_pid: int | None) -> None:
        self._start_timeout_s = target.start_timeout
        self._python, entry = _static_command(target)
        per_case = [name for name, text in target.env.items() if placeholders.names(text) - _STATIC_VALUES.keys()]
        root = scratch_folder()
        own = {name: "" if name in per_case else _fill(text) for name, text in target.env.items()}
        if target.https_hosts:
            intercept.issue(target.https_hosts).write(root / "intercept")
        # No port is redirected to yet. Each case sets its own.
        self._env = target_environment(target, clean_environment(root) | own, root, target.stdio, redirect_port=0)
        settings = {"modules": target.preload, "entry": entry, "per_case": per_case, "sandbox_pid": sandbox_pid}
        script = [
            str(Path(__file__).with_name("preloader.py")),
            json.dumps(settings | {"timeout_s": target.start_timeout}),
        ]
        super().__init__([*self._python, *script], root, self._env, target.folder)

    def adapt(self, request: Execute) -> Execute:
        """Only what differs is set in the child, so that what the imports did to the environment stays."""
        env = {name: value for name, value in request.env.items() if self._env.get(name) != value}
        return request._replace(argv=request.argv[len(self._python) :], env=env, forked=True)

    def _death(self, code: int | None, output: str) -> PaylabError:
        if self.has_forked:
            return super()._death(code, output)
        if code == -signal.SIGALRM:
            output = f"the imports took longer than `start_timeout`, {self._start_timeout_s:g} s."
        return InputError(
            f"The target's `preload` cannot be used: {output or f'its Python exited with code {code}.'}",
            next_step="Take that module out of `preload`, or remove the key. It only makes starts quicker.",
        )


class Preloaders:
    """Targets that differ only in their arguments share their preloaders."""

    def __init__(self, server: ForkServer) -> None:
        self._server = server
        self._lock = threading.Lock()
        self._running: dict[str, Preloader] = {}
        self._sandbox: Child | None = None
        self._closed = False

    def sandbox_pid(self) -> int | None:
        """Of the empty network in which the imports run. None if the system allows no such network."""
        with self._lock:
            self._sandbox = self._sandbox or self._server.isolate(Isolate(), self._server.root / "preload.log")
            return self._sandbox.pid if self._sandbox else None

    def get(self, target: Launch, start: int, isolated: bool) -> Preloader | None:
        """For the target's start with this number within a case. It may still be importing."""
        if not (target.preload and target.command) or start >= FORKED_STARTS:
            return None
        sandbox_pid = self.sandbox_pid() if isolated else None
        alike = (_static_command(target), target.folder, target.env, target.preload, target.https_hosts, target.stdio)
        key = repr((alike, sandbox_pid, start))
        with self._lock:
            if self._closed:
                raise LabError("The lab was shut down.")
            if key not in self._running:
                self._running[key] = Preloader(target, sandbox_pid)
            return self._running[key]

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for preloader in self._running.values():
            preloader.close()
        if self._sandbox:
            self._sandbox.release()


def _fill(text: str) -> str:
    return placeholders.fill_text(text, _STATIC_VALUES)


def _static_command(target: Launch) -> tuple[list[str], list[str]]:
    python, entry = split_python_command(target.command or [])
    return [*map(_fill, python)], [*map(_fill, entry)]
