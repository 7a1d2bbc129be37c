"""`make bench`: measures every figure of docs/performance.md in one run, and prints each beside its goal."""

import os
import platform
import statistics
from collections.abc import Iterator

import local
from packs import measure_packs

import containers
import database

FEW_SCHEDULES, MANY_SCHEDULES = 200, 2000
ROUNDS, PROCESS_RUNS_PER_ROUND = 3, 3

Row = tuple[str, str, str, bool]


def rows() -> Iterator[Row]:
    # A shared machine's speed drifts, so the things that are compared take turns.
    by_hand, in_containers, empty, on_processes = [], [], [], []
    for _ in range(ROUNDS):
        by_hand.append(containers.by_hand())
        on_processes += [local.core_suite() for _ in range(PROCESS_RUNS_PER_ROUND)]
        in_containers.append(containers.paylab_run())
        empty.append(containers.empty_containers())
    baseline_s, empty_s, process_s = map(statistics.median, (by_hand, empty, on_processes))
    run = containers.Run(*map(statistics.median, zip(*in_containers, strict=True)))
    yield "Baseline: suite `core` scripted by hand", f"{baseline_s:.1f} s", "", True

    for what, own_s in (("the cases", run.cases_s), ("whole command", run.seconds)):
        ratio = baseline_s / own_s
        measured = f"{own_s:.1f} s: {ratio:.2f} times as fast"
        yield f"Suite `core` in containers, {what}", measured, "at least 2.2", ratio >= 2.2
    yield "The CPU time of that command, the engine's included", f"{run.cpu_s:.1f} s", "", True
    ratio = run.cases_s / empty_s
    yield "The cases, against empty containers", f"{ratio:.1f} times their {empty_s:.1f} s", "aim: 1.2", ratio <= 1.2

    ratio = baseline_s / process_s
    measured = f"{process_s:.2f} s: {ratio:.1f} times as fast"
    yield "Suite `core` on processes, whole command", measured, "at least 15", ratio >= 15

    few, many = local.exploration(FEW_SCHEDULES), local.exploration(MANY_SCHEDULES)
    ratio = baseline_s / containers.CASES / (many.seconds / MANY_SCHEDULES)
    measured = f"{MANY_SCHEDULES / many.seconds:.1f} a second: {ratio:.1f} times as fast"
    yield "Explorer on `hardened`, for each schedule", measured, "at least 25; aim: 40", ratio >= 25
    yield "The CPU time of one schedule", f"{many.cpu_s / MANY_SCHEDULES * 1000:.0f} ms", "", True
    ratio = many.peak_mb / few.peak_mb
    measured = f"{many.peak_mb:.0f} MB and {few.peak_mb:.0f} MB: {ratio:.2f} times"
    yield "Peak memory of the harness, 2,000 and 200 schedules", measured, "at most 1.3", ratio <= 1.3

    own_ms = local.own_cost_ms()
    yield "The lab's own cost for each case, without `preload`", f"{own_ms:.0f} ms", "at most 100 ms", own_ms <= 100

    yield from database.rows()

    help_s, bare_s = local.help_and_bare_start()
    measured = f"{help_s * 1000:.0f} ms: {help_s / bare_s:.1f} times"
    yield "`paylab --help`, against Python with click imported", measured, "at most 5", help_s / bare_s <= 5

    for command, costs in measure_packs().items():
        large, ratio = costs[1000], costs[1000].seconds / costs[100].seconds
        measured = f"{large.seconds:.1f} s: {ratio:.1f} times; {large.peak_mb:.0f} MB"
        met = ratio <= 12 and large.peak_mb < 300
        yield f"`paylab {command}`, 1,000 cases against 100", measured, "at most 12; 300 MB", met


def main() -> None:
    print(f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Measured | Goal | Met |\n|---|---|---|---|")
    for work, measured, goal, met in rows():
        print(f"| {work} | {measured} | {goal} | {('yes' if met else '**no**') if goal else ''} |", flush=True)


if __name__ == "__main__":
    main()
