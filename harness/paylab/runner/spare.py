"""Starts the next case's provider and proxy while this case's target is starting, which keeps only one core busy."""

import threading
from contextlib import suppress

from paylab.config.target import Target
from paylab.errors import PaylabError
from paylab.play.lab import Lab
from paylab.stages.base import Runtime
from paylab.trace.writer import Recorder


class SpareLab:
    """Safe to use from several threads. It holds one lab at most, on which no command of the user's has run."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # Held while the lab starts, so that a case waits for this one and does not start another.
        self._lock = threading.Lock()
        self._lab: Lab | None = None
        self._target: Target | None = None
        self._cases_in_a_row = 0

    def take(self, target: Target, recorder: Recorder) -> Lab:
        """The spare one if it is this target's, or else one that has not been started."""
        with self._lock:
            if target is not self._target:
                self._discard()
                self._target, self._cases_in_a_row = target, 0
            self._cases_in_a_row += 1
            lab, self._lab = self._lab or Lab(self._runtime.stage(target), recorder), None
        lab.recorder = recorder
        return lab

    def refill(self, target: Target, recorder: Recorder) -> None:
        """In the background. Only a second case is a sign that more will follow, and a sidecar is the user's own."""
        if self._runtime.has_spare_stage and self._cases_in_a_row > 1 and not target.sidecars:
            threading.Thread(target=self._start, args=(target, recorder), name="spare").start()

    def close(self) -> None:
        with self._lock:
            self._target = None
            self._discard()

    def _start(self, target: Target, recorder: Recorder) -> None:
        # The next case starts its own lab then, and reports the error if it comes again.
        with self._lock, suppress(PaylabError):
            if self._lab or target is not self._target:
                return
            self._lab = Lab(self._runtime.stage(target), recorder)
            try:
                self._lab.start_for(target)
            except BaseException:
                self._discard()
                raise

    def _discard(self) -> None:
        lab, self._lab = self._lab, None
        if lab:
            lab.close()
            lab.stage.close()
