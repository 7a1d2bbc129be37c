"""The stages that a run keeps running, and which cases may be played on them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from paylab.config.scenario import Scenario
from paylab.errors import NotApplicable, PaylabError
from paylab.play.warm_host import WarmHost
from paylab.runner.hosts import Hosts
from paylab.runner.plan import Plan
from paylab.trace import events as ev
from paylab.trace.writer import TraceWriter


class WarmStages:
    """Safe to use from several threads. A stage serves one case at a time."""

    def __init__(self, hosts: Hosts, writer: TraceWriter, most_idle: int) -> None:
        self._hosts, self._writer, self._most_idle = hosts, writer, most_idle
        self._idle: list[WarmHost] = []
        self._never: set[str] = set()
        # The targets that number their orders by the rows that they have, so that those must stay.
        self._keeping_rows: set[str] = set()
        self._lock = threading.Lock()

    def is_for(self, plan: Plan) -> bool:
        """Whether the stage of this case may serve others afterwards."""
        if plan.target.agent:
            self.give_up(plan.target.name, "it is an agent")
        return plan.target.name not in self._never

    def take(self, plan: Plan) -> WarmHost | None:
        """One that is ready for the case, if the case may be played warm."""
        # Other cases build on what these show.
        is_relied_on = plan.is_baseline or plan.scenario.is_rehearsal
        if is_relied_on or plan.is_fresh or _compares_processes(plan.scenario) or not self.is_for(plan):
            return None
        instances = plan.scenario.instances
        with self._lock:
            own = [each for each in self._idle if each.target is plan.target]
            own.sort(key=lambda each: len(each.running.keys() ^ instances))
            if host := next((each for each in own if each.claim_keys(plan.scenario.caller_keys)), None):
                self._idle.remove(host)
        if host and not self._restore(host, plan):
            self._hosts.retire(host)
            return None
        return host

    def try_out(self, host: WarmHost, baseline: Plan, holds: Callable[[Plan], bool]) -> None:
        """Play a baseline again at once on its stage. If it does not hold there, that is the host's `obstacle`."""
        for number in (1, 2):
            trial = replace(baseline, trial=True, label=f"{baseline.label}.trial-{number}")
            if not (host.can_go_on and self._restore(host, trial)) or holds(trial):
                return
            if not host.has_reused_an_id:
                host.obstacle = f"its {baseline.name} did not hold a second time on one process"
            # A query that is not about one order would count the rows of earlier cases.
            elif number == 1 and not baseline.target.shared_fields:
                self._keeping_rows.add(baseline.target.name)
            else:
                host.obstacle = "it gives a new order the id of an earlier one"

    def _restore(self, host: WarmHost, plan: Plan) -> bool:
        """If it raises, the stage has been closed."""
        try:
            host.restore(plan.scenario.instances, keeps_rows=plan.target.name in self._keeping_rows)
        except NotApplicable as reason:
            host.obstacle = str(reason)
        except BaseException:
            self._hosts.retire(host)
            raise
        return not host.obstacle

    def put(self, host: WarmHost) -> None:
        with self._lock:
            self._idle.append(host)
            spent = self._idle.pop(0) if len(self._idle) > self._most_idle else None
        if spent:
            self._hosts.retire(spent)

    def give_up(self, target: str, reason: str) -> None:
        with self._lock:
            if target not in self._never:
                self._never.add(target)
                self._writer.write(ev.NeverWarm(target=target, reason=reason))

    def close(self) -> None:
        while self._idle:
            with suppress(PaylabError):
                self._hosts.retire(self._idle.pop())


def _compares_processes(scenario: Scenario) -> bool:
    """Two new processes that count from 1 give two purchases the same key. An old process and a new one do not."""
    purchases = max(scenario.order_count, len({ask.intent_name for ask in scenario.asks_made}))
    return purchases > 1 and (scenario.restarts > 0 or len(scenario.instances) > 1)
