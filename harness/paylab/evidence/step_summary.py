"""Copies a pack's `summary.md` to the summary page of a GitHub Actions job."""

import os
from pathlib import Path

import click

from paylab.errors import writing_to
from paylab.evidence.folder import SUMMARY
from paylab.reports.terminal import printable


def publish_step_summary(folder: Path) -> None:
    """The verdict does not depend on it, so a failure here is only mentioned."""
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with writing_to(Path(name)), open(name, "ab") as page:
            page.write((folder / SUMMARY).read_bytes() + b"\n")
    except OSError as error:
        click.echo(f"The summary could not be added to GITHUB_STEP_SUMMARY: {printable(str(error))}", err=True)
