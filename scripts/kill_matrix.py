"""Proves the lab on its reference targets: each planted flaw is caught and named, and no sound target raises an alarm.

A flawed target runs the scenarios that `reference.yaml` names for it. A sound one runs every default scenario.
Each native tool also runs as NAME.stripe, on Stripe's dialect, and must show the same. The shops speak only that.
The result is printed as Markdown, and the exit code is 1 if any run fell short.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

import click
import yaml
from markdown_table import table

from paylab.checks.findings import Finding, FindingsFile
from paylab.config.file import REFERENCE_CONFIG, Config
from paylab.config.launch import Reference
from paylab.config.target import Target
from paylab.evidence.folder import FINDINGS
from paylab.runner.run import RunOptions, choose, play
from paylab.runner.selection import EVERY_SUITE, Filters, Selection, choose_targets

DIALECTS = ("native", "stripe")
STRIPE_SUFFIX = ".stripe"


def write_config(path: Path) -> Path:
    """The reference targets, and a Stripe twin of each native one. It is a file, so that any case can be run again."""
    targets = yaml.safe_load(REFERENCE_CONFIG.read_text())["targets"]
    twins = {
        name + STRIPE_SUFFIX: target | {"provider": "stripe", "command": [*target["command"], "--dialect", "stripe"]}
        for name, target in targets.items()
        if target.get("provider") == "native"
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"targets": targets | twins}, indent=1))
    return path


def plain_name(target: Target) -> str:
    return target.name.removesuffix(STRIPE_SUFFIX)


def reference_of(target: Target) -> Reference:
    assert target.reference is not None
    return target.reference


def is_sound(target: Target) -> bool:
    return not (reference_of(target).flawed or reference_of(target).caught_by)


def selection_for(config: Config, options: RunOptions, targets: list[Target]) -> Selection:
    parts = []
    for target in targets:
        named = [*reference_of(target).caught_by, *reference_of(target).holds]
        parts.append(choose(config, options, Filters([EVERY_SUITE], named, [target.name])))
    groups = [group for part in parts for group in part.groups]
    chosen = set().union(*(part.chosen for part in parts))
    return Selection(targets, parts[0].entries, groups, Filters(targets=[target.name for target in targets]), chosen)


def shortfalls(target: Target, findings: list[Finding]) -> list[str]:
    reference, by_name = reference_of(target), {finding.scenario: finding for finding in findings}
    missed = [
        f"{scenario} did not break {invariant}"
        for scenario, invariant in reference.caught_by.items()
        if scenario not in by_name or invariant not in {each.invariant for each in by_name[scenario].violations}
    ]
    misread = [
        f"{finding.scenario} was laid to {each.cause or 'no cause'}"
        for finding in findings
        for each in finding.violations
        if reference.caught_by.get(finding.scenario) == each.invariant and each.cause not in reference.causes
    ]
    alarms = [
        f"{finding.scenario} was {finding.verdict}"
        for finding in findings
        if finding.verdict == "inconclusive" or (finding.verdict == "violated" and finding.expectation is None)
    ]
    return missed + misread + alarms + ([] if findings else ["nothing was judged"])


def markdown(targets: list[Target], runs: list[dict[str, list[Finding]]]) -> str:
    def result(target: Target) -> str:
        clean = f"{sum(not shortfalls(target, run[target.name]) for run in runs)} of {len(runs)}"
        counts = Counter(finding.verdict for finding in runs[-1][target.name])
        return f"{clean}: {counts['held']} held, {counts['skipped']} skipped" if is_sound(target) else clean

    twins: dict[str, dict[str, Target]] = defaultdict(dict)
    for target in targets:
        twins[plain_name(target)][target.provider] = target
    flawed, sound = [], []
    for name, by_dialect in twins.items():
        target = next(iter(by_dialect.values()))
        reference = reference_of(target)
        results = [result(by_dialect[dialect]) if dialect in by_dialect else "" for dialect in DIALECTS]
        if is_sound(target):
            sound.append([f"`{name}`", reference.about, *results])
        else:
            caught = "<br>".join(f"`{scenario}`: {broken}" for scenario, broken in reference.caught_by.items())
            caught = caught or "no written scenario; see [exploring](exploring.md)"
            flawed.append([f"`{name}`", reference.about, caught, ", ".join(reference.causes), *results])
    flawed_head = ["Planted flaw", "What is wrong", "Caught by", "Laid to"]
    flawed_head += [f"Runs as expected, {name}" for name in DIALECTS]
    sound_head = ["Sound target", "Its way", *(f"Runs with no alarm, {name}" for name in DIALECTS)]
    return f"{table(flawed_head, flawed)}\n\n{table(sound_head, sound)}"


@click.command(help=__doc__)
@click.option("--config", "own", type=click.Path(path_type=Path), help="Other targets, each with a `reference`.")
@click.option("--runs", type=click.IntRange(1), default=1, show_default=True)
@click.option("--target", "names", multiple=True, metavar="GLOB")
@click.option("--dialect", "dialects", multiple=True, type=click.Choice(DIALECTS), default=DIALECTS)
@click.option("--jobs", type=click.IntRange(1))
@click.option("--warm", is_flag=True)
@click.option("--out", type=click.Path(path_type=Path), default=Path("evidence/kill-matrix"), show_default=True)
def main(
    own: Path | None,
    runs: int,
    names: tuple[str, ...],
    dialects: tuple[str, ...],
    jobs: int | None,
    warm: bool,
    out: Path,
) -> None:
    options = RunOptions(config_path=own or write_config(out / "targets.json"), jobs=jobs, warm=warm, out=out)
    config = options.load_config()
    chosen = set(map(plain_name, choose_targets(config, names)))
    targets = [each for each in config.targets.values() if plain_name(each) in chosen and each.provider in dialects]
    if not targets:
        raise click.UsageError("None of those targets speaks that dialect.")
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
