"""Turns a folder with a trace in it into an evidence pack."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from paylab.checks.summary import Summary, summarise
from paylab.inputs.config import Config
from paylab.reports.boundary import boundary_text
from paylab.reports.folder import BOUNDARY, FINDINGS, MANIFEST, PACK_NAMES, TRACE
from paylab.trace.events import FORMAT
from paylab.trace.reader import by_case, read_events
from paylab.trace.redact import Redactor


def save_inputs(folder: Path, config: Config | None, scenario_files: Sequence[Path], redactor: Redactor) -> None:
    """Copy what is about to run."""
    scenarios = folder / "ran" / "scenarios"
    scenarios.mkdir(parents=True)
    for number, file in enumerate(scenario_files, 1):
        (scenarios / f"{number}-{file.name}").write_text(redactor.text(file.read_text("utf-8", "replace")), "utf-8")


def write_pack(folder: Path, *, in_haste: bool = False) -> Summary:
    """Judge the trace and write all that derives from it. `in_haste` leaves out what is slow to draw."""
    with (folder / TRACE).open("rb") as trace:
        summary = summarise(by_case(read_events(trace)))
    (folder / FINDINGS).write_text(summary.findings_file().model_dump_json(indent=1) + "\n", encoding="utf-8")
    (folder / BOUNDARY).write_text(boundary_text(summary), encoding="utf-8")
    files = [path for name in PACK_NAMES for path in (folder / name, *(folder / name).rglob("*")) if path.is_file()]
    hashes = {path.relative_to(folder).as_posix(): _sha256(path) for path in sorted(files) if path != folder / MANIFEST}
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, "files": hashes}, indent=1) + "\n", encoding="utf-8")
    return summary


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
