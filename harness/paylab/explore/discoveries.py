"""Groups failures by cause. The first of each cause is shrunk, confirmed on fresh state and saved."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import yaml

from paylab.checks.findings import Finding
from paylab.config.scenario import Scenario
from paylab.errors import LabError
from paylab.explore.schedule import Schedule
from paylab.explore.tally import Tally
from paylab.runner.cases import Played
from paylab.runner.plan import Plan

FOUND = "found"
# Every schedule that did not hold, as it was played.
PLAYED = "ran/schedules"
# The confirming runs stand first in reports.
CONFIRMED_ORDER = 0
_NO_WRAPPING = -1

Cause = tuple[str, str]


@dataclass
class Discovery:
    finding: Finding
    invariant: str
    message: str
    faults: int
    path: Path
    confirmed: bool
    schedules: int = 1


class Discoveries:
    def __init__(self, folder: Path, play: Callable[[Plan], Played], announce: Callable[[Discovery], None]) -> None:
        self.by_cause: dict[tuple[str, str | None, Cause], Discovery] = {}
        self._folder, self._play, self._announce = folder, play, announce
        self._plays = itertools.count(1)

    def add(self, tally: Tally, schedule: Schedule, finding: Finding) -> None:
        """For a schedule that did not hold."""
        _save(self._folder / PLAYED, schedule)
        for cause in causes_of(finding):
            key = (tally.baseline.target.name, tally.baseline.operation, cause)
            if known := self.by_cause.get(key):
                known.schedules += 1
                continue
            self.by_cause[key] = self._discover(tally, schedule, cause, finding)
            self._announce(self.by_cause[key])

    def _discover(
        self, tally: Tally, schedule: Schedule, cause: Cause, first: Finding, *, is_fresh: bool = False
    ) -> Discovery:
        smallest, is_from_warm = schedule, False
        while smaller := self._smaller_failure(tally, smallest, cause, is_fresh):
            smallest, is_from_warm = smaller
        order, label = (CONFIRMED_ORDER, len(self.by_cause)), f".confirmation-{next(self._plays)}"
        again = self._play(tally.plan(smallest, order, label=label, is_fresh=True)).finding
        confirmed = cause in causes_of(again)
        # What the target remembered of other cases may have misled the shrinking.
        if is_from_warm and not confirmed:
            return self._discover(tally, schedule, cause, first, is_fresh=True)
        shown = again if confirmed else first
        message = next(each.message for each in shown.violations if (each.invariant, each.cause) == cause)
        path = _save(self._folder / FOUND, smallest)
        return Discovery(shown, cause[0], message, len(smallest.faults), path, confirmed)

    def _smaller_failure(
        self, tally: Tally, schedule: Schedule, cause: Cause, is_fresh: bool
    ) -> tuple[Schedule, bool] | None:
        """With whether it was played warm."""
        for smaller in (each for each in schedule.smaller() if not tally.has_held(each)):
            label = f".trial-{next(self._plays)}"
            played = self._play(tally.plan(smaller, (), trial=True, is_fresh=is_fresh, label=label))
            if cause in causes_of(played.finding):
                return smaller, played.case.started.warm
        return None


def one_line(scenario: Scenario) -> str:
    """As its file would have it, less the words that only describe it."""
    document = {key: value for key, value in scenario.definition.items() if key != "asks"}
    document["steps"] = [next(iter(step)) if [*step.values()] == [{}] else step for step in document["steps"]]
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, default_flow_style=True, width=_NO_WRAPPING).strip()


def causes_of(finding: Finding) -> list[Cause]:
    return list(dict.fromkeys((each.invariant, each.cause) for each in finding.violations))


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _save(folder: Path, schedule: Schedule) -> Path:
    document = schedule.document()
    path = folder / f"{document['name']}.yaml"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=110)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise LabError(f"A scenario could not be saved as {path}: {error}") from error
    return path
