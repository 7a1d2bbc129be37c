"""`paylab up`."""

from pathlib import Path

import click


@click.command("up")
@click.option(
    "--tell",
    "socket_path",
    type=click.Path(path_type=Path),
    metavar="SOCKET",
    help="Give COMMAND to a lab that is running. It printed its SOCKET as it started.",
)
@click.argument("words", nargs=-1, metavar="[COMMAND]...")
def command(socket_path: Path | None, words: tuple[str, ...]) -> None:
    """Leave provider and proxy running, and switch faults by hand.

    It prints their addresses and fake keys, then each request and each movement of money. Type `help` there for the
    commands, or send them from another shell with --tell.
    """
    if bool(socket_path) != bool(words):
        raise click.UsageError("--tell and COMMAND go together, as in: paylab up --tell SOCKET lose-response")
    if socket_path:
        from paylab.cli.up.channels import tell

        click.echo("\n".join(tell(socket_path, words)))
    else:
        from paylab.cli.up.loop import run_until_stopped

        run_until_stopped()
