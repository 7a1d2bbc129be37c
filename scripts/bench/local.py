"""Measurements in the process runtime. Each runs the whole command, and fails unless that exits with 0."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import yaml

from paylab.config.file import REFERENCE_CONFIG

PAYLAB = str(Path(sys.executable).with_name("paylab"))
TIMEOUT_S = 3600
# The kernel's own high-water mark, of the harness alone. What wait4 tells includes the services, and this process.
_REPORTING_PEAK = """
import atexit, pathlib, re, sys
from paylab.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]))
main()
"""
# None of these waits on a hold, so all of their time is the target's or the lab's.
_QUICK_SCENARIOS = ("reset-*", "rate-limited*", "repeat-after-success*", "two-purchases*", "error-after-commit*")


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    cpu_s: float


def machine_cpu_s() -> float:
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system + times.irq + times.softirq)


def core_suite() -> float:
    return _timed(PAYLAB, "run")[0]


def exploration(schedules: int) -> Cost:
    return cost_of(schedules, "explore", "--target", "hardened", "--depth", "3", "--max-schedules", str(schedules))


def cost_of(cases: int, *arguments: str) -> Cost:
    busy_s = machine_cpu_s()
    seconds, output = _timed(sys.executable, "-c", _REPORTING_PEAK, *arguments)
    if f"{cases} cases" not in output:
        raise RuntimeError(f"paylab {arguments[0]} did not get through {cases} cases:\n{output}")
    return Cost(seconds, int(output.split()[-1]) / 1024, machine_cpu_s() - busy_s)


def help_and_bare_start(repeats: int = 20) -> tuple[float, float]:
    pairs = [(_timed(PAYLAB, "--help")[0], _timed(sys.executable, "-c", "import click")[0]) for _ in range(repeats)]
    help_s, bare_s = map(statistics.median, zip(*pairs, strict=True))
    return help_s, bare_s


def own_cost_ms() -> float:
    """From one case's start to the next one's, less the target's start and calls, with one job.

    The target is `hardened` without `preload`, so that it is started afresh for each case.
    """
    target = yaml.safe_load(REFERENCE_CONFIG.read_text())["targets"]["hardened"]
    del target["reference"], target["preload"]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "paylab.yaml")
        config.write_text(json.dumps({"targets": {"mine": target}}))
        only = [word for glob in _QUICK_SCENARIOS for word in ("--only", glob)]
        _timed(PAYLAB, "run", "-c", str(config), "--jobs", "1", *only, "--out", f"{folder}/out")
        cases: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for event in map(json.loads, Path(folder, "out", "trace.jsonl").read_text().splitlines()):
            if event["case"]:
                cases[event["case"]].append(event)
    return statistics.median(
        after[0]["ms"] - case[0]["ms"] - _target_ms(case) for case, after in pairwise(cases.values())
    )


def _target_ms(case: list[dict[str, Any]]) -> float:
    started = next(event for event in case if event["type"] == "part.started" and event["name"] == "target")
    listed = next(event for event in case if "tools" in event.get("message", {}).get("result", {}))
    calls_ms: float = sum(event["elapsed_ms"] for event in case if event["type"] == "call.ended")
    return float(listed["ms"] - started["ms"]) + calls_ms


def _timed(*command: str) -> tuple[float, str]:
    env = {name: value for name, value in os.environ.items() if name != "GITHUB_STEP_SUMMARY"}
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=TIMEOUT_S)
        seconds = time.perf_counter() - began
    if done.returncode:
        raise RuntimeError(f"A measured command exited with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr}")
    return seconds, done.stdout
