"""What every command that runs cases does around them: evidence folder, trace, pack and the closing report."""

import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from paylab.checks.summary import Summary, is_failure
from paylab.config.catalogue import BUILT_IN_SUFFIX, load_catalogue, load_entries
from paylab.config.file import REFERENCE_CONFIG, Config, load_config
from paylab.config.target import Target
from paylab.errors import InputError, PaylabError
from paylab.evidence.folder import EARLIER_RUNS, PACK_NAMES, TRACE, claim_folder
from paylab.evidence.pack import write_pack
from paylab.evidence.source_copies import save_inputs
from paylab.evidence.step_summary import publish_step_summary
from paylab.reports import console
from paylab.reports.phrases import plural
from paylab.reports.progress import ProgressLine
from paylab.reports.terminal import printable
from paylab.runner.agents import model_keys
from paylab.runner.cases import Played
from paylab.runner.last_failed import failed_cases
from paylab.runner.plan import Plan
from paylab.runner.schedule import play_selection
from paylab.runner.selection import Filters, Selection, select
from paylab.runner.session import (
    Session,
    open_session,
    recorded_run,
    signals_interrupt,
)
from paylab.stages import default_runtime, usable_runtime
from paylab.stages.runtimes import make_runtime
from paylab.trace import events as ev
from paylab.trace.local_paths import LocalPaths, shell_command
from paylab.trace.reader import lines_of, read_events
from paylab.trace.redact import Redactor
from paylab.trace.writer import TraceWriter

# Ctrl-C must end a run within two seconds, and judging this much of a trace takes about a quarter of one.
_QUICKLY_JUDGED_BYTES = 500_000


@dataclass(frozen=True)
class RunOptions:
    config_path: Path | None = None
    runtime_name: str | None = None
    jobs: int | None = None
    keep: bool = False
    # None leaves it to the command.
    warm: bool | None = None
    fail_fast: bool = False
    last_failed: bool = False
    out: Path = Path("evidence")
    scenario_paths: Sequence[Path] = ()
    # The text of a scenario file.
    inline: str | None = None

    @property
    def runtime(self) -> str:
        return usable_runtime(self.runtime_name or default_runtime())

    @property
    def needs_containers_made(self) -> bool:
        """Whether Compose is asked for from outside the harness service."""
        return self.runtime == "compose" and default_runtime() != "compose"

    def is_warm(self, by_default: bool = False) -> bool:
        if self.warm and self.runtime != "process":
            console.warn(["--warm has no effect under Compose, where each case gets new containers."])
        return self.runtime == "process" and (by_default if self.warm is None else self.warm)

    def load_config(self) -> Config:
        return load_config(self.config_path or REFERENCE_CONFIG)

    def rerun_command(self, plan: Plan, given: Sequence[str] = ()) -> str:
        """`given` names the scenarios of the command line, if the run has others too."""
        # A built-in scenario has its longer name only beside the user's own.
        is_plain = plan.is_baseline and BUILT_IN_SUFFIX not in plan.name
        options = replace(self, scenario_paths=(), inline=None) if is_plain else self
        # Beside those of the command line, another scenario is chosen only by its suite.
        suites = [plan.scenario.suite] if given and not is_plain and plan.scenario.name not in given else []
        # A baseline is repeated only in a run that has other cases.
        return options.command(Filters(suites, [] if plan.repeated else [plan.name], [plan.target.name]))

    def command(self, filters: Filters) -> str:
        words = ["paylab", "run", *(["-c", str(self.config_path)] if self.config_path else [])]
        if self.runtime == "compose" and self.runtime_name is None:
            words[:1] = ["docker", "compose", "run", "--rm", "harness"]
        elif self.runtime_name == "compose":
            words += ["--runtime", "compose"]
        flags: dict[str, Sequence[object]] = {
            "--scenario": self.scenario_paths,
            "--suite": filters.suites,
            "--only": filters.only,
            "--target": filters.targets,
            "--inline": [self.inline] if self.inline else [],
        }
        return shell_command(
            [*words, *(word for flag, own in flags.items() for each in own for word in (flag, str(each)))]
        )


@dataclass
class Evidence:
    folder: Path
    writer: TraceWriter
    finished: ev.RunFinished
    # The run's own events so far, which say what is expected of each target.
    heading: Summary
    # Known once the block has ended.
    exit_code: int = 2


@contextmanager
def recording(
    out: Path, started: ev.RunStarted, secrets: Sequence[str] = (), quiet: bool = False
) -> Iterator[Evidence]:
    """Open a trace for the block. Afterwards judge it from the file, as a stranger would, and write the pack."""
    with signals_interrupt(), claim_folder(out) as folder:
        writer = TraceWriter(folder / TRACE, Redactor(secrets, LocalPaths.of_this_process()))
        try:
            with recorded_run(writer, started) as finished:
                evidence = Evidence(folder, writer, finished, Summary(runs=[started]))
                yield evidence
        except BaseException as error:
            if isinstance(error, PaylabError):
                error.args = (writer.redactor.without_secrets(str(error)),)  # It may quote a service's output.
            # The first failure is the one to report, and the trace alone is enough for `paylab report`.
            with suppress(PaylabError, OSError):
                _sum_up_so_far(folder, isinstance(error, KeyboardInterrupt))
            raise
        summary = write_pack(folder)
        publish_step_summary(folder)
        evidence.exit_code = summary.exit_code
        if not quiet:
            console.report(summary, folder)


def _sum_up_so_far(folder: Path, interrupted: bool) -> None:
    hint = ""
    if interrupted and (folder / TRACE).stat().st_size > _QUICKLY_JUDGED_BYTES:
        hint = f" To judge it, run: {shlex.join(['paylab', 'report', str(folder)])}"
    else:
        write_pack(folder, in_haste=True)
        publish_step_summary(folder)
    console.say(f"The evidence so far is in {folder}.{hint}", to_stderr=True)


