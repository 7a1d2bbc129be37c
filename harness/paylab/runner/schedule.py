"""Runs a selection's cases side by side, each after the baseline that it depends on."""

import heapq
import math
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

from paylab.play.baseline import BaselineFacts
from paylab.runner.cases import CaseRunner, Played
from paylab.runner.needs import skip_reason
from paylab.runner.plan import Plan, expand
from paylab.runner.priority import ranks
from paylab.runner.rehearsal import forced_plans
from paylab.runner.selection import Selection
from paylab.runner.shards import usual_cases


def play_selection(
    selection: Selection,
    runner: CaseRunner,
    pool: Executor,
    jobs: int,
    is_enough: Callable[[Played], bool] = lambda _: False,
) -> Iterator[tuple[Played, int]]:
    """Yield each case as it ends, with a guess at how many are left to play. None starts after one that `is_enough`."""
    # The case that is kept must be both the last to be played and the last in the report.
    place = (lambda plan: plan.order) if runner.hosts.keep else _best_first(selection)
    has_stopped = False
    waiting = {id(group.baseline): group for group in selection.groups if group.baseline}
    ready = [plan for group in selection.groups for plan in ([group.baseline] if group.baseline else group.plans)]
    queue = sorted((place(plan), id(plan), plan) for plan in ready)
    running: set[Future[Played]] = set()
    left = {
        id(plan): _expected_cases(plan) for plan in (*ready, *(each for one in waiting.values() for each in one.plans))
    }
    while running or (queue and not has_stopped):
        while queue and len(running) < jobs and not has_stopped:
            running.add(pool.submit(runner.run, heapq.heappop(queue)[2]))
        done, running = wait(running, return_when=FIRST_COMPLETED)
        for future in done:
            played = future.result()
            has_stopped = has_stopped or is_enough(played)
            group = waiting.pop(id(played.plan), None)
            for plan in (played.plan, *(group.plans if group else ())):
                left.pop(id(plan), None)
            for plan in unlocked(group.plans, played) if group else rehearsed(played):
                if selection.filters.admit(plan) or plan.scenario.is_rehearsal:
                    heapq.heappush(queue, (place(plan), id(plan), plan))
                    left[id(plan)] = _expected_cases(plan)
            yield played, sum(left.values())


def _best_first(selection: Selection) -> Callable[[Plan], tuple[float, ...]]:
    """One target after the other, so that its stages can stay warm. The user's own scenarios have caught something."""
    targets = {target.name: index for index, target in enumerate(selection.targets)}
    rank = ranks() | {entry.scenario.name: 0 for entry in selection.entries if not entry.built_in}
    return lambda plan: (
        targets[plan.target.name],
        -1 if plan.is_baseline else rank.get(plan.scenario.name, math.inf),
        *plan.order,
    )


def _expected_cases(plan: Plan) -> int:
    return 0 if plan.baseline and skip_reason(plan) else usual_cases(plan)


def rehearsed(played: Played) -> list[Plan]:
    """The cases that follow a rehearsal. One that does not hold is itself the finding, as its flaw needs no fault."""
    has_held = played.plan.probe and played.plan.scenario.is_rehearsal and played.finding.verdict == "held"
    return forced_plans(played.plan, played.case) if has_held else []


def is_usable(baseline: Played) -> bool:
    """A gap in the lab makes later cases inconclusive, but they can still prove that money moved twice."""
    finding = baseline.finding
    only_gaps = finding.verdict == "inconclusive" and all(doubt.code == "unmodelled" for doubt in finding.doubts)
    if finding.samples:
        return "held" in finding.samples.verdicts
    return finding.verdict == "held" or (only_gaps and bool(finding.ledger))


def unlocked(plans: list[Plan], baseline: Played) -> list[Plan]:
    """The cases that the plans make, now that their baseline has run."""
    if not is_usable(baseline):
        return []
    facts = BaselineFacts.of(baseline.case)
    return [each for plan in plans for each in expand(plan, facts)]
