"""Work on stages that no case has to wait for: starting the next one, and removing the last."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait


class BackgroundTasks:
    def __init__(self, workers: int) -> None:
        self._pool = ThreadPoolExecutor(workers, "background")
        self._lock = threading.Lock()
        self._closed = False
        # Those that are still running, or have failed.
        self._removals: list[Future[None]] = []

    def submit(self, work: Callable[[], None]) -> Future[None]:
        with self._lock:
            if not self._closed:
                return self._pool.submit(work)
        work()
        done: Future[None] = Future()
        done.set_result(None)
        return done

    def remove(self, work: Callable[[], None]) -> None:
        removal = self.submit(work)
        with self._lock:
            self._removals = [*(each for each in self._removals if not each.done() or each.exception()), removal]

    def await_removals(self) -> None:
        wait(self._removals)

    def close(self) -> None:
        """Waits for all work, and raises the error of a removal that failed. Later work runs in its caller's thread."""
        with self._lock:
            self._closed = True
            removals, self._removals = self._removals, []
        self._pool.shutdown()
        for removal in removals:
            removal.result()
