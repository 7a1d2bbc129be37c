"""The `paylab` command. A command's module is imported only when it is used or listed, and imports little itself."""

import importlib
import sys
import traceback
from typing import Any, NoReturn

import click

from paylab import __version__
from paylab.errors import Interrupted, LabError, PaylabError
from paylab.reports.terminal import error_block

_EXIT_CTRL_C = 130
# Each is the attribute `command` of the module of that name in paylab.commands.
COMMANDS = ("run", "explore", "verify", "report", "merge", "list", "init")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"paylab.commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """Exit code 1 means a violation, so no failure of paylab's own may end with Python's or click's 1."""
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.UsageError):
            raise
        except KeyboardInterrupt as stop:
            click.echo("Interrupted.", err=True)
            sys.exit(stop.exit_code if isinstance(stop, Interrupted) else _EXIT_CTRL_C)
        except PaylabError as error:
            _fail(error)
        except OSError as error:
            _fail(LabError(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}"))
        except Exception:
            traceback.print_exc()
            _fail(LabError("This is a bug in paylab, so there is no verdict."))


def _fail(error: PaylabError) -> NoReturn:
    click.echo(error_block(error), err=True)
    sys.exit(error.exit_code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="paylab", message="%(prog)s %(version)s")
def cli() -> None:
    """A failure lab for payment integrations.

    Exit codes: 0 all as expected, 1 a violation, 2 bad input or a broken lab, 3 something inconclusive.
    """


def main() -> None:
    cli(prog_name="paylab")
