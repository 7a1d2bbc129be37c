"""A target that stays running from one case to the next, with its provider and its proxy.

Each later case finds the provider's records and the target's rows as they were when the target had started. Its
memory cannot be restored, so it is told of its orders and keys under names that it has not heard before, in those rows
too. What it remembers of an order could otherwise hide a flaw.
"""

import re
import threading
import time
from collections.abc import Collection

from paylab.clients.storage import Storage
from paylab.config.target import Target
from paylab.errors import NotApplicable
from paylab.play.host import Host
from paylab.play.lab import Lab
from paylab.play.setup import Snapshot
from paylab.stages.base import instance_name
from paylab.trace import events as ev
from paylab.trace.order_events import OrderOpened
from paylab.trace.writer import Recorder

# The proxy's log, its lanes and the target's output all grow with each case.
_MOST_CASES = 100
# Any other key is odd on purpose, so it stays as its scenario has it.
_USUAL_NAME = re.compile(r"[a-z]{1,10}-\d{1,4}")
# PostgreSQL reads this pattern too.
_NAMES_IN_ROWS = r"(?<![\w-])(?:order|caller)-\d{1,4}(?![\w-])"


class WarmHost(Host):
    """Its first case is as fresh as any."""

    def __init__(self, lab: Lab, target: Target, snapshot: Snapshot) -> None:
        super().__init__(lab, target, snapshot)
        # Why no case can follow the first, if none can.
        self.obstacle: str | None = None
        self._earlier_cases = 0
        self._provider: object = None
        self._saved: list[Storage] = []
        self._odd_keys: set[str] = set()
        self._order_ids: set[str | int] = set()
        # Whether the target gave an order of the last case the id of an earlier one.
        self.has_reused_an_id = False
        self._earlier_logs: dict[str, str] = {}
        self._began_ns = 0
        self._is_in_case = True
        self._witnessing = threading.Lock()

    @property
    def is_warm(self) -> bool:
        return self._earlier_cases > 0

    @property
    def can_go_on(self) -> bool:
        """A provider that was restarted has lost its checkpoint."""
        is_saved = self._provider is not None and self._provider == self.lab.parts.get("provider")
        return is_saved and not self.obstacle and 1 in self.running and self._earlier_cases < _MOST_CASES

    def restore(self, instances: Collection[int], *, keeps_rows: bool) -> None:
        """Between two cases. `instances` are those that the next one needs. Raises NotApplicable."""
        for instance in self.running.keys() - {1, *instances}:
            self.lab.stage.kill(instance_name(instance))
            del self.running[instance], self.lab.parts[instance_name(instance)]
        self._close_drivers(self.drivers.keys() - self.running.values())
        self._earlier_cases += 1
        for storage in [] if keeps_rows else self._saved:
            storage.restore_rows(_NAMES_IN_ROWS, self._suffix)
        self.workers.forget_exits()
        self.lab.stage.end_case()
        self._earlier_logs, self._began_ns = super().logs(), time.monotonic_ns()

    def take_case(self, recorder: Recorder) -> None:
        self.lab.recorder, self._is_in_case = recorder, True

    def open(self, clock_behind_s: int = 0) -> None:
        if not self.is_warm:
            super().open(clock_behind_s)
            return
        self.lab.restore(clock_behind_s)
        self.lab.begin_case()
        if self.target.sends_mail or self.target.stubbed:
            since = self.lab.proxy.call("GET", "/effects", after=self.lab.earlier_effects)["effects"]
            self.lab.earlier_effects += len(since)

    def begin_case(self) -> None:
        if self.is_warm:
            return
        try:
            if self.target.port and not self.lab.stage.isolated:
                raise NotApplicable("it has a fixed `port`, and no network of its own")
            self.lab.ask_provider("PUT", "/checkpoint", {})
            if self.lab.ledger().payments:
                raise NotApplicable("it makes a payment as it starts")
            self._saved = self.databases()
            for storage in self._saved:
                storage.save_rows()
            self._provider = self.lab.parts["provider"]
        except NotApplicable as reason:
            self.obstacle = str(reason)

    def end_case(self) -> None:
        with self._witnessing:
            self._is_in_case = False
        ids = {each.stored_as for each in self.lab.recorder.of(OrderOpened)}
        self.has_reused_an_id = not ids.isdisjoint(self._order_ids)
        self._order_ids |= ids

    def claim_keys(self, keys: Collection[str]) -> bool:
        """For a case that is about to be played. False if one of them cannot be renamed, and has been used here."""
        odd = {key for key in keys if not _USUAL_NAME.fullmatch(key)}
        is_free = odd.isdisjoint(self._odd_keys)
        self._odd_keys |= odd if is_free else set()
        return is_free

    def witness(self, event: ev.Event) -> None:
        with self._witnessing:
            if self._is_in_case:
                super().witness(event)

    def renamed(self, name: str) -> str:
        return f"{name}{self._suffix}" if self.is_warm and _USUAL_NAME.fullmatch(name) else name

    @property
    def _suffix(self) -> str:
        return f"-w{self._earlier_cases}"

    def logs(self) -> dict[str, str]:
        return {name: text.removeprefix(self._earlier_logs.get(name, "")) for name, text in super().logs().items()}

    def unreached_hosts(self) -> list[tuple[str, int]]:
        return [(name, clock_ns) for name, clock_ns in super().unreached_hosts() if clock_ns >= self._began_ns]

    def close(self) -> None:
        self._close_drivers(list(self.drivers))
        super().close()
