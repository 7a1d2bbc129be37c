"""`sha256.json`: the hash of every file of a pack, and where the pack came from."""

import hashlib
import os
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Annotated, cast

from pydantic import Field

from paylab.evidence.folder import ARCHIVES, MANIFEST, PACK_NAMES
from paylab.reports.judged import Judged
from paylab.trace.events import FORMAT, Record


class Manifest(Record):
    format: int = FORMAT
    files: dict[str, Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]] = Field(
        description="SHA-256 by path in the pack. The manifest itself and the two ZIPs that hold it are not listed."
    )
    beside: list[str] = Field(
        default_factory=list, description="What else was in the folder, and is not covered. A folder ends in a slash."
    )
    versions: dict[str, str] = Field(default_factory=dict)
    images: dict[str, list[str]] = Field(default_factory=dict, description="Container image ids, by part.")
    commits: dict[str, str] = Field(default_factory=dict, description="The git commit of each target's folder.")


def describe_folder(folder: Path, judged: Judged) -> Manifest:
    covered = [name for name in PACK_NAMES if name != MANIFEST and name not in ARCHIVES]
    paths = sorted(path for name in covered for path in paths_under(folder, name))
    others = (entry for entry in folder.iterdir() if entry.name not in PACK_NAMES)
    return Manifest(
        files={path: file_sha256(folder / path) for path in paths if is_plain_file(folder / path)},
        beside=sorted(top_name(entry) for entry in others),
        versions=judged.versions,
        images=judged.images,
        commits=judged.commits,
    )


def top_name(entry: Path) -> str:
    """As `beside` has it."""
    return os.fsencode(entry.name).decode(errors="backslashreplace") + ("/" if _is_folder(entry) else "")


def paths_under(folder: Path, name: str) -> Iterator[str]:
    """All that is not a folder, by its path from `folder`. Links are listed and never followed."""
    if _is_folder(folder / name):
        with os.scandir(folder / name) as entries:
            for entry in entries:
                path = f"{name}/{entry.name}"
                yield from paths_under(folder, path) if entry.is_dir(follow_symlinks=False) else [path]
    elif os.path.lexists(folder / name):
        yield name


def is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def sha256(file: IO[bytes]) -> str:
    return hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return sha256(file)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
