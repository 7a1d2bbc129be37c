"""One run from start to end: its runtime, its trace, and a clean stop whatever happens."""

import platform
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from types import FrameType
from typing import Any

from paylab import __version__
from paylab.config.target import BaseTarget
from paylab.errors import Interrupted, PaylabError
from paylab.runner.cases import CaseRunner
from paylab.runner.families import FAMILIES
from paylab.runner.plan import Plan
from paylab.stages.base import Runtime
from paylab.trace import events as ev
from paylab.trace.writer import TraceWriter

_LIBRARIES = ("mcp", "toxiproxy-python", "requests", "pydantic")
_GIT_TIMEOUT_S = 10


@dataclass
class Session:
    writer: TraceWriter
    runner: CaseRunner
    pool: ThreadPoolExecutor
    jobs: int


@contextmanager
def open_session(
    runtime: Runtime,
    writer: TraceWriter,
    folder: Path,
    rerun_command: Callable[[Plan], str],
    *,
    jobs: int | None = None,
    keep: bool = False,
    shard: tuple[int, int] | None = None,
) -> Iterator[Session]:
    """Closes the runtime. If the block raises, no case is running any more by the time that the error comes out."""
    jobs = 1 if keep else jobs or runtime.default_jobs()
    runner = CaseRunner(runtime, writer, folder, rerun_command, keep=keep, label=f".shard-{shard[0]}" if shard else "")
    pool = ThreadPoolExecutor(jobs, "case")
    try:
        yield Session(writer, runner, pool, jobs)
        runner.leave_last_standing()
    except BaseException:
        # Taking their stages away is what ends the cases that still run.
        with suppress(PaylabError):
            runtime.close()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        runner.seeds.close()
    runtime.close()


@contextmanager
def recorded_run(writer: TraceWriter, started: ev.RunStarted) -> Iterator[ev.RunFinished]:
    """Yields the run's last event, for the block to add to. Closes the trace."""
    started.versions = {"paylab": __version__, "python": platform.python_version(), "system": platform.platform()}
    started.versions |= {name: metadata.version(name) for name in _LIBRARIES}
    finished = ev.RunFinished()
    try:
        writer.write(started)
        yield finished
        writer.write(finished)
    except BaseException as error:
        with suppress(PaylabError):
            writer.write(ev.RunFailed(reason=str(error) or type(error).__name__))
        raise
    finally:
        writer.close()


@contextmanager
def signals_interrupt() -> Iterator[None]:
    """Turn the first Ctrl-C or SIGTERM into Interrupted. Later ones must not cut the clean-up short."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def interrupt(number: int, _: FrameType | None) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_IGN)
        raise Interrupted(number)

    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def describe(target: BaseTarget, planned: list[str], not_run: dict[str, str]) -> ev.TargetDescribed:
    family = FAMILIES[target.family]
    config: dict[str, Any] = target.model_dump(mode="json", exclude_unset=True, exclude={"reference"})
    return ev.TargetDescribed(
        name=target.name,
        kind=config.get("kind", target.family),
        config=config,
        commit=None if target.reference else _commit(target.folder),
        reference=target.reference and ev.Expectation(**target.reference.model_dump()),
        warnings=family.warnings(target),
        assumptions=family.assumptions(target),
        planned=planned,
        not_run=not_run,
    )


def _commit(folder: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=_GIT_TIMEOUT_S, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
