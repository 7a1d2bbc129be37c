"""What the page, the note and the CI summary all say of a whole run, and how they group its findings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from paylab.checks.findings import Finding
from paylab.checks.summary import EXIT_DOUBT, Summary, is_failure
from paylab.reports import forced, problems, searches, warm
from paylab.reports.judged import Judged
from paylab.reports.phrases import plural
from paylab.trace.vocabulary import DATABASE_SUITE

Tone = Literal["held", "violated", "inconclusive"]

INTEGRITY = "Hashes show integrity, not authorship: whoever holds a pack can write a new trace and new hashes."
VERDICTS = ("violated", "inconclusive", "held", "skipped")
SIGNS = {"held": "✓", "violated": "✕", "inconclusive": "?", "skipped": "○"}
DOUBT_GRAVITY = 2
_RACES = "Simultaneous deliveries"
_RACES_REMARK = "A race can only be sampled. Not seeing it in some tries is no proof that it cannot happen."
_PROMISES = {
    "tool": "A target moves money at most once for each purchase or refund, completes it once faults stop, and tells "
    "its caller the truth.",
    "app": "A target stores what its product rules say however events arrive, ignores forged ones, and moves no "
    "money unasked.",
    "sequence": "After each delivery, the adapter's storage holds the state that the sequence expects.",
}
_WITNESSES = {
    "tool": "Money and replies are judged by the provider's ledger.",
    "app": "Storage is read with read-only queries, and set against the provider's ledger.",
    "sequence": "A sequence is judged by the adapter's snapshots of its storage.",
}


@dataclass(frozen=True)
class Matrix:
    title: str
    targets: list[str]
    # By scenario and then by target, the gravest scenario first.
    rows: dict[str, dict[str, Finding]]

    def counts(self, target: str) -> list[int]:
        """In the order of `VERDICTS`."""
        verdicts: list[str] = [row[target].verdict for row in self.rows.values() if target in row]
        return [verdicts.count(each) for each in VERDICTS]

    @property
    def remark(self) -> str:
        return _RACES_REMARK if self.title == _RACES else ""


def headline(summary: Summary) -> tuple[Tone, str]:
    findings = summary.findings
    failures = [finding for finding in findings if is_failure(finding)]
    violated = sum(finding.verdict == "violated" and not finding.expectation for finding in failures)
    if not summary.complete:
        return "violated" if failures else "inconclusive", "Incomplete: the run did not reach its end"
    if violated:
        return "violated", problems.count(summary)
    if failures:
        return "violated", f"{plural(len(failures), 'planted flaw')} went uncaught"
    if summary.exit_code == EXIT_DOUBT:
        if doubts := summary.counts["inconclusive"]:
            return "inconclusive", f"Not a pass: {plural(doubts, 'case')} inconclusive"
        if not summary.unjudged_targets:
            return "inconclusive", "Not a pass: a baseline is violated, so nothing that builds on it was run"
        return "inconclusive", f"Not a pass: nothing was judged on {', '.join(summary.unjudged_targets)}"
    tone, words = _as_expected(summary)
    # Its exit code is 0, since a budget is the user's own choice. It has still not shown what a whole search would.
    return ("inconclusive", f"{words}, but the search stopped early") if searches.unplayed(summary) else (tone, words)


def _as_expected(summary: Summary) -> tuple[Tone, str]:
    if any(finding.expectation == "planted" for finding in summary.findings):
        return "held", "As expected: the planted flaws were caught"
    if known := sum(each.state == "known" for each in summary.known):
        return "held", f"Nothing new: {plural(known, 'known problem')}"
    if summary.counts["violated"]:
        return "held", "As expected: violations only beyond the contract"
    if summary.counts["held"]:
        return "held", "No violation in what was tested"
    return "inconclusive", "Nothing was judged"


def cautions(summary: Summary) -> list[str]:
    """What a reader must know before trusting the headline."""
    found = [f"It stopped because: {failure.reason}" for failure in summary.failures] + searches.unplayed(summary)
    if not summary.complete:
        found.append("Cases that it never reached are not covered. The boundary lists them.")
    if len(summary.runs) == 1 and (shard := summary.runs[0].shard):
        found.append(f"This is shard {shard[0]} of {shard[1]}, and not a whole run.")
    if _is_sequence(summary):
        found += [line for end in summary.ends for line in end.coverage]
    references = {name: target.reference for name, target in summary.targets.items() if target.reference}
    flawed = [name for name, reference in references.items() if reference.flawed]
    if len(flawed) == 1:
        found.append(f"The flaws of {flawed[0]} are planted, not discovered: {references[flawed[0]].about}")
    elif flawed:
        found.append(f"{len(flawed)} of the targets are paylab's own, with flaws that are planted, not discovered.")
    return found + [f"{name}: {text}" for name, target in summary.targets.items() for text in target.warnings]


def coverage(summary: Summary) -> list[str]:
    """What forced schedules or an exploration covered. A sequence's lines, and an early stop, are cautions."""
    return [] if _is_sequence(summary) else [*forced.totals(summary), *searches.covered(summary)]


