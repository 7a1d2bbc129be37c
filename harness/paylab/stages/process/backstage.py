"""Work on stages that no case has to stand and wait for: starting the next one, and removing the last."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait


class Backstage:
    def __init__(self, workers: int) -> None:
        self._pool = ThreadPoolExecutor(workers, "backstage")
        self._lock = threading.Lock()
        self._closed = False
        self._removals: list[Future[None]] = []

    def do(self, work: Callable[[], None]) -> Future[None]:
        with self._lock:
            if not self._closed:
                return self._pool.submit(work)
        work()
        done: Future[None] = Future()
        done.set_result(None)
        return done

    def remove(self, close: Callable[[], None]) -> None:
        removal = self.do(close)
        with self._lock:
            self._removals = [*(each for each in self._removals if not each.done()), removal]

    def await_removals(self) -> None:
        wait(self._removals)

    def close(self) -> None:
        """Returns once all work is done. Any that comes later is done by whoever brings it."""
        with self._lock:
            self._closed = True
        self._pool.shutdown()
