"""Makes stages out of local processes."""

import itertools
import os
import sys
import threading

from paylab.config.launch import Launch
from paylab.errors import InputError, LabError
from paylab.stages.background import BackgroundTasks
from paylab.stages.base import Runtime, Stage
from paylab.stages.process.client import ForkServer, scratch_folder
from paylab.stages.process.preloading import Preloaders
from paylab.stages.process.stage import ProcessStage
from paylab.stages.toxiproxy_binary import find_toxiproxy

# A case spends about half of its time waiting.
_JOBS_PER_CORE = 2
_MOST_JOBS = 16


class ProcessRuntime(Runtime):
    name = "process"

    def __init__(self) -> None:
        self._toxiproxy = find_toxiproxy()
        self._numbers = itertools.count(1)
        self._background = BackgroundTasks(_MOST_JOBS)
        self._lock = threading.Lock()
        self._last_target: Launch | None = None
        # Started ahead for the next case of the last target.
        self._spare: ProcessStage | None = None
        try:
            # -P keeps the user's own modules, in the working folder, from shadowing ours.
            argv = [sys.executable, "-P", "-u", "-m", f"{__package__}.server"]
            self._server = ForkServer(argv, scratch_folder(), os.environ)
        except OSError as error:
            raise LabError(f"The lab's fork server could not be started: {error}") from error
        self._preloaders = Preloaders(self._server)

    def expect(self, target: Launch) -> None:
        """Begin its `preload` while the harness gets ready. An error comes again when a case needs the target."""

        def preload() -> None:
            self._preloaders.get(target)

        # `setup` may be what installs the libraries.
        if not target.setup:
            self._background.submit(preload)

    def stage(self, target: Launch | None) -> Stage:
        if target and not target.command:
            raise InputError(
                f"Target {target.name!r} has a Compose `service` and no `command`, so it cannot run as a process.",
                next_step="Use `--runtime compose`, or give the target a `command`.",
            )
        with self._lock:
            self._server.check()
            spare, self._spare = self._spare, None
            repeats, self._last_target = target is self._last_target, target
            stage = spare if spare and repeats else self._new_stage(target)
            if spare and not repeats:
                spare.retire()
            # A target takes a while to start, and another core may be free meanwhile.
            if repeats and target:
                self._spare = stage.successor = self._new_stage(target)
            return stage

    def default_jobs(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(cores * _JOBS_PER_CORE, _MOST_JOBS)

    def close(self) -> None:
        self._preloaders.close()
        self._server.close()
        with self._lock:
            if self._spare:
                self._spare.close()
        self._background.close()

    def _new_stage(self, target: Launch | None) -> ProcessStage:
        folder = self._server.root / f"case-{next(self._numbers)}"
        return ProcessStage(self._server, self._preloaders, self._background, self._toxiproxy, folder, target)
