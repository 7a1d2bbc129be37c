"""Makes stages out of local processes."""

import itertools
import os
from collections.abc import Sequence

from paylab.errors import InputError, LabError
from paylab.inputs.targets import BaseTarget
from paylab.stages.base import Runtime, Stage
from paylab.stages.process.client import ForkServer
from paylab.stages.process.stage import ProcessStage
from paylab.stages.toxiproxy_binary import find_toxiproxy

_SERVICES = ("paylab_provider", "paylab_proxy")
# A case spends about half of its time waiting.
_JOBS_PER_CORE = 2
_MOST_JOBS = 16


class ProcessRuntime(Runtime):
    name = "process"

    def __init__(self, preload: Sequence[str] = ()) -> None:
        """`preload` names the packages of builtin targets. The fork server imports them while the caller goes on."""
        self._toxiproxy = find_toxiproxy()
        self._numbers = itertools.count(1)
        try:
            self._server = ForkServer([*_SERVICES, *preload])
        except OSError as error:
            raise LabError(f"The lab's fork server could not be started: {error}") from error

    def stage(self, target: BaseTarget | None) -> Stage:
        if target and not (target.builtin or target.command):
            raise InputError(
                f"Target {target.name!r} has a Compose `service` and no `command`, so it cannot run as a process.",
                next_step="Use `--runtime compose`, or give the target a `command`.",
            )
        self._server.check()
        return ProcessStage(self._server, self._toxiproxy, self._server.root / f"case-{next(self._numbers)}", target)

    def default_jobs(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(cores * _JOBS_PER_CORE, _MOST_JOBS)

    def close(self) -> None:
        self._server.close()
