"""`paylab accept`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from paylab.reports.terminal import printable

if TYPE_CHECKING:
    from paylab.evidence.accept import Accepted


@click.command("accept")
@click.argument("path", type=click.Path(path_type=Path), metavar="DIR_OR_ZIP")
@click.option(
    "-c",
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    required=True,
    metavar="FILE",
    help="Your paylab.yaml. Its key `known` names the file to write.",
)
def command(path: Path, config_path: Path) -> None:
    """Record a pack's violations as known.

    Later runs still play their cases, and fail only on what is new. It removes the entries that are fixed.
    """
    from paylab.config.file import load_config
    from paylab.evidence.accept import accept

    click.echo("\n".join(map(printable, _lines(accept(path, load_config(config_path))))))


def _lines(done: "Accepted") -> Iterator[str]:
    from paylab.reports.phrases import plural

    for problem in done.added:
        yield f"Accepted: {problem.target}: {problem.title} ({plural(len(problem.cases), 'case')})."
    yield from (f"Removed, since no case shows it now: {each.target}: {each.problem}." for each in done.removed)
    yield from (f"Its `until` has passed, so it still fails: {each.target}: {each.problem}." for each in done.expired)
    yield f"{done.path} lists {plural(len(done.entries), 'known problem')}. Keep it in version control."
    if doubts := done.summary.counts["inconclusive"]:
        yield f"Doubt cannot be accepted. Runs exit with 3 until you mend or `skip` {plural(doubts, 'such case')}."
    for each in done.summary.failed_baselines:
        yield f"{each.target} fails {each.scenario}, so nothing else is played on it. Runs exit with 3 until it holds."
