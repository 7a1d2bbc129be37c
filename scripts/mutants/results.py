"""What became of each mutant, kept in a file so that a run can go on where another stopped."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Result:
    verdict: Literal["violated", "inconclusive", "survived"]
    # A hash of the code and the scenarios that gave it.
    lab: str
    played: int
    case: str = ""
    message: str = ""

    @property
    def in_baseline(self) -> bool:
        return self.case.startswith("baseline")


class Results:
    def __init__(self, path: Path) -> None:
        self._path = path
        rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
        self.by_id: dict[str, Result] = {row.pop("id"): Result(**row) for row in rows}

    def add(self, id: str, result: Result) -> None:
        self.by_id[id] = result
        with self._path.open("a") as file:
            file.write(json.dumps({"id": id, **asdict(result)}) + "\n")

    def case_scores(self, id: str) -> Counter[str]:
        """The case that caught this mutant before scores highest, and the rest by how many others each caught."""
        known = self.by_id.copy()
        scores = Counter(result.case for result in known.values() if result.verdict == "violated")
        if id in known:
            scores[known[id].case] += len(known)
        return scores
