"""Starts a server on a stage, as a case would, only to list its tools."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, cast

from mcp_types import Tool

from paylab.clients.mcp import McpDriver
from paylab.config.target import Target
from paylab.errors import InputError, TargetError
from paylab.play.caller import Caller
from paylab.play.host import Host, own_output
from paylab.play.lab import Lab
from paylab.runner.session import signals_interrupt
from paylab.stages.runtimes import make_runtime
from paylab.trace.redact import Redactor
from paylab.trace.writer import Recorder, TraceWriter


class ToolListing(NamedTuple):
    tools: list[Tool]
    isolated: bool


def list_tools(target: Target, scratch: Path) -> ToolListing:
    with signals_interrupt(), ExitStack() as stack:
        writer = TraceWriter(scratch / "trace.jsonl", Redactor([]))
        stack.callback(writer.close)
        runtime = make_runtime("process")
        stack.callback(runtime.close)
        stage = runtime.stage(target)
        stack.callback(stage.close)
        host = Host(Lab(stage, Recorder(writer, "init")), target)
        stack.callback(host.close)
        try:
            return ToolListing(_ask_server(host), stage.isolated)
        except TargetError as error:
            raise InputError(
                f"No tools could be listed, so nothing was written: {error}\n{own_output(host.logs())}".strip(),
                next_step="It gets a clean environment and no network. Give it a variable with --env NAME=VALUE, "
                "or add --http if it serves HTTP.",
            ) from error


def _ask_server(host: Host) -> list[Tool]:
    caller = Caller(host)
    try:
        host.open()
        return cast(McpDriver, caller.connect()).tools
    finally:
        caller.close()
