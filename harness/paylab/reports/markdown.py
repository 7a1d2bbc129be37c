"""`summary.md`, which also goes to the summary page of a GitHub Actions job."""

import html
import re
from collections import Counter
from collections.abc import Iterator

from paylab.checks.findings import Finding
from paylab.checks.summary import Summary
from paylab.reports import overview, phrases
from paylab.reports.terminal import printable

# GitHub drops a summary of over 1 MiB, and nobody reads one near that size.
_MOST_ROWS, _MOST_COLUMNS, _MOST_CAUSES, _MOST_ALIKE, _MOST_CHARACTERS = 60, 6, 20, 10, 700
_MARKUP = re.compile(r"[\\`*_\[\]|~$#!@]|:(?=//|[\w+-]+:)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]", re.IGNORECASE)
_SIGNS = {"held": "✓", "violated": "✗", "inconclusive": "?", "skipped": "○"}
_VERDICTS = ("violated", "inconclusive", "held", "skipped")


def summary_markdown(summary: Summary) -> str:
    findings = summary.findings
    blocks = [f"## paylab: {_text(overview.headline(summary)[1])}", _text(phrases.totals(summary))]
    blocks += [f"> {_text(line)}" for line in (overview.cautions(summary) + overview.coverage(summary))[:_MOST_ROWS]]
    for matrix in overview.matrices(findings):
        fits = len(matrix.targets) <= _MOST_COLUMNS and not overview.is_exploration(summary)
        blocks += [
            f"### {matrix.title}",
            *filter(None, [matrix.remark]),
            "\n".join(_verdicts(matrix) if fits else _tallies(matrix)),
        ]
    groups = overview.by_cause(findings)
    for group in groups[:_MOST_CAUSES]:
        blocks += _cause(group)
    if len(groups) > _MOST_CAUSES:
        blocks.append(f"And {phrases.plural(len(groups) - _MOST_CAUSES, 'more cause')}.")
    blocks.append(f"{_text(overview.when(summary))}. The pack's `boundary.txt` says what was not tested.")
    return "\n\n".join(blocks) + "\n"


def _verdicts(matrix: overview.Matrix) -> Iterator[str]:
    yield _row("Scenario", *map(_text, matrix.targets))
    yield _row(*["---"] * (len(matrix.targets) + 1))
    for scenario, row in list(matrix.rows.items())[:_MOST_ROWS]:
        cells = {name: f"{_SIGNS[overview.tone(each)]} {_text(phrases.cell(each))}" for name, each in row.items()}
        yield _row(_text(scenario), *(cells.get(name, "not run") for name in matrix.targets))
    if len(matrix.rows) > _MOST_ROWS:
        yield _row(f"and {len(matrix.rows) - _MOST_ROWS} more, none graver than these")


def _tallies(matrix: overview.Matrix) -> Iterator[str]:
    counts = Counter((each.target, str(each.verdict)) for row in matrix.rows.values() for each in row.values())
    yield _row("Target", *_VERDICTS)
    yield _row("---", *["---:"] * len(_VERDICTS))
    for target in matrix.targets:
        yield _row(_text(target), *(str(counts[target, verdict]) for verdict in _VERDICTS))


def _cause(group: list[Finding]) -> list[str]:
    first, *alike = group
    rows = list(phrases.violation_rows(first) if first.violations else phrases.doubt_rows(first))
    rows.append(("likewise", ", ".join(each.scenario for each in alike[:_MOST_ALIKE])))
    rows.append(("likewise", f"{len(alike) - _MOST_ALIKE} more" if len(alike) > _MOST_ALIKE else ""))
    lines = [(label, line) for label, text in rows if label != "rerun" for line in text.splitlines()[:_MOST_ALIKE]]
    return [
        f"### {_text(f'{phrases.verdict_words(first)}: {first.target}, {first.scenario}')}",
        _text(overview.gist(first)),
        "\n".join(f"- **{label}** {_text(line)}" for label, line in lines),
        # One line that starts with a command cannot close its fence.
        f"```console\n$ {printable(first.rerun)}\n```",
    ]


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    """Shown as it is: no markup, no link and no HTML."""
    line = printable(text.strip() if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS].strip()}...")
    return html.escape(_MARKUP.sub(lambda found: f"\\{found[0]}", line), quote=False)
