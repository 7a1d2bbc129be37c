"""Makes the cases of a scenario with `statement: each`, from a play of it without that fault."""

from dataclasses import replace

from paylab.config.fault import Fault
from paylab.play.shared_buyer import rehearsed_fields
from paylab.runner.plan import Plan
from paylab.runner.statement_choice import choose_statements
from paylab.trace.case import Case
from paylab.trace.events import Forced
from paylab.trace.statements import longest_pause_s

_NOTHING_TO_HIT = {
    "deadlock": "none of its statements waits for a lock, so none could deadlock",
    "serialization-failure": "at its isolation level, PostgreSQL raises no serialization failure on its statements",
}


def forced_plans(rehearsal: Plan, case: Case) -> list[Plan]:
    """With no statement to hit, there is one, which is skipped."""
    steps, baseline = rehearsal.scenario.steps, rehearsal.baseline
    assert baseline is not None
    index, fault = next((at, fault) for at, step in enumerate(steps) for fault in step.faults if fault.is_unaimed)
    choice = choose_statements(case, steps, index, fault, rehearsal.target, baseline.database.default_isolation)
    pause_s = max(baseline.database.longest_pause_s, longest_pause_s(case))
    rehearsed = rehearsed_fields(case) if rehearsal.scenario.shares_a_buyer else {}
    plan = replace(
        rehearsal,
        probe=False,
        label="",
        baseline=replace(baseline, database=replace(baseline.database, longest_pause_s=pause_s), rehearsed=rehearsed),
    )
    if rehearsal.scenario.shares_a_buyer and not rehearsed:
        return [replace(plan, unplayable="no field of `state` can be compared between two orders of one buyer")]
    plans = []
    for number, candidate in enumerate(choice.chosen, 1):
        scenario = plan.scenario.model_copy(deep=True)
        aimed = next(each for each in scenario.all_faults if each.is_unaimed)
        # A target need not do the same twice, and a fault that has nothing to hit proves nothing.
        aimed.statement, aimed.if_unsent = candidate.pattern, "skipped"
        forced = Forced(
            scenario=plan.name, family=scenario.family, statements=choice.statements, unplayed=choice.unplayed
        )
        plans.append(
            replace(plan, scenario=scenario, name=f"{plan.name}.{number}", order=(*plan.order, number), forced=forced)
        )
    return plans or [replace(plan, unplayable=_why_none(fault, choice.statements))]


def _why_none(fault: Fault, statements: int) -> str:
    if not statements:
        return "it sends no statement of its own in that step"
    if fault.has_rivals:
        return "the rivals send no statement, so there is nothing to race"
    return _NOTHING_TO_HIT.get(fault.kind, "it commits no write in that step")
