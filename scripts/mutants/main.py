"""Plays the default scenarios on mutants of a sound tool and a sound shop, and prints how many were caught.

A run goes on from the results in --out, and plays again whatever other code or other scenarios gave.
The exit code is 1 if a survivor has no reading in readings.yaml, or if a result contradicts a reading.
"""

import shutil
import sys
from collections.abc import Generator
from concurrent.futures import as_completed
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

import click
from figures import load_readings, markdown, problems
from playing import Subject
from results import Result, Results
from sample import HERE, ROOT, SCOPE, Mutant, digest, draw, every_mutant

from paylab.evidence.folder import TRACE
from paylab.runner.session import open_session, signals_interrupt
from paylab.stages.runtimes import make_runtime
from paylab.trace.redact import Redactor
from paylab.trace.writer import TraceWriter

_LAB_FOLDERS = ("harness", "provider", "proxy", "shop", "tool")


def lab_digest() -> str:
    files = [file for name in _LAB_FOLDERS for file in (ROOT / name).rglob("*") if file.suffix in (".py", ".yaml")]
    return digest([*files, HERE / "playing.py", HERE / "start_target.py"])


def play(mutants: list[Mutant], results: Results, out: Path, jobs: int | None) -> Generator[tuple[Mutant, Result]]:
    """Mutants run side by side, and the cases of each in turn, so that none is played past its first violation."""
    folder, lab = out.resolve() / "last-run", lab_digest()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with (
        signals_interrupt(),
        closing(TraceWriter(folder / TRACE, Redactor(()))) as writer,
        open_session(make_runtime("process"), writer, folder, lambda plan: plan.name, jobs=jobs) as session,
    ):
        session.runner.saves_every_log = False
        subjects = {name: Subject(name, session, folder, lab) for name in sorted({each.target for each in mutants})}

        def play_one(mutant: Mutant) -> tuple[Mutant, Result]:
            return mutant, subjects[mutant.target].play(mutant, results.case_scores(mutant.id))

        for future in as_completed([session.pool.submit(play_one, mutant) for mutant in mutants]):
            yield future.result()


@click.command(help=__doc__)
@click.option("--only", multiple=True, metavar="GLOB", help="Play these mutants, whatever their results were.")
@click.option("--missed", is_flag=True, help="Play only survivors that are unread or read as flawed, and new mutants.")
@click.option("--seed", type=int, default=SCOPE["seed"], show_default=True)
@click.option("--sample", "size", type=click.IntRange(1), default=SCOPE["sample"], show_default=True)
@click.option("--jobs", type=click.IntRange(1))
@click.option("--out", type=click.Path(path_type=Path), default=Path("evidence/mutants"), show_default=True)
def main(only: tuple[str, ...], missed: bool, seed: int, size: int, jobs: int | None, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    every, lab = every_mutant(out), lab_digest()
    mutants = draw(every, seed, size)
    results, readings = Results(out / "results.jsonl"), load_readings(HERE / "readings.yaml")
    current = {id for id, result in results.by_id.items() if result.lab == lab}
    # No scenario should catch these, and each takes every case. So they come last.
    blameless = {id for reading in readings if reading.kind != "flawed" for id in reading.mutants}
    due = sorted((each for each in mutants if each.id not in current), key=lambda each: each.id in blameless)
    if only:
        due = [each for each in mutants if any(fnmatchcase(each.id, glob) for glob in only)]
    elif missed:
        caught = {id for id, result in results.by_id.items() if result.verdict != "survived"}
        due = [each for each in due if each.id not in caught | blameless]

    with closing(play(due, results, out, jobs)) as played:
        for number, (mutant, result) in enumerate(played if due else (), 1):
            results.add(mutant.id, result)
            click.echo(f"{number}/{len(due)} {result.verdict} {mutant.id} {result.case}\n    {mutant.change}", err=True)

    known = {each.id: results.by_id[each.id] for each in mutants if each.id in results.by_id}
    click.echo(f"Seed {seed} drew {len(mutants)} of {len(every)} mutants.\n")
    if old := len(mutants) - sum(result.lab == lab for result in known.values()):
        click.echo(f"This is not a whole run: {old} of them have not been played on today's code and scenarios.\n")
    click.echo(markdown([each for each in mutants if each.id in known], known, readings))
    if found := problems(known, readings):
        click.echo("\n".join(["", *found]), err=True)
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
