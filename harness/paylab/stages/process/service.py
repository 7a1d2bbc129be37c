"""Runs the provider or the proxy in a child of the fork server, as if it had just been started."""

import importlib
import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from paylab.stages.process.messages import StartService
from paylab.stages.process.process_tree import end_with_server

_PACKAGES = ("paylab_provider", "paylab_proxy")


def preload() -> None:
    """`rehearse` loads what a package's libraries put off until first use. It leaves nothing behind."""
    for package in _PACKAGES:
        # The child fails in the same way, in the log of the part that it concerns.
        with suppress(Exception):
            importlib.import_module(f"{package}.cli").rehearse()


def main(harness: Connection, server_pipe: int) -> int:
    request: StartService = harness.recv()
    harness.close()
    end_with_server(server_pipe, signal.SIGKILL)
    os.environ.clear()
    os.environ.update(request.env)
    sys.argv = request.argv
    package, *arguments = request.argv
    return importlib.import_module(f"{package}.cli").main(arguments) or 0
