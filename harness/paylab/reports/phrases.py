"""How findings are put into words, the same in every report."""

from collections.abc import Iterator

from paylab.checks.findings import Doubt, Finding, LedgerEntry, Violation
from paylab.checks.summary import Summary
from paylab.money import spell

_KEY_CHARACTERS = 18
_MOST_CLAIMS = 6


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def verdict_words(finding: Finding) -> str:
    match finding.expectation:
        case "planted":
            return "VIOLATED as planted"
        case "tolerated":
            return "VIOLATED beyond the contract"
        case "uncaught":
            return f"{finding.verdict.upper()}, PLANTED FLAW UNCAUGHT"
    if finding.verdict == "held" and finding.tries:
        return f"not seen in {finding.tries} {'try' if finding.tries == 1 else 'tries'}"
    return finding.verdict.upper()


def cell(finding: Finding) -> str:
    """`2 charges, VIOLATED as planted`."""
    if finding.verdict == "skipped" or not finding.operation:
        return verdict_words(finding)
    kinds = [entry.kind for entry in finding.ledger]
    moved = " and ".join(plural(kinds.count(kind), kind) for kind in dict.fromkeys(kinds or [finding.operation]))
    return f"{moved}, {verdict_words(finding)}"


def ledger_words(finding: Finding) -> str:
    entries = [
        f"{entry.id} {spell(entry.amount, entry.currency)} ({origin_words(finding, entry)})" for entry in finding.ledger
    ]
    return ", ".join(entries) or "empty"


def origin_words(finding: Finding, entry: LedgerEntry) -> str:
    if entry.id in finding.provider_keys:
        return key_words(finding.provider_keys[entry.id])
    return f"by the {entry.caused_by or 'lab'}"


def line_words(lines: list[int]) -> str:
    *first, last = [str(line) for line in lines] or ["?"]
    return f"trace.jsonl lines {', '.join(first)} and {last}" if first else f"trace.jsonl line {last}"


def violation_rows(finding: Finding) -> Iterator[tuple[str, str]]:
    """All that follows the headline, which is the first violation's message."""
    first, *others = finding.violations
    yield "breaks", first.invariant
    yield "expected", first.expected
    if first.observed:
        yield "stored", f"{first.observed}; {line_words(first.lines)}"
    else:
        yield "ledger", f"{ledger_words(finding)}; {line_words(first.lines)}"
    yield "also", "\n".join(_also(each) for each in others)
    yield "replies", claim_words(finding)
    causes = {each.likely: each.fix for each in finding.violations}
    yield "likely", "\n".join(filter(None, causes))
    yield "fix", "\n".join(dict.fromkeys(filter(None, causes.values())))
    yield "assumed", finding.assumes or ""
    yield "rerun", finding.rerun


def doubt_rows(finding: Finding) -> Iterator[tuple[str, str]]:
    """All that follows the headline, which is the first doubt's message."""
    distinct: dict[tuple[str, str], Doubt] = {}
    for doubt in finding.doubts:
        distinct.setdefault((doubt.code, doubt.next_step or doubt.message), doubt)
    for number, doubt in enumerate(distinct.values()):
        yield "also", doubt.message if number else ""
        yield "reply", doubt.output
        yield "where", line_words(doubt.lines) if doubt.lines else ""
        yield "next", doubt.next_step
    yield "output", finding.output
    yield "rerun", finding.rerun


def claim_words(finding: Finding) -> str:
    said = [f"call {claim.call}, read as {claim.outcome}: {claim.reply}" for claim in finding.claims]
    more = [f"and {len(said) - _MOST_CLAIMS} more"] if len(said) > _MOST_CLAIMS else []
    return "\n".join(said[:_MOST_CLAIMS] + more)


def totals(summary: Summary) -> str:
    counts, findings = summary.counts, summary.findings
    parts = [f"{counts[each]} {each}" for each in ("held", "violated", "inconclusive", "skipped") if counts[each]]
    if planted := sum(finding.expectation == "planted" for finding in findings):
        parts[bool(counts["held"])] += " (all as planted)" if planted == counts["violated"] else f" ({planted} planted)"
    if uncaught := sum(finding.expectation == "uncaught" for finding in findings):
        parts.append(f"{plural(uncaught, 'planted flaw')} uncaught")
    return f"{plural(len(findings), 'case')}: {', '.join(parts) or 'nothing was judged'}."


def _also(violation: Violation) -> str:
    return f"{violation.message} ({violation.invariant}; {line_words(violation.lines)})"


def key_words(key: str | None) -> str:
    if key is None:
        return "no key"
    return f"key {key if len(key) <= _KEY_CHARACTERS else f'{key[:7]}..{key[-7:]}'}"
