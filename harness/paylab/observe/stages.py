"""Plays stories on fresh stages, as a run plays its cases. The trace is thrown away."""

import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from paylab.config.target import Target
from paylab.observe.context import ObserverContext
from paylab.observe.readings import Played
from paylab.observe.stories import Story
from paylab.play.baseline import BaselineFacts
from paylab.play.host import Host, own_output
from paylab.play.lab import Lab
from paylab.play.player import play
from paylab.play.setup import Snapshots
from paylab.runner.session import signals_interrupt
from paylab.stages.base import Runtime
from paylab.stages.open_files import fit_jobs
from paylab.stages.runtimes import make_runtime
from paylab.trace import events as ev
from paylab.trace.case import Case
from paylab.trace.redact import Redactor
from paylab.trace.writer import Recorder, TraceWriter


class Stages:
    """Safe to use from several threads."""

    def __init__(self, runtime: Runtime, writer: TraceWriter, snapshots: Snapshots, pool: ThreadPoolExecutor) -> None:
        self._runtime, self._writer, self._snapshots, self.pool = runtime, writer, snapshots, pool
        self.redactor = writer.redactor
        self.is_isolated = True
        self._numbers = itertools.count(1)

    def play(
        self,
        target: Target,
        story: Story,
        baseline: BaselineFacts | None = None,
        *,
        queries: Mapping[str, str] | None = None,
        at_end: Callable[[ObserverContext], None] = lambda _: None,
    ) -> Played:
        recorder = Recorder(self._writer, f"{target.name}/{next(self._numbers)}")
        with (
            closing(self._runtime.stage(target)) as stage,
            closing(Host(Lab(stage, recorder), target, self._snapshots.of(target))) as host,
            closing(ObserverContext(host, story, baseline, at_end, queries)) as context,
        ):
            play(context, story.scenario.steps, context.open)
            host.lab.check()
            self.is_isolated &= stage.isolated
            played = context.played
            played.case = Case(recorder.events)
            played.failure = next((each.reason for each in recorder.of(ev.CaseDoubted)), "")
            played.unfit = next((each.reason for each in recorder.of(ev.CaseSkipped)), "")
            played.output = own_output(host.logs())
            return played


@contextmanager
def open_stages(secrets: Sequence[str], jobs: int | None) -> Iterator[Stages]:
    with (
        signals_interrupt(),
        tempfile.TemporaryDirectory(prefix="paylab-observe-") as scratch,
        closing(TraceWriter(Path(scratch, "trace.jsonl"), Redactor(secrets))) as writer,
        closing(Snapshots()) as snapshots,
        closing(make_runtime("process")) as runtime,
    ):
        pool = ThreadPoolExecutor(fit_jobs(jobs, runtime.default_jobs()), "story")
        try:
            yield Stages(runtime, writer, snapshots, pool)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            # Taking their stages away is what ends the stories that still run.
            runtime.close()
            pool.shutdown()
