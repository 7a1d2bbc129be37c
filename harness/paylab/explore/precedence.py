"""Holds later schedules back while a new cause is being confirmed and shrunk, so that those plays get the machine."""

import threading
from collections.abc import Collection, Hashable


class Precedence:
    """Safe to use from several threads. Schedules are known by their numbers, in whose order the results are taken."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._causes: set[Hashable] = set()
        self._first_to_show: set[int] = set()
        self._is_closed = False

    def notice(self, number: int, causes: Collection[Hashable]) -> None:
        """Each cause holds the others back once, so a target with many failures is searched as quickly as any."""
        with self._changed:
            if not self._causes.issuperset(causes):
                self._causes.update(causes)
                self._first_to_show.add(number)

    def end(self, number: int) -> None:
        """Once its result has been taken."""
        with self._changed:
            self._first_to_show.discard(number)
            self._changed.notify_all()

    def await_turn(self, number: int) -> bool:
        """False if the search has ended. An earlier schedule never waits, since its result must be taken first."""
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or all(each > number for each in self._first_to_show))
            return not self._is_closed

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