def run(options: RunOptions, filters: Filters) -> int:
    config = options.load_config()
    if options.last_failed:
        filters = replace(filters, cases=failed_cases(options.out))
    with _inline_file(options.inline) as files:
        selection = choose(config, replace(options, scenario_paths=[*options.scenario_paths, *files]), filters)
        return _run(config, selection, options)


@contextmanager
def _inline_file(text: str | None) -> Iterator[list[Path]]:
    """So that it is read, and copied into the pack, as any scenario is."""
    if text is None:
        yield []
        return
    with tempfile.TemporaryDirectory(prefix="paylab-") as folder:
        (path := Path(folder, "inline.yaml")).write_bytes(os.fsencode(text))
        try:
            yield [path]
        except InputError as error:
            error.args = (str(error).replace(str(path), "--inline"),)
            raise


def _run(config: Config, selection: Selection, options: RunOptions) -> int:
    model_keys(selection.targets, options.runtime)
    if options.needs_containers_made:
        return launch_in_containers(options, selection.targets)
    if options.last_failed and not selection.filters.cases:
        why = "Every case passed" if (options.out / TRACE).exists() else "There is no earlier run"
        console.say(f"{why} in {options.out}, so --last-failed leaves nothing out.")
    console.introduce(selection.targets, f"Running {plural(len(selection.plans), 'case')}", options.runtime)
    for target in selection.targets:
        console.warn(f"{target.name}: {each}" for each in selection.idle_skips(target))
        if target.agent and (bound := selection.most_requests(target)):
            console.say(f"{target.name}: {printable(bound)}")
    return play(config, selection, options, _show_case).exit_code


def _show_case(played: Played) -> None:
    if not (played.plan.probe and played.finding.verdict == "held"):
        console.progress(played.finding)


def choose(config: Config, options: RunOptions, filters: Filters) -> Selection:
    entries = load_catalogue([*config.scenario_paths, *options.scenario_paths])
    given = [entry.scenario.name for path in options.scenario_paths for entry in load_entries(path)]
    return select(config, entries, replace(filters, given=given))


def play(
    config: Config, selection: Selection, options: RunOptions, on_case: Callable[[Played], None], quiet: bool = False
) -> Evidence:
    with playing(config, selection, options, quiet) as (evidence, session), closing(ProgressLine(not quiet)) as line:
        is_enough = partial(_fails_the_run, evidence.heading) if options.fail_fast else lambda _: False
        for played, left in play_selection(selection, session.runner, session.pool, session.jobs, is_enough):
            line.clear()
            on_case(played)
            line.show(bool(played.case.of(ev.PartStarted)), left)
        line.clear()
        if options.keep and (stage := session.runner.hosts.keep_last_running()):
            console.kept(stage.inspection())
    return evidence


def _fails_the_run(heading: Summary, played: Played) -> bool:
    return played.finding.verdict == "violated" and is_failure(heading.with_expectation(played.finding))


@contextmanager
def playing(
    config: Config, selection: Selection, options: RunOptions, quiet: bool = False
) -> Iterator[tuple[Evidence, Session]]:
    """A recorded run that is ready for the selection's cases."""
    filters = selection.filters
    chosen: dict[str, Any] = {name: list(getattr(filters, name)) for name in ("suites", "only", "targets", "given")}
    chosen |= {"fail_fast": True} if options.fail_fast else {}
    chosen |= {"last_failed": True} if filters.cases else {}
    started = ev.RunStarted(runtime=options.runtime, selection=chosen, shard=filters.shard)
    used = {plan.scenario.name for plan in selection.plans}
    secrets = [*config.secrets, *model_keys(selection.targets, options.runtime)]
    with recording(_sparing_inputs(options), started, secrets, quiet) as evidence:
        files = {entry.path for entry in selection.entries if entry.scenario.name in used}
        save_inputs(evidence.folder, config, sorted(files), evidence.writer.redactor)
        shown = replace(options, inline=options.inline and evidence.writer.redactor.text(options.inline))
        with open_session(
            make_runtime(options.runtime),
            evidence.writer,
            evidence.folder,
            partial(shown.rerun_command, given=filters.given),
            jobs=options.jobs,
            keep=options.keep,
            shard=filters.shard,
            warm=options.is_warm(),
        ) as session:
            for target in selection.targets:
                evidence.heading.add_event(evidence.writer.write(selection.describe(target, shown.command)))
            yield evidence, session


def _sparing_inputs(options: RunOptions) -> Path:
    """A run that replays a file or a schedule of the pack in `--out` must not move that pack aside."""
    packed = [(options.out / name).resolve() for name in PACK_NAMES]
    replays = any(path.resolve().is_relative_to(part) for path in options.scenario_paths for part in packed)
    replays = replays or (bool(options.inline) and _holds_a_search(options.out))
    return options.out / EARLIER_RUNS / "replay" if replays else options.out


def _holds_a_search(folder: Path) -> bool:
    with suppress(OSError, InputError), (folder / TRACE).open("rb") as trace:
        first = next(read_events(lines_of(trace)), None)
        return isinstance(first, ev.RunStarted) and first.command == "explore"
    return False


def launch_in_containers(options: RunOptions, targets: Sequence[Target]) -> int:
    """Run this very command again, in the harness service of a Compose project that is made for it."""
    from paylab.stages.compose.launcher import launch

    services = [service for target in targets for service in target.services]
    with signals_interrupt():
        return launch(sys.argv[1:], options.config_path, Path(os.path.abspath(options.out)), services)
