"""The search itself: round by round, in an order that the seed fixes whatever the number of jobs."""

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace

from paylab.explore.behaviour import behaviours
from paylab.explore.discoveries import Discoveries, causes_of
from paylab.explore.frontier import Frontier, Round
from paylab.explore.precedence import Precedence
from paylab.explore.schedule import Schedule
from paylab.explore.space import Space
from paylab.explore.stories import stories
from paylab.explore.tally import Tally
from paylab.play.baseline import BaselineFacts
from paylab.reports.phrases import plural
from paylab.reports.searches import STOPPED_EARLY
from paylab.runner.cases import Played
from paylab.runner.plan import Plan
from paylab.runner.schedule import is_usable
from paylab.runner.session import Session

# Results are taken in order, so a slow case must not leave the other jobs idle.
_QUEUED_PER_JOB = 3


@dataclass(frozen=True)
class Bounds:
    depth: int = 2
    seed: int = 0
    budget_s: float | None = None
    most_schedules: int | None = None
    prunes: bool = True
    shard: tuple[int, int] | None = None


class Search:
    def __init__(
        self, session: Session, bounds: Bounds, discoveries: Discoveries, on_progress: Callable[[int, int, int], None]
    ) -> None:
        """`on_progress` gets the depth, and how many of its schedules are done and known."""
        self.tallies: list[Tally] = []
        self._session, self._bounds = session, bounds
        self._discoveries, self._on_progress = discoveries, on_progress
        self._deadline = time.monotonic() + (bounds.budget_s or math.inf)
        self._started = 0
        self._precedence = Precedence()

    def run(self, baselines: list[Plan]) -> None:
        for played in self._session.pool.map(self._session.runner.run, baselines):
            if is_usable(played):
                plan, facts = played.plan, BaselineFacts.of(played.case)
                for story in [()] if plan.operation else stories(plan.target, facts):
                    space = Space(plan.target, plan.operation, self._bounds.prunes, story, facts.database)
                    self.tallies.append(Tally(space, plan, facts))
        with closing(Frontier(self.tallies, self._bounds.seed)) as frontier, closing(self._precedence):
            for tally, schedule in self._first_level():
                frontier.add(tally, schedule, Round(schedule.placed[0].move.rare, 1))
            self._session.runner.on_warm_failure = self._notice
            while (round_ := frontier.next_round()) and self._may_start():
                self._play_round(frontier, round_)

    def coverage(self) -> Iterator[str]:
        part = f", shard {self._bounds.shard[0]} of {self._bounds.shard[1]}" if self._bounds.shard else ""
        for name in dict.fromkeys(tally.baseline.target.name for tally in self.tallies):
            own = [tally for tally in self.tallies if tally.baseline.target.name == name]
            yield f"{name}{part}: {_coverage(own, self._bounds.depth)}"

    def _first_level(self) -> Iterator[tuple[Tally, Schedule]]:
        """Every shard plays the schedule with no fault, and takes its share of the first faults with all below them."""
        roots = [tally.plan(tally.space.root, (1, 0, n), probe=True) for n, tally in enumerate(self.tallies)]
        index, count = self._bounds.shard or (1, 1)
        for tally, played in zip(
            self.tallies, list(self._session.pool.map(self._session.runner.run, roots)), strict=True
        ):
            root = tally.space.root
            self._take_verdict(tally, root, played)
            tally.behaviours.update(behaviours(played.case))
            if played.finding.verdict in ("held", "violated") or is_usable(played):
                first = tally.space.first(played.case)
                yield from ((tally, each) for each in first if tally.space.turn(each) % count == index - 1)

    def _play_round(self, frontier: Frontier, round_: Round) -> None:
        depth, most_running = round_.depth, self._session.jobs * _QUEUED_PER_JOB
        running: deque[tuple[Tally, Schedule, Future[Played | None]]] = deque()
        found: dict[Tally, set[Hashable]] = defaultdict(set)
        while True:
            while len(running) < most_running and self._may_start() and (taken := frontier.take(round_)):
                tally, schedule = taken
                self._started += 1
                plan = tally.plan(schedule, (1, depth, self._started))
                running.append((tally, schedule, self._session.pool.submit(self._play_in_time, plan)))
            if not running:
                break
            tally, schedule, future = running.popleft()
            if not (played := future.result()):
                continue
            tally.played[depth] += 1
            self._take_verdict(tally, schedule, played)
            self._precedence.end(played.plan.order[-1])
            for twin in tally.space.beside(schedule, played.case):
                frontier.add(tally, twin, round_, is_last=True)
            # Whatever is added to a schedule that fails would only be shrunk away again.
            if depth < self._bounds.depth and played.finding.verdict == "held":
                found[tally] |= (new := set(behaviours(played.case)) - tally.behaviours)
                for deeper in tally.space.deeper(schedule, played.case):
                    frontier.add(tally, deeper, Round(not (new and _is_promising(tally, deeper)), depth + 1))
            counts = [(each.played[depth], each.known[depth]) for each in self.tallies]
            self._on_progress(depth, *map(sum, zip(*counts, strict=True)))
        for tally, new in found.items():
            tally.behaviours |= new

    def _play_in_time(self, plan: Plan) -> Played | None:
        if not (self._precedence.await_turn(plan.order[-1]) and time.monotonic() < self._deadline):
            return None
        self._notice(played := self._session.runner.run(plan))
        return played

    def _notice(self, played: Played) -> None:
        if not (plan := played.plan).trial:
            causes = [(plan.target.name, plan.operation, cause) for cause in causes_of(played.finding)]
            self._precedence.notice(plan.order[-1], causes)

    def _may_start(self) -> bool:
        return time.monotonic() < self._deadline and self._started < (self._bounds.most_schedules or math.inf)

    def _take_verdict(self, tally: Tally, schedule: Schedule, played: Played) -> None:
        if played.finding.verdict == "held":
            tally.mark_held(schedule)
            return
        tally.unplayable += played.finding.verdict == "skipped"
        self._discoveries.add(tally, schedule, played.finding)


