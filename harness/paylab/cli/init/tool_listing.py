"""Starts a server on a stage, as a case would, only to list its tools."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click
from mcp_types import Tool

from paylab.config.target import Target
from paylab.errors import InputError, InterceptRefused, TargetError
from paylab.play.caller import Caller
from paylab.play.host import Host, own_output
from paylab.play.lab import Lab
from paylab.reports.terminal import printable
from paylab.runner.session import signals_interrupt
from paylab.stages.runtimes import make_runtime
from paylab.trace.redact import Redactor
from paylab.trace.writer import Recorder, TraceWriter

if TYPE_CHECKING:
    from paylab.clients.mcp import McpDriver


def list_tools(target: Target, scratch: Path) -> tuple[list[Tool], bool]:
    """Also returns whether the server was cut off from the network."""
    try:
        return _list_tools(target, scratch / "trace.jsonl")
    except InterceptRefused as refused:
        # It is the draft that asks for `intercept`, and the user has no file yet from which to take it out.
        click.echo(
            f"{printable(str(refused))}\nNo tool is called now. Before a run, take `intercept` out of the draft."
        )
        return _list_tools(target.model_copy(update={"intercept": []}), scratch / "second-trace.jsonl")


def _list_tools(target: Target, trace: Path) -> tuple[list[Tool], bool]:
    with (
        signals_interrupt(),
        closing(TraceWriter(trace, Redactor())) as writer,
        closing(make_runtime("process")) as runtime,
        closing(runtime.stage(target)) as stage,
        closing(Host(Lab(stage, Recorder(writer, "init")), target)) as host,
    ):
        try:
            with closing(Caller(host)) as caller:
                host.open()
                return cast("McpDriver", caller.connect()).tools, stage.isolated
        except TargetError as error:
            raise InputError(
                f"No tools could be listed, so nothing was written: {error}\n{own_output(host.logs())}".strip(),
                next_step="It gets a clean environment and no network. Give it a variable with --env NAME=VALUE, "
                "or add --http if it serves HTTP.",
            ) from error
