"""Redraws the README's diagram: `python scripts/draw_double_charge.py [PACK]`. With no pack it plays the case."""

import subprocess
import sys
import tempfile
from pathlib import Path

from paylab.evidence.folder import TRACE
from paylab.reports.diagram import diagram_of, to_svg
from paylab.reports.judged import judge_trace
from paylab.reports.review import TEMPLATES
from paylab.trace.case import Case
from paylab.trace.reader import read_events

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "double-charge.svg"
TARGET, SCENARIO = "seeded", "lost-after-commit"
TITLE = "A confirmation is lost, the caller retries, and the seeded tool charges a second time"
WIDTH_PX = 680


def draw(pack: Path) -> None:
    events = list(read_events((pack / TRACE).read_bytes().splitlines(keepends=True)))
    findings = judge_trace(events).summary.findings
    finding = next((each for each in findings if (each.target, each.scenario) == (TARGET, SCENARIO)), None)
    if finding is None or len(finding.ledger) != 2:
        sys.exit(f"{pack} does not hold the double charge of {TARGET} in {SCENARIO}.")
    diagram = diagram_of(Case(event for event in events if event.case == finding.case), finding)
    PICTURE.write_text(
        to_svg(diagram, TITLE, style=(TEMPLATES / "diagram.css").read_text(), width_px=WIDTH_PX) + "\n", "utf-8"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        draw(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as out:
            run = ["run", "--only", SCENARIO, "--target", TARGET, "--out", out]
            subprocess.run([sys.executable, "-m", "paylab", *run], check=True)
            draw(Path(out))
