"""A pack that somebody else may have made, as a folder or a ZIP. It is only ever read, and never unpacked."""

import re
import stat
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from paylab import limits
from paylab.errors import InputError
from paylab.evidence.folder import FULL_ZIP, MANIFEST, PACK_NAMES, TRACE
from paylab.evidence.manifest import is_plain_file, paths_under, top_name

# What reading a damaged file or entry can raise.
DAMAGE = (OSError, BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)
_MOST_NAMED = 10
_ESCAPING = re.compile(r"^/|^[A-Za-z]:|\\|(^|/)\.\.(/|$)")


@dataclass(frozen=True)
class OpenedPack:
    path: Path
    # Of everything under paylab's own names, and of the rest as the manifest's `beside` would have it.
    paths: Collection[str]
    others: Collection[str]
    open: Callable[[str], IO[bytes]]
    is_zip: bool

    @property
    def is_whole_folder(self) -> bool:
        """A run's folder, perhaps zipped as a CI artifact. paylab's own ZIPs hold nothing beside the pack."""
        return not self.is_zip or FULL_ZIP in self.paths

    def files_of(self, other: str) -> list[str]:
        """The first few files in one of `others`, or just its name."""
        inside = paths_under(self.path, other.removesuffix("/")) if not self.is_zip else iter(())
        return sorted(islice(inside, _MOST_NAMED)) or [other]


@contextmanager
def open_pack(path: Path) -> Iterator[OpenedPack]:
    if path.is_dir():
        yield _folder(path)
        return
    if not path.is_file():
        raise InputError(f"{path} is neither a folder nor a ZIP.")
    if path.stat().st_size > limits.ZIP_UNPACKED_BYTES:
        raise _too_large(path)
    try:
        archive = ZipFile(path)
    except (*DAMAGE, ValueError) as error:
        raise InputError(f"{path} cannot be read as a ZIP: {error}") from error
    with archive:
        yield _zip(path, archive)


def _folder(folder: Path) -> OpenedPack:
    def open_file(name: str) -> IO[bytes]:
        if not is_plain_file(folder / name):
            raise OSError("it is not a plain file")
        return (folder / name).open("rb")

    paths = {path for name in PACK_NAMES for path in paths_under(folder, name)}
    others = {top_name(entry) for entry in folder.iterdir() if entry.name not in PACK_NAMES}
    return OpenedPack(folder, paths, others, open_file, is_zip=False)


def _zip(path: Path, archive: ZipFile) -> OpenedPack:
    listed = archive.infolist()
    if len(listed) > limits.ZIP_ENTRIES or sum(entry.file_size for entry in listed) > limits.ZIP_UNPACKED_BYTES:
        raise _too_large(path)
    entries: dict[str, ZipInfo] = {}
    for entry in listed:
        if fault := _fault(entry) or ("is there twice" if entry.filename in entries else ""):
            raise InputError(f"{path} is refused: its entry `{entry.orig_filename[:200]}` {fault}.")
        if not entry.is_dir():
            entries[entry.filename] = entry
    # Zipping a folder by hand puts its name before every path.
    tops = {name.partition("/")[0] for name in entries}
    if len(tops) == 1 and any(f"{min(tops)}/{name}" in entries for name in (MANIFEST, TRACE)):
        entries = {name.partition("/")[2]: entry for name, entry in entries.items()}
    paths = {name for name in entries if name.partition("/")[0] in PACK_NAMES}
    others = {"".join(name.partition("/")[:2]) if FULL_ZIP in paths else name for name in entries.keys() - paths}
    return OpenedPack(path, paths, others, lambda name: archive.open(entries[name]), is_zip=True)


def _fault(entry: ZipInfo) -> str:
    if _ESCAPING.search(entry.orig_filename) or entry.orig_filename != entry.filename or not entry.filename:
        return "leads out of the pack"
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "is a link"
    if entry.flag_bits & 1:
        return "is encrypted"
    # The other methods are unpacked with no bound on memory.
    return "" if entry.compress_type in (ZIP_STORED, ZIP_DEFLATED) else "is neither stored nor deflated"


def _too_large(path: Path) -> InputError:
    limit = f"{limits.ZIP_UNPACKED_BYTES // limits.MIB} MiB or {limits.ZIP_ENTRIES:,} entries"
    return InputError(
        f"{path} is refused: it unpacks past the limit of {limit}.",
        next_step="If you trust it, unpack it yourself and verify the folder.",
    )
