"""Keeps a lab running, shows what happens in it, and carries out commands."""

import shlex
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import click

from paylab.cli.up.channels import CommandSocket, StdinLines
from paylab.cli.up.commands import Commands
from paylab.cli.up.live_log import LiveLog
from paylab.errors import InputError, Interrupted, TargetError
from paylab.reports.terminal import error_block, labelled, printable
from paylab.runner.manual_lab import ManualLab, manual_lab
from paylab.runner.session import signals_interrupt
from paylab.stages.runtimes import make_runtime

# The wait is on the proxy's events, so this is only how late a command can be noticed.
_LONG_POLL_S = 0.2


def run_until_stopped() -> None:
    """Until `quit`, Ctrl-C or SIGTERM, each of which is the ordinary way to end it."""
    stdin = StdinLines()  # First: with stdin closed, the next file to be opened takes its number.
    with signals_interrupt(), suppress(Interrupted), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="paylab-up-")))
        control = stack.enter_context(closing(CommandSocket(folder / "lab")))
        runtime = stack.enter_context(closing(make_runtime("process")))
        lab = stack.enter_context(manual_lab(runtime, folder))
        _introduce(lab, control)
        _Console(lab).run(stdin, control)
    click.echo("The lab has stopped.")


def _introduce(lab: ManualLab, control: CommandSocket) -> None:
    rows = [
        ("url", f"{lab.provider_url}  (through the proxy; Stripe and native dialects)"),
        ("direct", f"{lab.provider_direct_url}  (not through the proxy)"),
        ("key", lab.lab.keys[1]),
        ("tenant-2", lab.lab.keys[2]),
        ("control", shlex.join(["paylab", "up", "--tell", str(control.path), "help"])),
    ]
    click.echo("\n".join(["The provider and the proxy are running.", *labelled(rows)]))
    click.echo("Type a fault such as `lose-response`, then `off`, `ledger` or `help`. Ctrl-C stops the lab.")


class _Console:
    def __init__(self, lab: ManualLab) -> None:
        self._lab = lab.lab
        self._commands = Commands(lab)
        self._log = LiveLog()
        self._shown = 0

    def run(self, stdin: StdinLines, control: CommandSocket) -> None:
        while not self._commands.has_quit:
            self._catch_up(_LONG_POLL_S)
            control.serve(self._run_command)
            for line in stdin.lines():
                try:
                    self._run_command(line)
                except InputError as error:
                    click.echo(error_block(error), err=True)

    def _run_command(self, line: str) -> list[str]:
        self._catch_up()
        try:
            answer = [printable(each) for each in self._commands.run_command(line)]
        except TargetError as error:
            raise InputError(f"The ledger has not settled: {error}.") from error
        self._catch_up()
        for each in answer:
            click.echo(each)
        return answer

    def _catch_up(self, wait_s: float = 0) -> None:
        self._lab.sync(wait_s)
        news, self._shown = self._lab.recorder.events[self._shown :], len(self._lab.recorder.events)
        for line in filter(None, map(self._log.line, news)):
            click.echo(line)
