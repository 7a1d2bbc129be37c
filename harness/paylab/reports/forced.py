"""How forced schedules are put into words: what they covered, and the statements of one that broke something."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from paylab.checks.findings import Finding, ForcedSchedule, StatementRow
from paylab.checks.summary import Summary
from paylab.trace.vocabulary import EXPLORED_SUITE

_COLUMN, _MOST_LINES_OF_SQL, _LISTED_SQL = 51, 3, 90


def is_listed_apart(finding: Finding) -> bool:
    """A search gives its own account of what it covered."""
    return bool(finding.forced) and finding.verdict != "skipped" and finding.suite != EXPLORED_SUITE


def by_scenario(findings: Iterable[Finding]) -> dict[tuple[str, str], list[Finding]]:
    """By target and scenario, the schedules that were played to a verdict."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        if is_listed_apart(finding) and finding.forced:
            groups.setdefault((finding.target, finding.forced.scenario), []).append(finding)
    return groups


def tally(schedules: list[Finding]) -> str:
    counts: Counter[str] = Counter(each.verdict for each in schedules)
    total = f"{len(schedules)} forced schedule{'' if len(schedules) == 1 else 's'}"
    if counts["held"] == len(schedules):
        return f"no fault in {total}"
    verdict = "violated" if counts["violated"] else "inconclusive"
    expected = {each.expectation for each in schedules if each.verdict == verdict}
    as_what = next((f" as {word}" for word in ("planted", "known") if expected == {word}), "")
    return f"{verdict.upper()}{as_what} in {counts[verdict]} of {total}"


def totals(summary: Summary) -> Iterator[str]:
    """A line for each target whose statements were forced, or could not be."""
    groups = by_scenario(summary.findings)
    for name in dict.fromkeys(target for target, _ in groups):
        own = [each for (target, _), schedules in groups.items() if target == name for each in schedules]
        forced = [each.forced for each in own if each.forced]
        count, families = len({each.statement for each in forced}), dict.fromkeys(each.family for each in forced)
        where = f"at {count} statement{'' if count == 1 else 's'}, in {', '.join(families)}"
        yield f"{name}: {tally(own)}, {where}. boundary.txt lists the statements and their rivals."
        if restarts := sum(each.needed_restart for each in forced):
            yield f"{name}: in {restarts} of them it did not get over a database error by itself, and was restarted."
    yield from gaps(summary)


def gaps(summary: Summary) -> Iterator[str]:
    for name, reason in summary.unfollowed.items():
        yield f"{name}: its races were only sampled, since the proxy could not follow its statements: {reason}."
    unplayed: Counter[str] = Counter()
    for (name, _), (first, *_) in by_scenario(summary.findings).items():
        unplayed[name] += first.forced.unplayed if first.forced else 0
    for name, count in (+unplayed).items():
        yield f"{name}: {count} more schedules could differ, and were not played. Raise `most_statements` to play them."


def covered(summary: Summary) -> Iterator[str]:
    for (target, scenario), schedules in by_scenario(summary.findings).items():
        places = "; ".join(f"{_place(each.forced)} ({each.verdict})" for each in schedules if each.forced)
        yield f"{target}, {scenario}: {tally(schedules)}. {schedules[0].asks} Forced at: {places}."


def what_was_forced(forced: ForcedSchedule) -> str:
    return _place(forced) if forced.rivals else f"`{_clipped(forced.statement)}`: {forced.fault}"


def headings(forced: ForcedSchedule) -> tuple[str, str]:
    others = forced.others or ("its other work" if forced.rivals else "")
    return forced.request, f"{'rival' if forced.rivals else 'then'}: {others}" if others else "then"


def side_by_side(forced: ForcedSchedule) -> str:
    """For a terminal."""
    if not forced.rows:
        return ""
    left, right = (textwrap.wrap(heading, _COLUMN) for heading in headings(forced))
    lines = [*zip_longest(left, right, fillvalue=""), ("-" * _COLUMN, "-" * _COLUMN)]
    for row in forced.rows:
        lines += [(f"... {row.left_out} not shown".rjust(_COLUMN), "...")] if row.left_out else []
        lines += [(text, "") if row.side == 1 else ("", text) for text in _cell(row)]
    return "\n".join(f"{first:<{_COLUMN}} | {second}" for first, second in lines)


def _cell(row: StatementRow) -> list[str]:
    if not row.sql:
        return [f"({row.note})"]
    sql = textwrap.wrap(row.sql, _COLUMN, subsequent_indent="  ", max_lines=_MOST_LINES_OF_SQL, placeholder=" ...")
    remarks = [f"-> {row.note}" if row.note else "", f"<== {row.mark.upper()}" if row.mark else ""]
    return sql + textwrap.wrap(" ".join(filter(None, remarks)), _COLUMN, initial_indent="  ", subsequent_indent="  ")


def _place(forced: ForcedSchedule) -> str:
    if not forced.rivals:
        return f"`{_clipped(forced.statement)}`"
    ending = {
        "ended": "ran to its end",
        "blocked": "waited for a lock",
        "waited": f"had been quiet for {forced.patience_s:g} s",
    }[forced.rivals]
    rival = f"the rival, {forced.others}," if forced.others else "the target's other work"
    part = {"its commit is held": "the commit of ", "its answer is held": "the answer to "}.get(forced.fault, "")
    return f"{part}`{_clipped(forced.statement)}` was held until {rival} {ending}"


def _clipped(sql: str) -> str:
    return sql if len(sql) <= _LISTED_SQL else f"{sql[: _LISTED_SQL - 35]} ... {sql[-30:]}"
