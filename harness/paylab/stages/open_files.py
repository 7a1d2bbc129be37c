"""How many cases fit in the number of files that a process may have open. On macOS that number starts at 256."""

import os
import sys
from contextlib import suppress

from paylab.errors import InputError

# Enough for the most jobs that `--jobs` takes, and below the 10240 that macOS allows at most.
_WANTED = 8192
# A case's ports, its children's pipes and its connections.
_PER_JOB = 40
# The trace, the fork server, the preloaders, a spare stage and the files of a pack.
_BESIDE_JOBS = 44


def raise_limit() -> None:
    """It changes the whole process, so only the `paylab` command calls it."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _WANTED:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (_WANTED if hard < 0 else min(_WANTED, hard), hard))


def limit() -> int:
    allowed = os.sysconf("SC_OPEN_MAX")
    return allowed if allowed > 0 else _WANTED


def needed_for(jobs: int) -> int:
    return _BESIDE_JOBS + jobs * _PER_JOB


def most_jobs() -> int:
    return max(limit() - _BESIDE_JOBS, 0) // _PER_JOB


def fit_jobs(asked: int | None, usual: int) -> int:
    """`usual` gives way to the limit. What the user asked for does not."""
    most, jobs = most_jobs(), asked or 1
    if jobs > most:
        fewer = f"Use `--jobs {most}`, or raise" if most else "Raise"
        raise InputError(
            f"{f'`--jobs {jobs}`' if jobs > 1 else 'A case'} needs about {needed_for(jobs)} open files, "
            f"and this process may have {limit()}.",
            next_step=f"{fewer} the limit with `ulimit -n {needed_for(jobs)}`. Above the hard limit, that takes root.",
        )
    return asked or min(usual, most)
