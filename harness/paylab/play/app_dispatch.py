"""Delivers events as a step says, under its faults, and then again as a provider does."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from paylab.checks.app import APP_HOP
from paylab.clients.storage import Unreadable
from paylab.config.app_scenario import AppFault, Delivery
from paylab.config.app_target import AppTarget
from paylab.config.scenario import RequestPattern
from paylab.errors import NotApplicable, TargetError
from paylab.play.app_courier import Courier
from paylab.play.app_orders import Orders, Parcel
from paylab.play.faults import Armed, Faults, RequestFilter
from paylab.play.host import Host
from paylab.play.waiting import polls
from paylab.trace import app_events as app
from paylab.trace import events as ev
from paylab.trace.timeline import MOST_REFUSALS

_POLL_S = 0.02
_WATCH_S = 0.25
# How long an app that may be waiting for the lab is waited for, in baseline deliveries. Nothing is judged on it.
_GRACE_DELIVERIES = 3
_LEAST_GRACE_S, _LONGEST_GRACE_S = 0.5, 6
# Long enough for simultaneous handlers to reach their first write, and short of any usual lock timeout.
_LEAST_STALL_S, _LONGEST_STALL_S = 0.05, 0.5
_RECOVERY_PAUSES = 20


@dataclass(frozen=True)
class Habits:
    """What the baseline showed of an app."""

    # The longest that it took over one delivery, and over one step with its settling.
    delivery_s: float = 0
    step_s: float = 0
    calls_back: int = 0
    checkout_pays: bool = False
    # The request of its checkout that makes or pays the payment.
    checkout_commit: RequestFilter | None = None


class Dispatch:
    def __init__(self, host: Host, target: AppTarget, orders: Orders, habits: Habits) -> None:
        self._host, self._lab, self._recorder = host, host.lab, host.lab.recorder
        self._target, self._orders, self._habits = target, orders, habits
        self.courier = Courier(host, target)
        self.faults = Faults(host.lab)
        self._holds: list[Armed] = []
        self._grace_s = min(max(_LEAST_GRACE_S, _GRACE_DELIVERIES * habits.step_s), _LONGEST_GRACE_S)
        self._excused_until = 0.0
        # The app is killed once it acknowledges one of these, which may be several steps after it first refused it.
        self._fatal: set[Parcel] = set()

    @property
    def withheld(self) -> list[Parcel]:
        return [parcel for parcel in self._orders.parcels if not parcel.sent]

    @property
    def refused(self) -> list[Parcel]:
        sent = (parcel for parcel in self._orders.parcels if parcel.sent)
        return [parcel for parcel in sent if not parcel.acknowledged and parcel.refusals < MOST_REFUSALS]

    def deliver(self, parcels: list[Parcel], how: Delivery, failing_tables: list[str], stall: bool) -> None:
        parcels = [parcel for parcel in (parcels[::-1] if how.reverse else parcels) for _ in range(how.copies)]
        self.courier.ensure_ready()
        with self.under(how.faults, len(parcels)), self._failing_writes(failing_tables):
            if how.together:
                self._send_together(parcels, how.signing, stall)
            for parcel in [] if how.together else parcels:
                if how.kill_on_ack:
                    self._fatal.add(parcel)
                self.send(parcel, how.signing)
        for parcel in set() if how.faults or failing_tables or self.withheld else set(parcels):
            parcel.refusals += not parcel.acknowledged
        self.retry(how.signing)

    def send(self, parcel: Parcel, signing: app.Signing) -> None:
        self.courier.ensure_ready()
        self.attend([self.courier.send([parcel], signing)])
        self._kill_if_acknowledged()

    def retry(self, signing: app.Signing = "valid") -> None:
        """An app may refuse an event until an earlier one has come, so refusals count only once none is withheld."""
        while refused := self.refused:
            self.settle(self._grace_s)
            self.courier.faulted = excused = time.monotonic() < self._excused_until
            for parcel in refused:
                self.send(parcel, signing)
            self.courier.faulted = False
            if any(parcel.acknowledged for parcel in refused):
                continue
            if self.withheld:
                return
            if excused:
                time.sleep((self._target.recovers_within or 0) / _RECOVERY_PAUSES)
            for parcel in [] if excused else refused:
                parcel.refusals += 1

    def restart(self) -> None:
        self._kill()
        if not self._holds:
            self._lab.drain()
        self.courier.ensure_ready()

    def settle(self, patience_s: float | None = None) -> bool:
        """While an event is owed the app may be waiting for it, so by default it is then given only a moment."""
        if not self._target.settled:
            return True
        if patience_s is None:
            patience_s = self._grace_s if self.withheld or self.refused else self._target.timeout
        for _ in polls(patience_s):
            self.courier.ensure_ready()
            self._host.check_output()
            if self._holds:
                self._lab.sync()
                self.attend([])
            # An app may make its tables only when its first event comes.
            with suppress(*([Unreadable] if self.withheld else [])):
                if self._host.is_settled():
                    return True
        return False

    @contextmanager
    def under(self, faults: Sequence[AppFault], deliveries: int = 1) -> Iterator[None]:
        """The faults last for the block, and for the background work that it leaves."""
        armed = [self._arm(fault, deliveries) for fault in faults]
        self._holds = [each for each in armed if isinstance(each.fault, AppFault) and each.fault.while_held]
        self.courier.faulted = bool(armed)
        yield
        if armed:
            self.settle()
        self._holds, self.courier.faulted = [], False
        for each in armed:
            self.faults.disarm(each)
            self.faults.release(each)

    def attend(self, futures: list[Future[Any]]) -> None:
        """Wait for requests to the app, and take each hold's steps as it is reached."""
        deadline = time.monotonic() + self._target.timeout + _LONGEST_GRACE_S
        while True:
            if reached := next((each for each in self._holds if self.faults.is_holding(each)), None):
                self._holds.remove(reached)
                futures = futures + self._take_held_steps(reached)
                self.faults.release(reached)
            if not wait(futures, 0 if self._holds else _WATCH_S).not_done:
                break
            self._host.check_output()
            self._lab.sync(_POLL_S if self._holds else 0)
            if time.monotonic() > deadline:
                raise TargetError(f"the app did not finish its reply within {self._target.timeout:g} s (`timeout`)")
        for future in futures:
            future.result()

    def _kill_if_acknowledged(self) -> None:
        if due := {parcel for parcel in self._fatal if parcel.acknowledged}:
            self._fatal -= due
            self.restart()

    def _kill(self) -> None:
        if self._host.running:
            self._host.kill()
        self._excused_until = time.monotonic() + (self._target.recovers_within or 0)

    def _take_held_steps(self, hold: Armed) -> list[Future[Any]]:
        assert isinstance(hold.fault, AppFault)
        futures = []
        for verb in hold.fault.while_held:
            if verb == "kill":
                self._kill()
                continue
            self._orders.collect()
            if not self.withheld:
                raise NotApplicable("the held request had caused no event to deliver")
            self.courier.ensure_ready()
            futures.append(self.courier.send(self.withheld))
            # An app that serves one request at a time cannot answer until the hold ends.
            if not wait(futures, self._grace_s).not_done:
                self.settle(self._grace_s)
        return futures

    def _arm(self, fault: AppFault, deliveries: int) -> Armed:
        if fault.attempts == "call" and self._target.settled:
            # A queue's retries have no end that can be seen, so each event fails once.
            fault = fault.model_copy(update={"attempts": deliveries})
        aim = RequestFilter(nth=fault.request if isinstance(fault.request, int) else 1)
        if isinstance(fault.request, RequestPattern):
            aim = RequestFilter(method=fault.request.method, path=fault.request.path, nth=fault.request.nth)
        elif fault.request == "commit":
            aim = self._habits.checkout_commit or RequestFilter(method="POST")
        return self.faults.arm(fault, aim, list(fault.while_held) or None)

    @contextmanager
    def _failing_writes(self, tables: list[str]) -> Iterator[None]:
        if not tables:
            yield
            return
        assert self._host.storage is not None
        with self._host.storage.failing_writes(tables):
            self._recorder.record(app.WritesFailing(tables=tables))
            self.courier.faulted = True
            yield
            self.settle(self._grace_s)
            # A failed write may have ended a worker's thread, or left a transaction open that holds the tables.
            self._kill()
            self._lab.drain()
        self._recorder.record(app.WritesRestored())

    def _send_together(self, parcels: list[Parcel], signing: app.Signing, stall: bool) -> None:
        """While writes are stalled, every handler gets through its checks and none can act. That widens a race."""
        with ExitStack() as stack:
            if stall and self._host.storage:
                stack.enter_context(self._host.storage.stalling_writes())
            began_ms = self._recorder.events[-1].ms
            futures = self.courier.send_together(parcels, signing)
            for _ in polls(_LONGEST_STALL_S if stall else 0):
                self._lab.sync()
                if self._arrived_since(began_ms) >= len(parcels):
                    break
            if stall:
                wait(futures, min(max(_LEAST_STALL_S, 2 * self._habits.delivery_s), _LONGEST_STALL_S))
        self.attend(futures)
        self._kill_if_acknowledged()

    def _arrived_since(self, ms: float) -> int:
        sent = {seen.request for seen in self._recorder.of(ev.TapRequest) if seen.hop == APP_HOP and seen.ms > ms}
        return sum(passed.request in sent for passed in self._recorder.of(ev.TapPassed))
