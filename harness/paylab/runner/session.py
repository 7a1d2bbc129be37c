"""One run from start to end: its runtime, its trace, and a clean stop whatever happens."""

import platform
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from types import FrameType

from paylab import __version__
from paylab.checks.rules import CURRENT_VERSION
from paylab.errors import InputError, Interrupted, PaylabError
from paylab.runner.cases import CaseRunner
from paylab.runner.hosts import Hosts
from paylab.runner.plan import Plan
from paylab.runner.warm import WarmStages
from paylab.stages.base import Runtime
from paylab.stages.open_files import fit_jobs
from paylab.trace import events as ev
from paylab.trace.writer import TraceWriter

_LIBRARIES = ("mcp", "toxiproxy-python", "httpx2", "pydantic")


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
    load: float = 1,
    keep: bool = False,
    shard: tuple[int, int] | None = None,
    warm: bool = False,
) -> Iterator[Session]:
    """Closes the runtime. If the block raises, no case is running any more by the time that the error comes out.

    Without `jobs`, it runs `load` times the runtime's default, or as many as the limit on open files allows.
    """
    try:
        jobs = fit_jobs(1 if keep else jobs, int(runtime.default_jobs() * load))
    except InputError:
        runtime.close()
        raise
    hosts = Hosts(runtime, keep=keep)
    stages, label = WarmStages(hosts, writer, jobs), f".shard-{shard[0]}" if shard else ""
    runner = CaseRunner(hosts, writer, folder, rerun_command, label=label, warm=stages if warm else None)
    pool = ThreadPoolExecutor(jobs, "case")
    try:
        yield Session(writer, runner, pool, jobs)
        hosts.keep_last_running()
    except BaseException:
        # Taking their stages away is what ends the cases that still run.
        with suppress(PaylabError):
            runtime.close()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        stages.close()
        hosts.close()
    runtime.close()


@contextmanager
def recorded_run(writer: TraceWriter, started: ev.RunStarted) -> Iterator[ev.RunFinished]:
    """Yields the run's last event, for the block to add to. Closes the trace."""
    started.versions = {"paylab": __version__, "python": platform.python_version(), "system": platform.platform()}
    started.versions |= {name: metadata.version(name) for name in _LIBRARIES}
    started.rules = CURRENT_VERSION
    finished = ev.RunFinished()
    try:
        writer.write(started)
        yield finished
        writer.write(finished)
    except BaseException as error:
        with suppress(PaylabError):
            is_bug = isinstance(error, Exception) and not isinstance(error, PaylabError | OSError)
            reason = f"paylab has a bug ({error!r})" if is_bug else str(error) or type(error).__name__
            writer.write(ev.RunFailed(reason=reason))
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
