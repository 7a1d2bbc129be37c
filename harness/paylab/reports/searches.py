"""What a search found and left unplayed. Its closing lines in the trace say both, in every release's packs."""

import re
from dataclasses import dataclass

from paylab.checks.findings import Finding
from paylab.checks.summary import Summary
from paylab.trace.vocabulary import EXPLORED_SUITE

STOPPED_EARLY = "stopped early."
_FOUND = re.compile(r"(.*) The smallest has (\d+ faults?): found/([\w-]+)\.yaml(.*)", re.DOTALL)


@dataclass(frozen=True)
class Found:
    line: str
    what: str
    faults: str
    doubt: str
    # The smallest schedule that shows it.
    finding: Finding

    @property
    def file(self) -> str:
        return f"found/{self.finding.scenario}.yaml"


def unplayed(summary: Summary) -> list[str]:
    """A sentence for each target whose search did not reach its end."""
    parts = (line.partition(f": {STOPPED_EARLY}") for end in summary.ends for line in end.coverage)
    return [f"The search of {name} {STOPPED_EARLY}{rest}" for name, stopped, rest in parts if stopped]


def covered(summary: Summary) -> list[str]:
    """The other closing lines."""
    return [line for end in summary.ends for line in end.coverage if f": {STOPPED_EARLY}" not in line]


def found(summary: Summary) -> list[Found]:
    matches = [match for line in covered(summary) if (match := _FOUND.fullmatch(line))]
    findings = summary.findings
    return [
        Found(match[0], match[1], match[2], match[4].strip(), finding)
        for match in matches
        for finding in findings
        if finding.scenario == match[3] and match[1].startswith((f"{finding.target}:", f"{finding.target},"))
    ]


def files(summary: Summary) -> dict[str, str]:
    """By case, where in the pack a violated schedule is saved. Only a search that ended says which are in `found/`."""
    if not summary.complete or not all(run.command == "explore" for run in summary.runs):
        return {}
    violated = (each for each in summary.findings if each.violations and each.suite == EXPLORED_SUITE)
    played = {each.case: f"ran/schedules/{each.scenario}.yaml" for each in violated}
    smallest = {each.finding.scenario: each.file for each in found(summary)}
    return played | {each.case: smallest[each.scenario] for each in summary.findings if each.scenario in smallest}
