"""Starts the fork server before the harness has imported its engine, so that the two import side by side."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from paylab.stages.process.client import ForkServer

_waiting: list[ForkServer] = []


@contextmanager
def head_start(builtins: Sequence[str]) -> Iterator[None]:
    """`builtins` is a guess at the packages of the run's targets. A wrong one costs time, and nothing else."""
    # The runtime would try again, and report the failure.
    with suppress(OSError):
        _waiting.append(ForkServer(builtins))
    try:
        yield
    finally:
        while _waiting:
            _waiting.pop().close()


def fork_server(builtins: Sequence[str]) -> ForkServer:
    """The one that had a head start, if it has these packages, or else a new one."""
    if _waiting and set(builtins) <= set(_waiting[-1].builtins):
        return _waiting.pop()
    return ForkServer(builtins)
