"""Proves the lab on its reference targets: every planted flaw is caught, and no sound target raises an alarm.

A flawed target runs the scenarios that `reference.yaml` names for it. A sound one runs every default scenario.
The result is printed as Markdown, and the exit code is 1 if any run fell short.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import click

from paylab.checks.findings import Finding, FindingsFile
from paylab.config.file import Config
from paylab.config.launch import Reference
from paylab.config.target import BaseTarget
from paylab.evidence.folder import FINDINGS
from paylab.runner.run import RunOptions, choose, play
from paylab.runner.selection import EVERY_SUITE, Filters, Selection, choose_targets


def reference_of(target: BaseTarget) -> Reference:
    assert target.reference is not None
    return target.reference


def is_sound(target: BaseTarget) -> bool:
    return not (reference_of(target).flawed or reference_of(target).caught_by)


def selection_for(config: Config, options: RunOptions, targets: list[BaseTarget]) -> Selection:
    parts = []
    for target in targets:
        named = [*reference_of(target).caught_by, *reference_of(target).holds]
        parts.append(choose(config, options, Filters([EVERY_SUITE], named, [target.name])))
    groups = [group for part in parts for group in part.groups]
    chosen = set().union(*(part.chosen for part in parts))
    return Selection(targets, parts[0].entries, groups, Filters(targets=[target.name for target in targets]), chosen)


def shortfalls(target: BaseTarget, findings: list[Finding]) -> list[str]:
    reference, by_name = reference_of(target), {finding.scenario: finding for finding in findings}
    missed = [
        f"{scenario} did not break {invariant}"
        for scenario, invariant in reference.caught_by.items()
        if scenario not in by_name or invariant not in {each.invariant for each in by_name[scenario].violations}
    ]
    alarms = [
        f"{finding.scenario} was {finding.verdict}"
        for finding in findings
        if finding.verdict == "inconclusive" or (finding.verdict == "violated" and finding.expectation is None)
    ]
    return missed + alarms + ([] if findings else ["nothing was judged"])


def markdown(targets: list[BaseTarget], runs: list[dict[str, list[Finding]]]) -> str:
    def clean(target: BaseTarget) -> str:
        return f"{sum(not shortfalls(target, run[target.name]) for run in runs)} of {len(runs)}"

    lines = ["| Planted flaw | What is wrong | Caught by | Runs as expected |", "|---|---|---|---|"]
    for target in targets:
        if not is_sound(target):
            caught = "<br>".join(f"`{name}`: {broken}" for name, broken in reference_of(target).caught_by.items())
            caught = caught or "no written scenario; see [exploring](exploring.md)"
            lines.append(f"| `{target.name}` | {reference_of(target).about} | {caught} | {clean(target)} |")
    lines += ["", "| Sound target | Its way | Held | Skipped | Runs with no alarm |", "|---|---|---|---|---|"]
    for target in filter(is_sound, targets):
        counts = Counter(finding.verdict for finding in runs[-1][target.name])
        cells = (f"`{target.name}`", reference_of(target).about, counts["held"], counts["skipped"], clean(target))
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)


@click.command(help=__doc__)
@click.option("--runs", type=click.IntRange(1), default=1, show_default=True)
@click.option("--target", "names", multiple=True, metavar="GLOB")
@click.option("--jobs", type=click.IntRange(1))
@click.option("--out", type=click.Path(path_type=Path), default=Path("evidence/kill-matrix"), show_default=True)
def main(runs: int, names: tuple[str, ...], jobs: int | None, out: Path) -> None:
    options = RunOptions(jobs=jobs, out=out)
    config = options.load_config()
    targets = choose_targets(config, names)
    results, failed = [], False
    for number in range(1, runs + 1):
        evidence = play(config, selection_for(config, options, targets), options, lambda _: None, quiet=True)
        by_target: dict[str, list[Finding]] = defaultdict(list)
        for finding in FindingsFile.model_validate_json((evidence.folder / FINDINGS).read_bytes()).findings:
            by_target[finding.target].append(finding)
        problems = [f"{each.name}: {text}" for each in targets for text in shortfalls(each, by_target[each.name])]
        cases = sum(map(len, by_target.values()))
        click.echo("\n  ".join([f"Run {number}: {cases} cases, {len(problems)} not as expected", *problems]), err=True)
        failed |= bool(problems)
        results.append(by_target)
    click.echo(markdown(targets, results))
    sys.exit(failed)


if __name__ == "__main__":
    main()
