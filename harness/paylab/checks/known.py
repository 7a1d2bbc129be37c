"""Compares a run's findings with those that the user has accepted. A verdict never changes, only whether it fails."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from paylab.checks.findings import Finding
from paylab.trace.events import KnownEntry

State = Literal["known", "fixed", "expired", "obsolete", "not seen", "not played"]


@dataclass(frozen=True)
class EntryStatus:
    target: str
    entry: KnownEntry
    state: State
    # The cases that still show it, and those of its cases that now hold.
    shown_by: list[Finding]
    holding: list[str]


def names_of(finding: Finding) -> list[str]:
    """The first is the one to accept it by. The number of a forced schedule moves whenever the target's SQL changes."""
    return [*([finding.forced.scenario] if finding.forced else []), finding.scenario]


def status_of(target: str, entry: KnownEntry, findings: Sequence[Finding], day: str) -> EntryStatus:
    """`findings` are the target's."""
    by_case = {
        name: [each for each in findings if _is_named(name, each)] for name in entry.cases if name not in entry.gone
    }
    shown_by = [each for each in findings if any(_lists(entry, each, kind) for kind in _kinds(each))]
    judged = {name: [each for each in own if each.verdict != "skipped"] for name, own in by_case.items()}
    # A race that was not seen proves nothing, and one that was may be another flaw's.
    sure = {name: own for name, own in judged.items() if not any(each.is_sampled for each in own)}
    sure = {name: own for name, own in sure.items() if own or not by_case[name]}
    holding = [name for name, own in sure.items() if own and all(each.verdict == "held" for each in own)]
    is_decided = all(own and all(each.verdict != "inconclusive" for each in own) for own in sure.values())
    state: State
    if holding and is_decided and all(each.is_sampled for each in shown_by):
        state, shown_by = "fixed", []
    elif entry.until and entry.until < day:
        state = "expired"
    elif shown_by:
        state = "known"
    elif not any(judged.values()):
        state = "obsolete" if all(by_case.values()) else "not played"
    else:
        state = "not played" if sure else "not seen"
    return EntryStatus(target, entry, state, shown_by, holding)


def mark_known(finding: Finding, entries: Iterable[KnownEntry]) -> None:
    """`entries` are those that count. What is expected of a reference target stands."""
    if finding.expectation not in (None, "known"):
        return
    counting = list(entries)
    for violation in finding.violations:
        violation.known = all(any(_lists(each, finding, kind) for each in counting) for kind in violation.kinds)
    finding.expectation = "known" if finding.violations and all(each.known for each in finding.violations) else None


def _kinds(finding: Finding) -> list[str]:
    return [kind for violation in finding.violations for kind in violation.kinds]


def _is_named(glob: str, finding: Finding) -> bool:
    return any(fnmatchcase(name, glob) for name in names_of(finding))


def _lists(entry: KnownEntry, finding: Finding, kind: str) -> bool:
    own = (listed for glob, kinds in entry.cases.items() if _is_named(glob, finding) for listed in kinds)
    return any(listed == kind or (listed.endswith("*") and kind.startswith(listed[:-1])) for listed in own)