def as_probes(baselines: Iterable[Plan], target_index: int) -> list[Plan]:
    """A baseline is no schedule, so a search that gets no further has judged nothing."""
    return [
        replace(plan, probe=True, order=(target_index, -1, number), watches=plan.target.has_database_hop)
        for number, plan in enumerate(baselines)
    ]


def _is_promising(tally: Tally, schedule: Schedule) -> bool:
    """For one that adds a fault to a schedule in which the target did something new."""
    if tally.space.aims_at_recovery(schedule):
        return not any(each.move.rare for each in schedule.placed)
    return not schedule.operation and not schedule.rank


def _coverage(tallies: list[Tally], depth: int) -> str:
    known = sum((tally.known for tally in tallies), Counter[int]())
    played = sum((tally.played for tally in tallies), Counter[int]())
    unplayable = sum(tally.unplayable for tally in tallies)
    lapse = f" In {unplayable}, the target did not repeat the request that a fault was aimed at." if unplayable else ""
    if played == known:
        counts = ", ".join(f"{known[each]} with {plural(each, 'fault')}" for each in range(1, depth + 1))
        return f"covered all {plural(known.total(), 'schedule')} of depth {depth} ({counts}).{lapse}"
    first_gap = min(known - played)
    deepest = max([first_gap, *played])
    depths = range(1, deepest + 1)
    counts = ", ".join(f"{played[each]} of {known[each]} with {plural(each, 'fault')}" for each in depths)
    left = [plural(sum(known[each] - played[each] for each in depths), "schedule")]
    if first_gap < deepest:
        left.append("those that build on them")
    if deepest < depth:
        left.append(f"all with more than {plural(deepest, 'fault')}")
    if len(left) > 1:
        left[-1] = f"and {left[-1]}"
    return f"{STOPPED_EARLY} It covered {counts}. Not played: {', '.join(left)}.{lapse}"
