"""The two ZIPs of a pack. Nothing in them depends on the clock, the user or the file system."""

import shutil
import stat
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from paylab.evidence.folder import FULL_ZIP, MANIFEST, PUBLIC_NAMES, PUBLIC_ZIP
from paylab.evidence.manifest import Manifest

_MADE_ON_UNIX = 3


def write_archives(folder: Path, manifest: Manifest) -> None:
    with ZipFile(folder / PUBLIC_ZIP, "x") as archive:
        _add(archive, folder, PUBLIC_NAMES)
    # The full pack begins as a copy, so that the trace is compressed only once.
    shutil.copyfile(folder / PUBLIC_ZIP, folder / FULL_ZIP)
    with ZipFile(folder / FULL_ZIP, "a") as archive:
        _add(archive, folder, (path for path in manifest.files if path not in (*PUBLIC_NAMES, MANIFEST)))


def _add(archive: ZipFile, folder: Path, paths: Iterable[str]) -> None:
    for path in paths:
        entry = ZipInfo(path)
        entry.create_system = _MADE_ON_UNIX
        entry.compress_type, entry.external_attr = ZIP_DEFLATED, (stat.S_IFREG | 0o644) << 16
        entry.file_size = (folder / path).stat().st_size
        with (folder / path).open("rb") as source, archive.open(entry, "w") as packed:
            shutil.copyfileobj(source, packed)
