"""The checks, the runtimes that each one concerns, and how the answers are printed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from subprocess import SubprocessError
from typing import NamedTuple

from paylab.cli.doctor import engine, machine, targets
from paylab.cli.doctor.result import Result
from paylab.config.target import Target
from paylab.reports.terminal import coloured, printable

PROCESS, COMPOSE = ("process",), ("compose",)
BOTH = PROCESS + COMPOSE

# A check returns None where it does not apply.
MACHINE_CHECKS: Sequence[tuple[str, tuple[str, ...], Callable[[], Result | None]]] = (
    ("Python", BOTH, machine.python),
    ("mcp", PROCESS, machine.mcp),
    ("temporary disk", PROCESS, machine.temporary_disk),
    ("this disk", BOTH, machine.working_disk),
    ("system", PROCESS, machine.system),
    ("Toxiproxy", PROCESS, machine.toxiproxy),
    ("isolation", PROCESS, machine.isolation),
    ("open files", PROCESS, machine.open_files),
    ("DOCKER_HOST", COMPOSE, engine.host),
    ("Docker engine", COMPOSE, engine.engine),
    ("Compose", COMPOSE, engine.compose),
)
TARGET_CHECKS: Sequence[tuple[str, tuple[str, ...], Callable[[Target], Result | None]]] = (
    ("commands", PROCESS, targets.commands),
    ("HTTPS hosts", PROCESS, targets.https_hosts),
    ("database", PROCESS, targets.database),
    ("service", COMPOSE, targets.service),
)
_COLOURS = {"ok": "green", "warning": "yellow", "lacking": "red"}
_STATE_WIDTH = max(map(len, _COLOURS))


class Row(NamedTuple):
    name: str
    runtimes: tuple[str, ...]
    result: Result


def examine(of_config: Sequence[Target]) -> list[Row]:
    checks = [*MACHINE_CHECKS]
    for target in of_config:
        checks += [(f"{target.name}: {name}", needs, partial(check, target)) for name, needs, check in TARGET_CHECKS]
    # Side by side, since several wait for another program.
    with ThreadPoolExecutor(len(MACHINE_CHECKS)) as pool:
        results = list(pool.map(_result_of, (check for _, _, check in checks)))
    return [Row(name, needs, result) for (name, needs, _), result in zip(checks, results, strict=True) if result]


def working_runtimes(rows: Sequence[Row]) -> list[str]:
    return [runtime for runtime in BOTH if not _lacking(rows, runtime)]


def lines(rows: Sequence[Row]) -> Iterator[str]:
    width = max(len(printable(row.name)) for row in rows)
    for name, _, (state, found, remedy) in rows:
        yield f"{coloured(state.ljust(_STATE_WIDTH), _COLOURS[state])}  {printable(name):<{width}}  {printable(found)}"
        yield from (f"{'':<{_STATE_WIDTH + width + 4}}{printable(line)}" for line in remedy.splitlines())
    yield ""
    for runtime in BOTH:
        lacking = printable("; ".join(_lacking(rows, runtime)))
        yield f"The {runtime} runtime " + (f"cannot work here. See: {lacking}." if lacking else "can work here.")


def _result_of(check: Callable[[], Result | None]) -> Result | None:
    """One check that fails must not hide the others."""
    try:
        return check()
    except (OSError, SubprocessError) as error:
        return Result("lacking", f"It could not be checked: {error}")


def _lacking(rows: Sequence[Row], runtime: str) -> list[str]:
    return [row.name for row in rows if runtime in row.runtimes and row.result.state == "lacking"]
