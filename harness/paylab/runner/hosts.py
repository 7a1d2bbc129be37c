"""Gives a case a stage of its own, and afterwards closes that or keeps it running for inspection."""

import threading
from functools import partial
from typing import TypeVar

from paylab.play.host import Host
from paylab.play.setup import Snapshots
from paylab.runner.plan import Plan
from paylab.runner.spare import SpareLab
from paylab.stages.base import Runtime, Stage
from paylab.trace.writer import Recorder

H = TypeVar("H", bound=Host)


class Hosts:
    """Safe to use from several threads."""

    def __init__(self, runtime: Runtime, *, keep: bool = False) -> None:
        self.keep, self._keeps_last = keep, keep or runtime.keeps_last_case
        self._snapshots, self._spare = Snapshots(keep=keep), SpareLab(runtime)
        self._kept: tuple[tuple[int, ...], Stage] | None = None
        self._lock = threading.Lock()

    def new(self, kind: type[H], plan: Plan, recorder: Recorder) -> H:
        if self.keep and self._kept:
            # It may hold a fixed port that this case needs.
            self._kept[1].close()
            self._kept = None
        host = kind(self._spare.take(plan.target, recorder), plan.target, self._snapshots.of(plan.target))
        host.while_starting = partial(self._spare.refill, plan.target, recorder)
        return host

    def retire(self, host: Host, plan: Plan | None = None) -> None:
        """`plan` is of the case that has just ended on it. Without one, it is never kept."""
        spent: Stage | None = host.lab.stage
        try:
            host.close()
            with self._lock:
                if plan and self._keeps_last and (self._kept is None or plan.order >= self._kept[0]):
                    spent, self._kept = self._kept and self._kept[1], (plan.order, host.lab.stage)
        finally:
            if spent:
                spent.close()

    def keep_last_running(self) -> Stage | None:
        if self._kept:
            self._kept[1].close(keep=True)
        return self._kept[1] if self._kept else None

    def close(self) -> None:
        self._spare.close()
        self._snapshots.close()
