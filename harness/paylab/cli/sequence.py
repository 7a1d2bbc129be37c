"""`paylab sequence`."""

from pathlib import Path

import click

from paylab.cli import options
from paylab.stages import refuse_on_windows

_ADAPTER = "--adapter"


class _EndsWithArgv(click.Command):
    """All that follows --adapter is the adapter's, its own options too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for index, word in enumerate(args):
            name, equals, first = word.partition("=")
            if name == _ADAPTER:
                argv = [*([first] if equals else []), *args[index + 1 :]]
                argv = argv[1:] if argv[:1] == ["--"] else argv
                args = [*args[:index], *(f"{_ADAPTER}={each}" for each in argv)]
                break
        return super().parse_args(ctx, args)


@click.command("sequence", cls=_EndsWithArgv)
@click.argument("file", type=click.Path(path_type=Path))
@options.out
@click.option(_ADAPTER, "argv", multiple=True, required=True, metavar="ARGV...", help="Its command. This comes last.")
@click.pass_context
def command(context: click.Context, file: Path, out: Path, argv: tuple[str, ...]) -> None:
    """Deliver a file's events through an adapter, and judge what it stored.

    It needs neither Docker nor Toxiproxy. No shell reads the adapter's command.
    """
    refuse_on_windows("`paylab sequence`")
    from paylab.runner.sequence import run_sequence

    context.exit(run_sequence(file, out, argv))
