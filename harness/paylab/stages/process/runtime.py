"""Makes stages out of local processes."""

import itertools
import os
import sys

from paylab.config.launch import Launch
from paylab.errors import InputError, LabError
from paylab.stages.base import Runtime, Stage
from paylab.stages.process.client import ForkServer, scratch_folder
from paylab.stages.process.isolation import OpenNetworkWarning
from paylab.stages.process.preloading import Preloaders
from paylab.stages.process.stage import ProcessStage
from paylab.stages.toxiproxy_binary import find_toxiproxy

# A case spends about half of its time waiting.
_JOBS_PER_CORE = 2
_MOST_JOBS = 16


def usual_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores * _JOBS_PER_CORE, _MOST_JOBS)


class ProcessRuntime(Runtime):
    name = "process"
    has_spare_stage = True

    def __init__(self) -> None:
        self._toxiproxy = find_toxiproxy()
        self._numbers = itertools.count(1)
        try:
            # -P keeps the user's own modules, in the working folder, from shadowing ours.
            argv = [sys.executable, "-P", "-u", "-m", f"{__package__}.server"]
            self._server = ForkServer(argv, scratch_folder(), os.environ)
        except OSError as error:
            raise LabError(f"The lab's fork server could not be started: {error}") from error
        self._preloaders = Preloaders(self._server)
        self._warning = OpenNetworkWarning()

    def stage(self, target: Launch | None) -> Stage:
        if target and not target.command:
            raise InputError(
                f"Target {target.name!r} has a Compose `service` and no `command`, so it cannot run as a process.",
                next_step="Use `--runtime compose`, or give the target a `command`.",
            )
        for name in target.sidecars if target and isinstance(target.sidecars, list) else []:
            if target and target.given_at_start & {f"{name}_host", f"{name}_port"}:
                raise InputError(
                    f"Target {target.name!r} needs the sidecar `{name}`, and has no command that starts it.",
                    next_step=f'Use `--runtime compose`, or write sidecars: {{{name}: [PROGRAM, --port, "{{port}}"]}}',
                )
        self._server.check()
        folder = self._server.root / f"case-{next(self._numbers)}"
        return ProcessStage(self._server, self._preloaders, self._warning, self._toxiproxy, folder, target)

    def default_jobs(self) -> int:
        return usual_jobs()

    def close(self) -> None:
        self._preloaders.close()
        self._server.close()
