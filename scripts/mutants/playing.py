"""Plays the default scenarios on copies of a reference target, through paylab's own runner."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import click
from results import Result
from sample import HERE, ROOT, SCOPE, Mutant

from paylab.checks.findings import Finding
from paylab.config.target import Target
from paylab.runner.cases import Played
from paylab.runner.plan import Plan
from paylab.runner.run import RunOptions, choose
from paylab.runner.schedule import is_usable, unlocked
from paylab.runner.selection import EVERY_SUITE, Filters
from paylab.runner.session import Session

# For mutants that hang. The unchanged target must hold under the same limits.
_TIMEOUTS_S = {"timeout": 8, "start_timeout": 20}
# A case in doubt may be played four times, so a mutant that is in doubt everywhere would take minutes.
_MOST_DOUBTS = 3
# The target's own answers cause these, however busy the machine is.
_STEADY_DOUBTS = ("unmatched", "baseline")


class Subject:
    """One reference target, and its mutants."""

    def __init__(self, name: str, session: Session, folder: Path, lab: str) -> None:
        options = RunOptions()
        selection = choose(options.load_config(), options, Filters([EVERY_SUITE], targets=[name]))
        self._target, self._groups = selection.targets[0], selection.groups
        self._package = ROOT / SCOPE["targets"][name]["package"]
        self._session, self._folder, self._lab = session, folder, lab
        saved = folder.parent / f"lines-{name}-{lab}.json"
        if not saved.exists():
            saved.write_text(json.dumps(self._play_unchanged()))
        self._lines_by_case = {case: set(lines) for case, lines in json.loads(saved.read_text()).items()}

    def play(self, mutant: Mutant, case_scores: Counter[str]) -> Result:
        copy = self._copy(mutant.id)
        (copy / self._package.name / Path(mutant.file).name).write_text(mutant.source)
        target = self._started_from(copy)
        findings: list[Finding] = []
        plans: list[Plan] = []
        for group in self._groups:
            if group.baseline:
                baseline = self._run(replace(group.baseline, target=target))
                findings.append(baseline.finding)
                if not is_usable(baseline):
                    return self._result(findings)
                plans += unlocked([replace(plan, target=target) for plan in group.plans], baseline)
        for plan in sorted(plans, key=lambda plan: (-case_scores[plan.name], plan.order)):
            if self._reaches(plan.name, mutant):
                findings.append(self._run(plan).finding)
                counts = Counter(finding.verdict for finding in findings)
                if counts["violated"] or counts["inconclusive"] == _MOST_DOUBTS:
                    break
        return self._result(findings)

    def _run(self, plan: Plan) -> Played:
        """A busy machine can cause doubt, so doubt counts only if it comes again."""
        played = self._session.runner.run(plan)
        is_steady = any(doubt.code in _STEADY_DOUBTS for doubt in played.finding.doubts)
        if played.finding.verdict == "inconclusive" and not is_steady:
            return self._session.runner.run(replace(plan, label=".again"))
        return played

    def _reaches(self, case: str, mutant: Mutant) -> bool:
        """A case that never runs the changed statement cannot tell the mutant from the original."""
        changed = {f"{Path(mutant.file).name}:{line}" for line in mutant.lines}
        return case not in self._lines_by_case or bool(changed & self._lines_by_case[case])

    def _result(self, findings: list[Finding]) -> Result:
        for finding in findings:
            if finding.verdict == "violated":
                return Result("violated", self._lab, len(findings), finding.scenario, finding.violations[0].message)
        for finding in findings:
            if finding.verdict == "inconclusive":
                return Result("inconclusive", self._lab, len(findings), finding.scenario, finding.doubts[0].message)
        return Result("survived", self._lab, len(findings))

    def _play_unchanged(self) -> dict[str, list[str]]:
        """The lines that each case runs. If a case does not hold here, it would seem to catch every mutant."""
        copy = self._copy(self._target.name)
        lines: dict[str, list[str]] = {}

        def play(plan: Plan) -> list[Plan]:
            notes = copy / f"{plan.name}.lines"
            notes.touch()
            played = self._run(replace(plan, target=self._started_from(copy, str(notes))))
            if played.finding.verdict not in ("held", "skipped"):
                raise click.ClickException(f"{plan.name} is {played.finding.verdict} on the unchanged {copy.name}.")
            lines[plan.name] = sorted(set(notes.read_text().split()))
            return next((unlocked(group.plans, played) for group in self._groups if group.baseline is plan), [])

        plans = [plan for group in self._groups if group.baseline for plan in play(group.baseline)]
        list(self._session.pool.map(play, plans))
        return lines

    def _copy(self, name: str) -> Path:
        shutil.copytree(self._package, self._folder / name / self._package.name, ignore=lambda *_: ["__pycache__"])
        return self._folder / name

    def _started_from(self, copy: Path, notes: str = "-") -> Target:
        assert self._target.command
        python, _, *module_and_arguments = self._target.command
        command = [python, str(HERE / "start_target.py"), str(copy), notes, *module_and_arguments]
        changes = {"command": command, "reference": None, **_TIMEOUTS_S}
        return self._target.model_copy(update=changes).place(copy.name, self._target.folder)
