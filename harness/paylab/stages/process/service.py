"""Runs one of paylab's own packages in a child of the fork server, as if it had just been started."""

import importlib
import os
import signal
import sys
from multiprocessing.connection import Connection

from paylab.stages.process.messages import StartService
from paylab.stages.process.process_tree import end_with_server


def main(harness: Connection, server_pipe: int) -> int:
    request: StartService = harness.recv()
    harness.close()
    end_with_server(server_pipe, signal.SIGKILL)
    os.environ.clear()
    os.environ.update(request.env)
    sys.argv = request.argv
    package, *arguments = request.argv
    return importlib.import_module(f"{package}.cli").main(arguments) or 0
