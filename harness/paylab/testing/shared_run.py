"""The one run that a config's tests share within a pytest process: its runtime, its baselines and its evidence."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from paylab.checks.findings import Finding
from paylab.checks.summary import Summary
from paylab.config.file import Config
from paylab.errors import LabError
from paylab.runner.cases import Played
from paylab.runner.describe import describe
from paylab.runner.plan import Plan
from paylab.runner.run import RunOptions, playing
from paylab.runner.schedule import is_usable, rehearsed, unlocked
from paylab.runner.selection import Group, Selection
from paylab.runner.session import signals_interrupt
from paylab.trace.events import RunStarted


@dataclass(frozen=True)
class Result:
    folder: Path
    # Several, for a scenario that faults each of the baseline's requests in turn, or each statement.
    findings: list[Finding]
    # The reason why there are none.
    failed_baseline: Finding | None = None


class SharedRun:
    def __init__(self, config: Config, selection: Selection, options: RunOptions) -> None:
        self.has_begun = False
        self._config, self._selection, self._options = config, selection, options
        self._stack = ExitStack()
        self._wanted: set[int] = set()
        self._baselines: dict[int, Played] = {}
        self._broken_by: BaseException | None = None
        # Only to compare findings with those that are known, or planted in a reference target.
        self._summary = Summary()

    def begin(self, wanted: list[Plan]) -> None:
        """`wanted` is what pytest has left of the selection. The pack lists the rest as not covered."""
        self.has_begun = True
        self._wanted = {id(plan) for plan in wanted}
        groups = [
            Group(group.baseline and self._as_wanted(group.baseline), [p for p in group.plans if id(p) in self._wanted])
            for group in self._selection.groups
        ]
        targets = list({plan.target.name: plan.target for plan in wanted}.values())
        chosen = {(plan.target.name, plan.scenario.name) for plan in wanted}
        selection = replace(self._selection, targets=targets, groups=groups, chosen=chosen)
        with self._ending_the_run_on_error():
            run = playing(self._config, selection, self._options, quiet=True)
            self._evidence, self._session = self._stack.enter_context(run)
            self._summary.add_event(RunStarted(utc=datetime.now(UTC).isoformat()))
            for target in targets:
                self._summary.add_event(describe(target))

    def play(self, plan: Plan) -> Result:
        if self._broken_by:
            raise LabError(f"The lab broke before this case, so it was not run.\n{self._broken_by}")
        group = next(each for each in self._selection.groups if any(plan is p for p in (each.baseline, *each.plans)))
        with self._ending_the_run_on_error():
            if group.baseline is None:
                return self._result([self._session.runner.run(plan)])
            if id(group) not in self._baselines:
                self._baselines[id(group)] = self._session.runner.run(self._as_wanted(group.baseline))
            baseline = self._baselines[id(group)]
            if plan is group.baseline:
                return self._result([baseline])
            if not is_usable(baseline):
                return Result(self._evidence.folder, [], baseline.finding)
            return self._result([each for own in unlocked([plan], baseline) for each in self._with_its_cases(own)])

    def finish(self) -> None:
        with signals_interrupt():
            self._stack.close()

    def _with_its_cases(self, plan: Plan) -> list[Played]:
        played = self._session.runner.run(plan)
        return [self._session.runner.run(each) for each in rehearsed(played)] or [played]

    def _as_wanted(self, baseline: Plan) -> Plan:
        return replace(baseline, probe=id(baseline) not in self._wanted)

    def _result(self, played: list[Played]) -> Result:
        return Result(self._evidence.folder, [self._summary.add_case(each.case) or each.finding for each in played])

    @contextmanager
    def _ending_the_run_on_error(self) -> Iterator[None]:
        """The pack must then say that the run is incomplete, as it does for the command."""
        # The run stays open between its tests. This gives the signals back, for the user's tests that come then.
        with signals_interrupt():
            try:
                yield
            except BaseException as error:
                self._broken_by = error
                with self._stack:
                    raise
