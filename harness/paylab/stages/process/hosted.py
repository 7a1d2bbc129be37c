"""Runs one of paylab's own packages in a child of the fork server, as if it had just been started."""

import importlib
import os
import signal
import sys
from multiprocessing.connection import Connection

from paylab.stages.process.family import end_with_server
from paylab.stages.process.messages import Host


def main(harness: Connection, lifeline: int) -> int:
    order: Host = harness.recv()
    harness.close()
    end_with_server(lifeline, signal.SIGKILL)
    os.environ.clear()
    os.environ.update(order.env)
    sys.argv = order.argv
    package, *arguments = order.argv
    return importlib.import_module(f"{package}.cli").main(arguments) or 0
