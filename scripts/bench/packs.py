"""`paylab verify` and `paylab report` on packs of 100 and of 1,000 cases.

The cases are those of the saved format-1 run, repeated under new names, so making a pack plays nothing.
"""

import itertools
import json
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from local import Cost, cost_of

SAVED_RUN = Path(__file__).parents[2] / "tests" / "released" / "format-1" / "public.zip"
SIZES = (100, 1000)


def measure_packs(repeats: int = 3) -> dict[str, dict[int, Cost]]:
    """By command, then by the number of cases: the shortest time and the highest peak of the whole command."""
    costs: dict[str, dict[int, Cost]] = {"report": {}, "verify": {}}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "trace.jsonl").open("w") as trace:
                trace.writelines(f"{json.dumps(event)}\n" for event in _events(size))
            for command, own in costs.items():
                runs = [cost_of(size, command, folder) for _ in range(repeats)]
                own[size] = min(runs)._replace(peak_mb=max(run.peak_mb for run in runs))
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
