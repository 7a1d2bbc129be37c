"""The folder that a run writes to. An earlier run's evidence is moved aside, and nobody else's files are touched."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from paylab.errors import InputError
from paylab.locks import locked

TRACE = "trace.jsonl"
FINDINGS = "findings.json"
MANIFEST = "sha256.json"
BOUNDARY = "boundary.txt"
README = "README.txt"
REVIEW = "review.html"
NOTE = "note.pdf"
JUNIT = "junit.xml"
SUMMARY = "summary.md"
FULL_ZIP = "pack.zip"
PUBLIC_ZIP = "public.zip"
LOGS = "logs"
RAN = "ran"
FOUND = "found"
EARLIER_RUNS = "runs"
PUBLIC_NAMES = (TRACE, FINDINGS, MANIFEST, BOUNDARY)
# They hold the manifest, so it cannot hold their hashes.
ARCHIVES = (FULL_ZIP, PUBLIC_ZIP)
# What `paylab report` makes anew from the trace.
DRAWN_NAMES = (FINDINGS, BOUNDARY, README, REVIEW, NOTE, JUNIT, SUMMARY, MANIFEST, *ARCHIVES)
# Everything that paylab writes at the top of a pack.
PACK_NAMES = (TRACE, *DRAWN_NAMES, LOGS, RAN, FOUND)
_TRACE_START = b'{"type": "run.started"'


@contextmanager
def claim_folder(out: Path) -> Iterator[Path]:
    """`out`, cleared of the run before. While another run is writing there, a new folder under `out/runs`."""
    with ExitStack() as stack:
        try:
            out.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(out))
            _move_earlier_run(out)
            folder = out
        except BlockingIOError:
            folder = _new_run_folder(out, datetime.now(UTC))
        except FileExistsError as error:
            raise InputError(f"{error.filename} is a file, and evidence needs a folder there.") from error
        except OSError as error:
            raise InputError(f"The evidence cannot go to {out}: {error.strerror}.", next_step="--out DIR") from error
        yield folder


@contextmanager
def hold_folder(folder: Path) -> Iterator[None]:
    """Keep runs out of a folder while its pack is drawn again."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder))
        except BlockingIOError as error:
            raise InputError(f"A run is still writing to {folder}.", next_step="Wait for it to end.") from error
        yield


def move_aside(folder: Path, names: Sequence[str]) -> Path:
    aside = _new_run_folder(folder, datetime.fromtimestamp((folder / TRACE).stat().st_mtime, UTC))
    for name in names:
        (folder / name).rename(aside / name)
    return aside


def _move_earlier_run(out: Path) -> None:
    present = [out / name for name in PACK_NAMES if os.path.lexists(out / name)]
    if not present:
        return
    if not _is_our_trace(out / TRACE):
        raise InputError(
            f"{present[0]} is not from a paylab run, and this run would need that name.",
            next_step="Choose another folder with --out, or move the file.",
        )
    # The trace goes last: if we die halfway, it still marks what is left as ours.
    move_aside(out, [path.name for path in reversed(present)])


def _is_our_trace(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _TRACE_START.startswith(file.read(len(_TRACE_START)))


def _new_run_folder(out: Path, when: datetime) -> Path:
    runs = out / EARLIER_RUNS
    runs.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{when:%Y%m%dT%H%M%SZ}-", dir=runs))
    folder.chmod(runs.stat().st_mode & 0o777)
    return folder
