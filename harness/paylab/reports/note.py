"""`note.pdf`. Every part has a fixed number of lines, so it is one page for any run."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import simpleSplit
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

from paylab.checks.summary import Summary
from paylab.reports import boundary, not_run, overview, phrases, problems, searches
from paylab.reports.judged import Judged
from paylab.reports.overview import VERDICTS
from paylab.reports.terminal import printable

_LEFT, _WIDTH = 48.0, A4[0] - 96
_BODY_PT, _LEADING = 9.0, 1.28
_REGULAR, _BOLD = "Helvetica", "Helvetica-Bold"
_INK, _MUTED, _RULE = "#1a1f29", "#586173", "#d9dde5"
_TONES = {"held": "#14693a", "violated": "#b3201a", "inconclusive": "#8a5200", "skipped": _MUTED}
_WASHES = {"held": "#e7f6ec", "violated": "#fdeceb", "inconclusive": "#fff3d9"}
_MOST_ROWS, _MOST_COLUMNS, _MOST_CAUSES, _MOST_ASSUMPTIONS, _MOST_GAPS = 6, 2, 3, 2, 7


class _Page:
    def __init__(self, path: Path) -> None:
        # Invariant: no date and no random id, so one trace gives one file.
        self.canvas = Canvas(str(path), A4, invariant=True, lang="en")
        self.y = A4[1] - 36

    def put(self, text: str, x: float, width: float, font: str = _REGULAR, colour: str = _INK) -> None:
        """One line at the present height."""
        self._draw(_wrapped(text, font, _BODY_PT, width, 1)[0], x, font, _BODY_PT, colour)

    def write(
        self,
        text: str,
        most_lines: int,
        font: str = _REGULAR,
        size: float = _BODY_PT,
        colour: str = _INK,
        indent: float = 0,
    ) -> None:
        for line in _wrapped(text, font, size, _WIDTH - 2 * indent, most_lines):
            self.y -= size * _LEADING
            self._draw(line, _LEFT + indent, font, size, colour)

    def heading(self, text: str) -> None:
        self.y -= 7
        self.write(text, 1, _BOLD, 10.5)
        self.y -= 1

    def row(self, cells: list[tuple[str, str]], first_width: float, font: str = _REGULAR) -> None:
        """Each cell with its colour."""
        self.y -= 14
        width = (_WIDTH - first_width) / max(1, len(cells) - 1)
        for index, (text, colour) in enumerate(cells):
            x = _LEFT + (first_width + (index - 1) * width if index else 0)
            self.put(text, x, (width if index else first_width) - 6, font, colour)
        self.canvas.setStrokeColor(HexColor(_RULE))
        self.canvas.setLineWidth(0.5)
        self.canvas.line(_LEFT, self.y - 4, _LEFT + _WIDTH, self.y - 4)

    def _draw(self, line: str, x: float, font: str, size: float, colour: str) -> None:
        self.canvas.setFont(font, size)
        self.canvas.setFillColor(HexColor(colour))
        self.canvas.drawString(x, self.y, line)


def write_note(path: Path, judged: Judged, digests: Mapping[str, str]) -> None:
    """`digests` has the SHA-256 of each file that the note vouches for, by name."""
    summary, page = judged.summary, _Page(path)
    page.canvas.setTitle("paylab evidence note")
    page.canvas.setAuthor("paylab")
    page.canvas.setSubject("Claim, method, findings, boundary and digests of one run")
    _opening(page, summary)
    page.heading("Findings")
    _problems(page, summary)
    _table(page, summary)
    page.heading("Claim under test")
    page.write(overview.claim(summary), 3)
    page.heading("Method")
    page.write(overview.method(judged), 4)
    page.heading("Boundary")
    _boundary(page, summary)
    page.heading("Digests (SHA-256)")
    for name, digest in digests.items():
        page.y -= _BODY_PT * _LEADING
        page.put(name, _LEFT, 80)
        page.put(digest, _LEFT + 80, _WIDTH - 80, "Courier")
    page.y -= 4
    page.write(
        f"To check the pack and judge its trace again, run: paylab verify. {overview.INTEGRITY}", 2, colour=_MUTED
    )
    page.canvas.save()


def _opening(page: _Page, summary: Summary) -> None:
    tone, headline = overview.headline(summary)
    page.write(f"paylab evidence note: {', '.join(summary.targets)}", 1, _BOLD, 12)
    page.write(overview.when(summary), 1, colour=_MUTED)
    page.y -= 10
    page.canvas.setFillColor(HexColor(_WASHES[tone]))
    page.canvas.roundRect(_LEFT, page.y - 47, _WIDTH, 47, 5, stroke=0, fill=1)
    page.y -= 2
    page.write(headline, 1, _BOLD, 15, _TONES[tone], indent=12)
    page.write(phrases.totals(summary), 1, size=10, indent=12)
    page.y -= 14
    if cautions := overview.cautions(summary):
        page.write(" ".join(cautions), 2, colour=_MUTED)


def _table(page: _Page, summary: Summary) -> None:
    matrices = overview.matrices(summary.findings)
    if len(matrices) == 1 and len(matrices[0].rows) <= _MOST_ROWS and len(matrices[0].targets) <= _MOST_COLUMNS:
        targets = matrices[0].targets
        page.row([(text, _INK) for text in ("Scenario", *targets)], 150, _BOLD)
        for scenario, row in matrices[0].rows.items():
            cells = {name: (phrases.cell(each), _TONES[overview.tone(each)]) for name, each in row.items()}
            page.row([(scenario, _INK), *(cells.get(name, ("not run", _MUTED)) for name in targets)], 150)
        return
    counts: dict[str, Counter[str]] = {}
    races = overview.race_scenarios(summary.findings)
    for finding in sorted(summary.findings, key=overview.gravity):
        name = f"{finding.target}, races (held: not seen in its tries)" if finding.scenario in races else finding.target
        if name not in counts and len(counts) >= _MOST_ROWS - 1:
            name = "all others"
        counts.setdefault(name, Counter())[finding.verdict] += 1
    page.row([(text.capitalize(), _INK) for text in ("target", *VERDICTS)], 220, _BOLD)
    for name, own in counts.items():
        page.row([(name, _INK), *((str(own[each]), _TONES[each] if own[each] else _MUTED) for each in VERDICTS)], 220)


def _problems(page: _Page, summary: Summary) -> None:
    distinct = summary.problems
    told = [
        (f"{number}. {problems.line(each)}", f"{each.violation.message}. Fix: {each.violation.fix or 'see the case.'}")
        for number, each in enumerate(distinct, 1)
    ]
    for first, *alike in overview.doubts(summary.findings):
        where = f"{first.target}, {first.scenario}{f' and {len(alike)} more' if alike else ''}"
        told.append((f"{where}: {phrases.gist(first)}", ""))
    told += [(f"{label}: {text}", "") for label, text in problems.known_lines(summary)]
    if distinct:
        page.write(f"{problems.count(summary)}.", 1)
    for title, text in told[:_MOST_CAUSES]:
        page.y -= 3
        page.write(title, 1, _BOLD)
        if text:
            page.write(f"{text[0].upper()}{text[1:]}", 2)
    if len(told) > _MOST_CAUSES:
        page.y -= 3
        page.write(f"And {len(told) - _MOST_CAUSES} more, in review.html.", 1, colour=_MUTED)
    page.y -= 4


def _boundary(page: _Page, summary: Summary) -> None:
    assumed = list(boundary.assumed(summary))
    gaps = sum(len(each.scenarios) for each in not_run.groups(summary))
    gaps += summary.counts["skipped"] + summary.counts["inconclusive"]
    if coverage := overview.coverage(summary):
        page.write(coverage[-1], 1)
    if assumed:
        more = f" And {len(assumed) - _MOST_ASSUMPTIONS} more." if len(assumed) > _MOST_ASSUMPTIONS else ""
        page.write(f"Assumed: {' '.join(assumed[:_MOST_ASSUMPTIONS])}{more}", 2)
    page.y -= 3
    page.write("Not tested:", 1)
    for text in (*searches.unplayed(summary)[:1], *boundary.NEVER_TESTED[:_MOST_GAPS]):
        page.write(f"• {text}", 1, indent=6)
    page.y -= 3
    listed = f", and lists {phrases.plural(gaps, 'scenario')} not run, skipped or in doubt" if gaps else ""
    page.write(f"boundary.txt has the whole boundary{listed}.", 1, colour=_MUTED)


def _wrapped(text: str, font: str, size: float, width: float, most_lines: int) -> list[str]:
    # The standard fonts have Western letters only. The rest are spelt as escapes, not drawn as boxes.
    shown = printable(text[:1500]).encode("cp1252", "backslashreplace").decode("cp1252")
    lines = simpleSplit(shown, font, size, width)
    kept = [*lines[: most_lines - 1], " ".join(lines[most_lines - 1 :])]
    return [_clipped(line, font, size, width) for line in kept if line] or [""]


def _clipped(line: str, font: str, size: float, width: float) -> str:
    while (over := stringWidth(line, font, size) - width) > 0:
        line = line[: -2 - int(over / size / 1.1)] + "…"
    return line
