"""`paylab verify`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from paylab.reports.terminal import coloured, labelled, printable

if TYPE_CHECKING:
    from paylab.evidence.verify import Verification

_MOST_PROBLEMS = 100


@click.command("verify")
@click.argument("path", type=click.Path(path_type=Path), metavar="DIR_OR_ZIP")
@click.pass_context
def command(context: click.Context, path: Path) -> None:
    """Check a pack's hashes, and judge its trace again.

    Exits 0 if the evidence is sound, whatever its verdicts are, and 1 if it is not. It needs no network, Docker or
    Toxiproxy, writes nothing, and runs nothing from the pack.
    """
    from paylab.evidence.opened import open_pack
    from paylab.evidence.verify import verify

    with open_pack(path) as pack:
        result = verify(pack)
    label = coloured("FAILED", "red") if result.problems else coloured("VERIFIED", "green")
    rows = _failure_rows(result, path) if result.problems else _success_rows(result)
    click.echo("\n".join([f"{label}  {printable(str(path))}", *labelled(rows)]))
    context.exit(1 if result.problems else 0)


def _failure_rows(result: "Verification", path: Path) -> Iterator[tuple[str, str]]:
    yield from (("problem", printable(problem[:500])) for problem in result.problems[:_MOST_PROBLEMS])
    if len(result.problems) > _MOST_PROBLEMS:
        yield "", f"and {len(result.problems) - _MOST_PROBLEMS} more"
    if result.manifest is None and result.judged and not result.judged.summary.complete:
        yield "next", printable(f"The run was cut short. `paylab report {path}` makes a pack of its trace.")


def _success_rows(result: "Verification") -> Iterator[tuple[str, str]]:
    from paylab.reports import overview, phrases, problems

    assert result.judged
    summary = result.judged.summary
    yield "files", f"{len(result.checked)} match the manifest."
    yield "verdicts", f"Judged again, the trace gives those of findings.json. {phrases.totals(summary)}"
    yield "rules", "\n".join(map(printable, _rules_lines(result.corrections, summary.rules.version)))
    yield "result", printable(f"{overview.headline(summary)[1]}.")
    yield "", "\n".join(map(printable, overview.cautions(summary)))
    yield "new" if summary.known else "problems", "\n".join(printable(problems.line(each)) for each in summary.problems)
    yield "known", "\n".join(printable(f"{label}  {text}") for label, text in problems.known_lines(summary))
    if result.absent:
        yield "public", printable(f"This pack cannot check what it leaves out: {_by_folder(result.absent)}.")
    if result.not_covered:
        yield "beside", printable(f"Not covered by the manifest: {', '.join(result.not_covered)}")
    yield "note", "\n".join(map(printable, result.remarks))
    yield "digest", f"{result.digest}  sha256.json"
    yield "", f"{overview.INTEGRITY}\nPublish this digest, or compare it with the one that the author published."


def _rules_lines(corrections: list[str], version: int) -> Iterator[str]:
    from paylab.checks.rules import CURRENT_VERSION

    if version == CURRENT_VERSION:
        yield f"Version {version}, which is today's."
        return
    today = "would judge these cases otherwise:" if corrections else "gives the same verdicts."
    yield f"Version {version}, as the run recorded. Today's version {CURRENT_VERSION} {today}"
    yield from corrections[:_MOST_PROBLEMS]
    if len(corrections) > _MOST_PROBLEMS:
        yield f"and {len(corrections) - _MOST_PROBLEMS} more"


def _by_folder(paths: list[str]) -> str:
    counts = Counter("".join(path.partition("/")[:2]) for path in paths)
    return ", ".join(f"{count} in {name}" if name.endswith("/") else name for name, count in counts.items())
