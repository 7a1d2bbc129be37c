"""`paylab merge`."""

from pathlib import Path

import click

from paylab.cli import options


@click.command("merge")
@click.argument("shards", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="DIR...")
@options.out
@click.pass_context
def command(context: click.Context, shards: tuple[Path, ...], out: Path) -> None:
    """Join the packs of a sharded run into one.

    Each is a folder or its pack.zip. Missing, repeated and mismatched shards are refused. The exit code is that of the
    whole run.
    """
    from paylab.evidence.merge import merge
    from paylab.evidence.step_summary import publish_step_summary
    from paylab.reports import console

    summary, folder = merge(shards, out)
    publish_step_summary(folder)
    console.report(summary, folder)
    context.exit(summary.exit_code)
