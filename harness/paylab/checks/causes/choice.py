"""Picks a violation's cause from those that fit its case, by what the target's other cases show.

A case with a restart does not show that the restart mattered. That takes a control: a case like it, with no restart.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from paylab.checks.causes import CAUSES, database
from paylab.checks.findings import Exercise, Finding, Violation
from paylab.trace.vocabulary import Invariant


class Circumstance(NamedTuple):
    # The case's exercises of this kind must all have held in other cases. With none, the baseline is the control.
    control: str = ""
    # What the case shows even without a control.
    plainer: str = ""


_OF_A_KEY = Circumstance("call again", "key-changed")
_OF_A_REPEAT = Circumstance("event again", "no-duplicate-check")
# The causes that blame something which only some cases have.
CIRCUMSTANCES: dict[tuple[Invariant, str], Circumstance] = {
    ("at-most-once", "stale-search"): _OF_A_KEY,
    ("at-most-once", "claim-not-atomic"): _OF_A_KEY,
    ("at-most-once", "key-changed-on-restart"): _OF_A_KEY,
    ("at-most-once", "key-from-payload"): _OF_A_KEY,
    ("at-most-once", "key-lost-with-write"): _OF_A_KEY,
    ("truthful-report", "stale-search"): Circumstance("call again", "doubt-as-failure"),
    ("expected-state", "check-then-act"): _OF_A_REPEAT,
    ("expected-state", "duplicates-in-memory"): _OF_A_REPEAT,
    ("expected-state", "duplicates-by-event-id"): _OF_A_REPEAT,
    **{("expected-state", cause): Circumstance() for cause in database.CAUSES},
    ("expected-state", "timestamp-tie"): Circumstance("event", "late-event-wins"),
    ("expected-state", "late-event-wins"): Circumstance(),
    ("expected-state", "old-event-wins"): Circumstance(),
    ("expected-state", "other-checkout-wins"): Circumstance(),
    ("expected-state", "lost-in-crash"): Circumstance(),
    ("expected-state", "marked-before-applied"): Circumstance(),
    ("expected-state", "failure-acknowledged"): Circumstance(),
    ("expected-state", "races-own-request"): Circumstance(),
    ("expected-state", "amount-misread"): Circumstance(),
    ("expected-state", "action-misrecorded"): Circumstance(),
    ("expected-state", "return-counted"): Circumstance(),
    ("expected-state", "job-counted"): Circumstance(),
    ("expected-state", "job-applied-again"): Circumstance(),
    ("expected-state", "job-lost-with-worker"): Circumstance(),
}
# It has held, or no other case would have been played. It need not be among the findings.
_OF_THE_BASELINE: set[Exercise] = {("event", "open"), ("event", "pay")}


def name_cause(violation: Violation, shown: Collection[str] = (), controlled: Collection[str] = ()) -> None:
    """`shown` are the causes that other cases have proved, and `controlled` the kinds of exercise with a control."""
    cause, *others = violation.candidates or [""]
    if circumstance := CIRCUMSTANCES.get((violation.invariant, cause)):
        if known := [each for each in others if each in shown]:
            cause = known[0]
        elif circumstance.control and circumstance.control not in controlled:
            cause = circumstance.plainer if circumstance.plainer in others else ""
    violation.cause = cause
    violation.likely, violation.fix = CAUSES[cause] if cause else ("", "")


def name_causes(findings: Iterable[Finding]) -> None:
    alike: dict[tuple[str, str | None], list[Finding]] = defaultdict(list)
    for finding in findings:
        alike[finding.target, finding.operation].append(finding)
    for own in alike.values():
        held = _OF_THE_BASELINE.union(*(each.exercises for each in own if each.verdict == "held"))
        # What breaks beyond the contract says nothing of the flaws within it.
        proving = [each for finding in own if not finding.assumes for each in finding.violations]
        shown: dict[Invariant, set[str]] = defaultdict(set)
        # A cause that needs no circumstance is shown in the first round, and one that has its control in the second.
        for is_first in (True, False):
            for each in proving:
                cause = each.candidates[0]
                if (each.invariant, cause) not in CIRCUMSTANCES if is_first else each.cause == cause:
                    shown[each.invariant].add(cause)
            for finding in own:
                controlled = {kind for kind, _ in finding.exercises} - {kind for kind, _ in finding.exercises - held}
                for each in finding.violations:
                    name_cause(each, shown[each.invariant], controlled)
