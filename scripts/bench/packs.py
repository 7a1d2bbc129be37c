"""`paylab verify` and `paylab report` on packs of 100 and of 1,000 cases.

The cases are those of the saved format-1 run, repeated under new names, so making a pack plays nothing.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SAVED_RUN = Path(__file__).parents[2] / "tests" / "evidence" / "format-1" / "public.zip"
SIZES = (100, 1000)
MOST_SLOWDOWN, MOST_PEAK_MB = 12, 300
_RSS_UNITS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float


def measure_packs(repeats: int = 3) -> dict[str, dict[int, Cost]]:
    """By command, then by the number of cases: the shortest time and the highest peak of the whole command."""
    costs: dict[str, dict[int, Cost]] = {"report": {}, "verify": {}}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "trace.jsonl").open("w") as trace:
                trace.writelines(f"{json.dumps(event)}\n" for event in _events(size))
            for command, own in costs.items():
                runs = [_cost(command, folder, size) for _ in range(repeats)]
                own[size] = Cost(min(run.seconds for run in runs), max(run.peak_mb for run in runs))
    return costs


def _events(size: int) -> Iterator[dict[str, Any]]:
    with zipfile.ZipFile(SAVED_RUN) as archive:
        events = [json.loads(line) for line in archive.read("trace.jsonl").splitlines()]
    judged = {
        finding["case"] for finding in json.loads(zipfile.Path(SAVED_RUN, "findings.json").read_text())["findings"]
    }
    cases = [[event for event in events if event["case"] == case] for case in sorted(judged)]
    *opening, closing = (event for event in events if event["case"] is None)
    yield from opening
    for number, (started, *rest) in enumerate(itertools.islice(itertools.cycle(cases), size)):
        name = f"{started['scenario']}.{number // len(cases)}"
        own = {"case": f"{started['target']}/{name}"}
        yield started | own | {"scenario": name}
        yield from (event | own for event in rest)
    yield closing


def _cost(command: str, folder: str, size: int) -> Cost:
    environment = {name: value for name, value in os.environ.items() if name != "GITHUB_STEP_SUMMARY"}
    began = time.perf_counter()
    argv = [sys.executable, "-P", "-m", "paylab", command, folder]
    with subprocess.Popen(argv, env=environment, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status or f"{size} cases" not in output:
        raise RuntimeError(f"paylab {command} did not get through {size} cases:\n{output}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / _RSS_UNITS_PER_MB)


if __name__ == "__main__":
    for command, by_size in measure_packs().items():
        few, many = (by_size[size] for size in SIZES)
        print(
            f"{command}: {few.seconds:.2f} s and {few.peak_mb:.0f} MB for {SIZES[0]} cases, "
            f"{many.seconds:.2f} s and {many.peak_mb:.0f} MB for {SIZES[1]}: "
            f"{many.seconds / few.seconds:.1f} times as long (goal: at most {MOST_SLOWDOWN}, under {MOST_PEAK_MB} MB)"
        )
