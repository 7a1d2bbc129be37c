"""A case as a sequence diagram."""

from paylab.checks.findings import Finding
from paylab.reports.diagram.app import app_rows
from paylab.reports.diagram.lab import lab_rows
from paylab.reports.diagram.model import Diagram, arranged
from paylab.reports.diagram.svg import to_svg
from paylab.reports.diagram.tool import tool_rows
from paylab.trace.case import Case
from paylab.trace.events import PartStarted

__all__ = ["Diagram", "diagram_of", "to_svg"]


def diagram_of(case: Case, finding: Finding) -> Diagram:
    if finding.kind == "tool":
        lanes = {"caller": "Caller", "target": "Tool", "proxy": "Proxy", "provider": "Provider"}
        own = tool_rows(case)
    elif case.of(PartStarted):
        lanes, own = {"provider": "Provider", "proxy": "Proxy", "target": "App"}, app_rows(case, finding)
    else:  # A sequence has no stage.
        lanes, own = {"provider": "Sequence", "target": "Adapter"}, app_rows(case, finding)
    return arranged(lanes, [*own, *lab_rows(case, finding)], finding)
