"""A config as pytest's tree: the file, its targets, and a test for each case."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click
import pytest

from paylab.checks.findings import Finding
from paylab.checks.summary import is_failure
from paylab.config.file import load_config
from paylab.errors import PaylabError
from paylab.reports.console import block
from paylab.reports.phrases import gist
from paylab.reports.terminal import error_block, labelled, printable
from paylab.runner.plan import Plan
from paylab.runner.run import RunOptions, choose
from paylab.runner.selection import Filters
from paylab.testing.shared_run import Result, SharedRun


class ConfigFile(pytest.File):
    def collect(self) -> Iterator["Target"]:
        # Other tests may change the working folder, so only the rerun command gets a relative path.
        here = self.config.invocation_params.dir
        out = here / self.config.getoption("paylab_out") / os.environ.get("PYTEST_XDIST_WORKER", "")
        options = RunOptions(Path(os.path.relpath(self.path, here)), jobs=1, out=out)
        try:
            config = load_config(self.path)
            selection = choose(config, options, Filters(suites=self.config.getoption("paylab_suite")))
        except PaylabError as error:
            raise self.CollectError(click.unstyle(error_block(error))) from error
        run = SharedRun(config, selection, options)
        for target in selection.targets:
            plans = [plan for plan in selection.plans if plan.target is target]
            yield Target.from_parent(self, name=target.name, run=run, plans=plans)


class Target(pytest.Collector):
    def __init__(self, *, run: SharedRun, plans: list[Plan], **node: Any) -> None:
        super().__init__(**node)
        self._run, self._plans = run, plans

    def collect(self) -> Iterator["Case"]:
        if not self._plans:
            raise self.CollectError(f"No scenario of this selection is for {self.name}, so nothing would be judged.")
        for plan in self._plans:
            yield Case.from_parent(self, name=plan.name, run=self._run, plan=plan)


class Case(pytest.Item):
    """It is played in `setup`, because what fails there is an error, and a broken lab must not read as a failure."""

    _result: Result

    def __init__(self, *, run: SharedRun, plan: Plan, **node: Any) -> None:
        super().__init__(**node)
        self._run, self._plan = run, plan
        self.add_marker("paylab")
        self.extra_keyword_matches.add(plan.scenario.suite)

    def setup(self) -> None:
        if self.config.getoption("setuponly", False):
            return
        try:
            if not self._run.has_begun:
                own = (item for item in self.session.items if isinstance(item, Case) and item._run is self._run)
                self.session.addfinalizer(self._run.finish)
                self._run.begin([item._plan for item in own])
            # A warning that the target will not be isolated is of use only if it is seen at once.
            capture = self.config.pluginmanager.get_plugin("capturemanager")
            with capture.global_and_fixture_disabled() if capture else nullcontext():
                self._result = self._run.play(self._plan)
        except PaylabError as error:
            raise pytest.fail.Exception(click.unstyle(error_block(error)), pytrace=False) from None

    def runtest(self) -> None:
        findings, baseline = self._result.findings, self._result.failed_baseline
        if baseline:
            headline = f"NOT RUN  {self.name}, {baseline.target}: the target did not get through {baseline.scenario}"
            self._fail([[headline], block(baseline) if baseline.verdict != "skipped" else [_skipped_words(baseline)]])
        if failed := [finding for finding in findings if _fails(finding)]:
            self._fail([block(finding) for finding in failed])
        if known := [finding for finding in findings if finding.expectation == "known"]:
            pytest.xfail(f"a known finding: {printable(gist(known[0]))}")
        if all(finding.verdict == "skipped" for finding in findings):
            raise pytest.skip.Exception(_skipped_words(findings[0]), _use_item_location=True)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self._plan.target.name}: {self.name}"

    def _fail(self, blocks: list[list[str]]) -> None:
        lines = [*(line for each in blocks for line in each), *labelled([("evidence", str(self._result.folder))])]
        pytest.fail(click.unstyle("\n".join(lines)), pytrace=False)


def _fails(finding: Finding) -> bool:
    return is_failure(finding) or finding.verdict == "inconclusive"


def _skipped_words(finding: Finding) -> str:
    return f"{finding.scenario} is not covered: {printable(gist(finding))}"
