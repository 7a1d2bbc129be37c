"""`paylab list`."""

from pathlib import Path

import click

from paylab.cli import options


@click.command("list")
@options.config
@click.option("--markdown", is_flag=True, help="Print the scenarios as a page of documentation.")
def command(config_path: Path | None, markdown: bool) -> None:
    """Show every scenario and what it asks, and the targets."""
    from paylab.config.catalogue import load_catalogue
    from paylab.config.file import REFERENCE_CONFIG, load_config
    from paylab.reports.listing import as_markdown, as_text

    config = load_config(config_path or REFERENCE_CONFIG)
    scenarios = [entry.scenario for entry in load_catalogue(config.scenario_paths)]
    click.echo(as_markdown(scenarios) if markdown else as_text(scenarios, config.targets.values()))