def when(summary: Summary) -> str:
    """`2026-01-31 14:05 UTC, process runtime, paylab 0.1.0`."""
    if not summary.runs:
        return "no run was recorded"
    run = summary.runs[0]
    parts = [f"{run.utc[:16].replace('T', ' ')} UTC", f"{run.runtime} runtime" if run.runtime else ""]
    parts += [f"{len(summary.runs)} shards" if len(summary.runs) > 1 else "", f"paylab {run.versions.get('paylab')}"]
    return ", ".join(filter(None, parts))


def claim(summary: Summary) -> str:
    promises = [_PROMISES[kind] for kind in _kinds(summary) if kind in _PROMISES]
    return " ".join([*promises, "The findings say where this held. Nothing is claimed beyond the boundary."])


def method(judged: Judged) -> str:
    kinds = _kinds(judged.summary)
    parts = []
    if set(kinds) - {"sequence"}:
        parts.append(warm.how_staged(judged.summary, "a new mock provider, fault proxy and target"))
    if judged.summary.is_search:
        parts.append("The schedules of faults were searched for, not written.")
    parts += [_WITNESSES[kind] for kind in kinds if kind in _WITNESSES]
    parts.append("The trace was saved first and judged afterwards. Doubt is never a pass.")
    return " ".join(parts + ([f"Faults: {', '.join(sorted(judged.fault_kinds))}."] if judged.fault_kinds else []))


def gravity(finding: Finding) -> int:
    """Lowest first."""
    return 0 if is_failure(finding) else VERDICTS.index(finding.verdict) + 1


def tone(finding: Finding) -> str:
    return "violated" if is_failure(finding) else finding.verdict


def doubts(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The cases that are neither a pass nor a part of a problem, grouped by target and by what is to be done."""
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for finding in sorted(findings, key=gravity):
        if finding.verdict == "inconclusive" or finding.expectation in ("uncaught", "tolerated"):
            causes = [each.cause for each in finding.violations]
            causes += [doubt.next_step or doubt.message for doubt in finding.doubts]
            groups.setdefault((finding.target, finding.expectation, *causes[:1]), []).append(finding)
    return list(groups.values())


def race_scenarios(findings: Iterable[Finding]) -> set[str]:
    """Only a case that went through all its tries counts them."""
    return {finding.scenario for finding in findings if finding.is_sampled and not finding.samples}


def matrices(findings: list[Finding]) -> list[Matrix]:
    """Many targets take only calls, or only events. Races stand apart, since a pass there says less."""
    groups: dict[str, list[Finding]] = {}
    races = race_scenarios(findings)
    for finding in findings:
        title = "Calls" if finding.kind == "tool" else "Events"
        title = "Forced schedules of statements" if finding.suite == DATABASE_SUITE else title
        groups.setdefault(_RACES if finding.scenario in races else title, []).append(finding)
    ordered = sorted(groups.items(), key=lambda group: min(map(gravity, group[1])))
    return [_matrix(title, members) for title, members in ordered]


def _matrix(title: str, findings: list[Finding]) -> Matrix:
    rows: dict[str, dict[str, Finding]] = {}
    for finding in findings:
        rows.setdefault(finding.scenario, {})[finding.target] = finding
    gravest_first = sorted(rows, key=lambda scenario: min(map(gravity, rows[scenario].values())))
    targets = list(dict.fromkeys(finding.target for finding in sorted(findings, key=gravity)))
    return Matrix(title, targets, {scenario: rows[scenario] for scenario in gravest_first})


def _kinds(summary: Summary) -> list[str]:
    return ["sequence"] if _is_sequence(summary) else list(dict.fromkeys(each.kind for each in summary.findings))


def _is_sequence(summary: Summary) -> bool:
    return any(run.command == "sequence" for run in summary.runs)
