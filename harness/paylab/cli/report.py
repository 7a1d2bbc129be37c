"""`paylab report`."""

from pathlib import Path

import click


@click.command("report")
@click.argument("folder", type=click.Path(path_type=Path), metavar="DIR")
@click.pass_context
def command(context: click.Context, folder: Path) -> None:
    """Draw a pack again from its trace.

    It takes the partial trace of a killed run too, and marks it as incomplete. The exit code is that of the verdicts,
    and never 0 for an incomplete run.
    """
    from paylab.checks.summary import EXIT_DOUBT, EXIT_VIOLATION, is_failure
    from paylab.evidence.folder import REVIEW
    from paylab.evidence.redraw import redraw
    from paylab.evidence.step_summary import publish_step_summary
    from paylab.reports import overview, phrases
    from paylab.reports.terminal import printable

    summary, remarks = redraw(folder)
    publish_step_summary(folder)
    lines = [*remarks, f"{overview.headline(summary)[1]}. {phrases.totals(summary)}", f"Open {folder / REVIEW}"]
    click.echo("\n".join(map(printable, lines)))
    if summary.complete:
        context.exit(summary.exit_code)
    context.exit(EXIT_VIOLATION if any(map(is_failure, summary.findings)) else EXIT_DOUBT)
