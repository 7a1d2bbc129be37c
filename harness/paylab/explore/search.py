"""The search itself: depth by depth, in an order that the seed fixes whatever the number of jobs."""

import hashlib
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace

from paylab.explore.base import Schedule
from paylab.explore.discoveries import Discoveries
from paylab.explore.ground import Ground
from paylab.explore.spaces import SPACES
from paylab.reports.phrases import plural
from paylab.runner.cases import Played
from paylab.runner.families import FAMILIES
from paylab.runner.plan import Plan
from paylab.runner.schedule import is_usable
from paylab.runner.session import Session

Item = tuple[Ground, Schedule]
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
        self.grounds: list[Ground] = []
        self._session, self._bounds = session, bounds
        self._discoveries, self._on_progress = discoveries, on_progress
        self._deadline = time.monotonic() + (bounds.budget_s or math.inf)
        self._started = 0

    def run(self, baselines: list[Plan]) -> None:
        for played in self._session.pool.map(self._session.runner.run, baselines):
            if is_usable(played):
                family = played.plan.target.family
                space = SPACES[family](played, self._bounds.prunes)
                self.grounds.append(Ground(space, played.plan, FAMILIES[family].learn(played.case)))
        level = list(self._first_level())
        for depth in range(1, self._bounds.depth + 1):
            level = self._play_level(depth, level)

    def coverage(self) -> Iterator[str]:
        part = f", shard {self._bounds.shard[0]} of {self._bounds.shard[1]}" if self._bounds.shard else ""
        for name in dict.fromkeys(ground.baseline.target.name for ground in self.grounds):
            own = [ground for ground in self.grounds if ground.baseline.target.name == name]
            yield f"{name}{part}: {_coverage(own, self._bounds.depth)}"

    def _first_level(self) -> Iterator[Item]:
        """Every shard plays the schedule with no fault, and takes its share of the first faults with all below them."""
        roots = [ground.plan(ground.space.root(), (1, 0, n), probe=True) for n, ground in enumerate(self.grounds)]
        index, count = self._bounds.shard or (1, 1)
        for ground, played in zip(
            self.grounds, list(self._session.pool.map(self._session.runner.run, roots)), strict=True
        ):
            root = ground.space.root()
            self._take_verdict(ground, root, played)
            if played.finding.verdict in ("held", "violated") or is_usable(played):
                first = ground.space.deeper(root, played.case)
                yield from _new(ground, (each for each in first if ground.space.turn(each) % count == index - 1))

    def _play_level(self, depth: int, level: list[Item]) -> list[Item]:
        waiting = deque(sorted(level, key=self._place))
        running: deque[tuple[Ground, Schedule, Future[Played | None]]] = deque()
        below: list[Item] = []
        done = 0
        while True:
            while waiting and self._may_start() and len(running) < self._session.jobs * _QUEUED_PER_JOB:
                ground, schedule = waiting.popleft()
                self._started += 1
                plan = ground.plan(schedule, (1, depth, self._started))
                running.append((ground, schedule, self._session.pool.submit(self._play_in_time, plan)))
            if not running:
                return below
            ground, schedule, future = running.popleft()
            if not (played := future.result()):
                continue
            done += 1
            ground.played[depth] += 1
            self._take_verdict(ground, schedule, played)
            waiting += _new(ground, ground.space.beside(schedule, played.case))
            # Whatever is added to a schedule that fails would only be shrunk away again.
            if depth < self._bounds.depth and played.finding.verdict == "held":
                below += _new(ground, ground.space.deeper(schedule, played.case))
            self._on_progress(depth, done, done + len(running) + len(waiting))

    def _play_in_time(self, plan: Plan) -> Played | None:
        return self._session.runner.run(plan) if time.monotonic() < self._deadline else None

    def _may_start(self) -> bool:
        return time.monotonic() < self._deadline and self._started < (self._bounds.most_schedules or math.inf)

    def _take_verdict(self, ground: Ground, schedule: Schedule, played: Played) -> None:
        if played.finding.verdict == "held":
            ground.mark_held(schedule)
            return
        ground.unplayable += played.finding.verdict == "skipped"
        self._discoveries.add(ground, schedule, played.finding)

    def _place(self, item: Item) -> tuple[int, bytes]:
        ground, schedule = item
        text = f"{self._bounds.seed} {ground.baseline.target.name} {schedule.document()['name']}"
        return schedule.rank, hashlib.sha256(text.encode()).digest()


def as_probes(baselines: Iterable[Plan], target_index: int) -> list[Plan]:
    """A baseline is no schedule, so a search that gets no further has judged nothing."""
    return [replace(plan, probe=True, order=(target_index, -1, number)) for number, plan in enumerate(baselines)]


def _new(ground: Ground, schedules: Iterable[Schedule]) -> list[Item]:
    return [(ground, schedule) for schedule in schedules if ground.admit(schedule)]


def _coverage(grounds: list[Ground], depth: int) -> str:
    known = sum((ground.known for ground in grounds), Counter[int]())
    played = sum((ground.played for ground in grounds), Counter[int]())
    unplayable = sum(ground.unplayable for ground in grounds)
    lapse = f" In {unplayable}, the target did not repeat the request that a fault was aimed at." if unplayable else ""
    if played == known:
        counts = ", ".join(f"{known[each]} with {plural(each, 'fault')}" for each in range(1, depth + 1))
        return f"covered all {plural(known.total(), 'schedule')} of depth {depth} ({counts}).{lapse}"
    stopped_at = min(known - played)
    counts = ", ".join(
        f"{played[each]} of {known[each]} with {plural(each, 'fault')}" for each in range(1, stopped_at + 1)
    )
    deeper = f", and all with more than {plural(stopped_at, 'fault')}" if stopped_at < depth else ""
    return (
        f"stopped early. It covered {counts}. Left: {plural((known - played)[stopped_at], 'schedule')}{deeper}.{lapse}"
    )
