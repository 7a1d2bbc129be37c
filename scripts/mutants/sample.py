"""Which mutants are played."""

import hashlib
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SCOPE: dict[str, Any] = yaml.safe_load((HERE / "scope.yaml").read_text())

_CONTEXT_CHARACTERS = 24


@dataclass(frozen=True)
class Mutant:
    # Its definition and a hash of its change, so that it stays the same when lines move.
    id: str
    target: str
    file: str
    # Of the statement that it changes.
    lines: list[int]
    before: str
    after: str
    source: str

    def is_in(self, definitions: list[str]) -> bool:
        return any(self.id.startswith((f"{name}.", f"{name}-")) for name in definitions)

    @property
    def change(self) -> str:
        """Without the far ends of what both sides share."""
        start = _far_shared(self.before, self.after)
        sides = [self.before[start:], self.after[start:]]
        end = _far_shared(*(side[::-1] for side in sides))
        return "  ->  ".join(side[: len(side) - end] for side in sides)


def _far_shared(one: str, other: str) -> int:
    shared = next((at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), 0)
    return max(shared - _CONTEXT_CHARACTERS, 0)


def digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]


def every_mutant(cache: Path) -> list[Mutant]:
    """Making them takes half a minute, so they are kept for as long as their sources stay the same."""
    targets = {f"{each['package']}/{file}": name for name, each in SCOPE["targets"].items() for file in each["files"]}
    sources = [*(ROOT / file for file in targets), HERE / "generate.py", HERE / "requirements.txt"]
    saved = cache / f"mutants-{digest(sources)}.json"
    if not saved.exists():
        saved.write_bytes(subprocess.check_output([HERE / "generate.sh", *targets]))
    mutants = [Mutant(target=targets[each["file"]], **each) for each in json.loads(saved.read_text())]
    return [mutant for mutant in mutants if not mutant.is_in(SCOPE["never_run"] + SCOPE["start_up"])]


def draw(mutants: list[Mutant], seed: int, size: int) -> list[Mutant]:
    """By a hash of each id, so that a change to one function leaves the rest of the sample as it is."""
    return sorted(mutants, key=lambda mutant: hashlib.sha256(f"{seed} {mutant.id}".encode()).digest())[:size]
