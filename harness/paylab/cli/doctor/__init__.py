"""`paylab doctor`."""

from pathlib import Path

import click

from paylab.errors import LabError


@click.command("doctor")
@click.option(
    "-c",
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also look for the commands and the database server of this config's targets.",
)
@click.pass_context
def command(context: click.Context, config_path: Path | None) -> None:
    """Say what this machine has and lacks, and how to mend it.

    It changes nothing and starts no target. Exits 0 if at least one runtime can work here, and 2 if none can.
    """
    from paylab.cli.doctor.table import examine, lines, working_runtimes
    from paylab.config.file import load_config

    rows = examine(list(load_config(config_path).targets.values()) if config_path else [])
    click.echo("\n".join(lines(rows)))
    context.exit(0 if working_runtimes(rows) else LabError.exit_code)
