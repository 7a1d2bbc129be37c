"""Watches the rivals of a held statement, and lets it go once they can get no further."""

import time

from paylab.play.database_hop import DatabaseHop
from paylab.play.faults import Armed, Faults
from paylab.trace import events as ev
from paylab.trace.database_events import RivalEnd, RivalsRan, Statement


class Race:
    def __init__(self, faults: Faults, hold: Armed, database: DatabaseHop, patience_s: float, longest_s: float) -> None:
        """Rivals may show no sign of life for `patience_s`, and each of their steps may take `longest_s`."""
        self._faults, self._hold, self._database = faults, hold, database
        self._patience_s, self._longest_s = patience_s, longest_s
        self._recorder = faults.lab.recorder
        self._seen = len(self._recorder.events)
        # A rival that polls for a lock sends the same statement again and again, so only a new one is a sign.
        self._signs: set[object] = set()
        self.begin_step()

    @property
    def is_on(self) -> bool:
        return self._hold.holds

    def begin_step(self) -> None:
        self._step_began = self._last_sign = time.monotonic()

    def watch(self) -> None:
        """After a sync."""
        if not self.is_on:
            return
        running, held = self._database.running(), self._faults.taken(self._hold)
        holders = [each.pid for each in running if each.request in held and each.pid]
        rivals = {each.pid for each in running if each.request not in held}
        if rivals and rivals.intersection(self._database.waiting_for(holders)):
            self.end("blocked")
            return
        news, self._seen = self._recorder.events[self._seen :], len(self._recorder.events)
        signs: set[object] = {each.key for each in news if isinstance(each, Statement) and not each.is_background}
        signs |= {each.line for each in news if isinstance(each, ev.TapPassed | ev.TapAnswered)}
        now = time.monotonic()
        if not signs <= self._signs:
            self._signs, self._last_sign = self._signs | signs, now
        if now > min(self._last_sign + self._patience_s, self._step_began + self._longest_s):
            self.end("waited")

    def end(self, how: RivalEnd) -> None:
        if self.is_on:
            self._recorder.record(RivalsRan(fault=self._hold.id, how=how, patience_s=round(self._patience_s, 1)))
            self._faults.release(self._hold)
