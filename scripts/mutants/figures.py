"""Sets the results against the readings of the survivors, and words both as Markdown."""

import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml
from pydantic import TypeAdapter
from results import Result
from sample import Mutant

sys.path.append(str(Path(__file__).parents[1]))

from markdown_table import table

_ROWS = {
    "violated": "Violated",
    "inconclusive": "Stopped as inconclusive, with a non-zero exit",
    "flawed": "Survived, `flawed`: it can do wrong",
    "sound": "Survived, `sound`: it changes behaviour, and is still correct",
    "unread": "Survived, and not read yet",
    "wording": "Survived, `wording`: it changes a reply or a description, but no outcome",
    "harmless": "Survived, `harmless`: it cannot change money, replies or declared storage",
}


@dataclass(frozen=True)
class Reading:
    kind: Literal["flawed", "sound", "wording", "harmless"]
    why: str
    # Each id, with its change for the reader.
    mutants: dict[str, str]


def load_readings(path: Path) -> list[Reading]:
    return TypeAdapter(list[Reading]).validate_python(yaml.safe_load(path.read_text()))


def categories(results: dict[str, Result], readings: list[Reading]) -> dict[str, str]:
    """The row of the table in which each mutant counts."""
    kinds = {id: reading.kind for reading in readings for id in reading.mutants}
    return {id: kinds.get(id, "unread") if each.verdict == "survived" else each.verdict for id, each in results.items()}


def problems(results: dict[str, Result], readings: list[Reading]) -> list[str]:
    """A catch of a mutant that was not read as flawed is a wrong reading or a false alarm."""
    rows = categories(results, readings)
    found = [f"{id} survived, and has no reading" for id, row in rows.items() if row == "unread"]
    return found + [
        f"{id} is read as `{reading.kind}`, but {results[id].case} was {results[id].verdict}"
        for reading in readings
        for id in reading.mutants
        if reading.kind != "flawed" and id in results and results[id].verdict != "survived"
    ]


def markdown(mutants: list[Mutant], results: dict[str, Result], readings: list[Reading]) -> str:
    rows = categories(results, readings)
    targets = sorted({mutant.target for mutant in mutants})
    columns = [Counter(rows[each.id] for each in mutants if each.target == target) for target in targets]
    columns.append(total := sum(columns, Counter()))
    counts = [[label, *(str(each[row]) for each in columns)] for row, label in _ROWS.items() if total[row]]
    counts.append(["All", *(str(each.total()) for each in columns)])

    violated, caught = total["violated"], total["violated"] + total["inconclusive"]
    late = caught - sum(result.in_baseline for result in results.values())
    wrong = total["flawed"] + total["unread"]
    misses = (wrong, wrong + total["sound"], wrong + total["sound"] + total["wording"])
    shares = [
        [label, *(_share(part, whole + missed) for missed in misses)]
        for label, part, whole in [
            ("Violated or inconclusive", caught, caught),
            ("Violated, with the inconclusive as not caught", violated, caught),
            ("Violated, with the inconclusive left out", violated, violated),
            ("Violated or inconclusive, with all that a baseline stops left out", late, late),
        ]
    ]
    survivors = [
        [reading.kind, str(count), reading.why]
        for reading in readings
        if (count := sum(rows.get(id) == reading.kind for id in reading.mutants))
    ]
    return "\n\n".join(
        [
            table(["Mutants", *(f"`{target}`" for target in targets), "Both"], counts),
            table(["Caught", "Missed: `flawed`", "Missed: `flawed` and `sound`", "Missed: `wording` too"], shares),
            table(["Survivors", "Count", "Why"], survivors),
        ]
    )


def _share(part: int, whole: int) -> str:
    # Rounded down, so that a figure just short of a goal never reads as the goal.
    return f"{part} of {whole}, {part * 1000 // whole / 10}%" if whole else "none"
