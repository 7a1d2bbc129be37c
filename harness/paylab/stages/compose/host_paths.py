"""The host's files that a command needs, and where the harness's container finds them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath
from typing import Self

from paylab.errors import InputError

# Mounting the host's over one of these would break the harness's container.
_CONTAINER_FOLDERS = ("/dev", "/etc", "/opt/python", "/paylab", "/proc", "/project", "/scratch", "/usr/local/lib")


@dataclass(frozen=True)
class HostPaths:
    # None of them is inside another.
    mounted: Sequence[PurePath]
    # The paths that the command line names, by their words.
    named: dict[str, PurePath]
    step_summary: PurePath | None = None

    @classmethod
    def of_command(cls, argv: Sequence[str], folder: Path, out: Path) -> Self:
        summary = _absolute(name) if (name := os.environ.get("GITHUB_STEP_SUMMARY")) else None
        try:
            out.mkdir(parents=True, exist_ok=True)
            if summary:
                summary.touch()
        except OSError as error:
            raise InputError(f"{error.filename} cannot be written: {error.strerror}.") from error
        # A config may name scenario files anywhere in its repository.
        repository = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
        named: dict[str, PurePath] = {word: Path(word) for word in map(_value, argv) if os.path.exists(word)}
        needed = {_absolute(path) for path in (Path.cwd(), repository, out, summary, *named.values()) if path}
        paths = cls(sorted(path for path in needed if needed.isdisjoint(path.parents)), named, summary)
        for path in paths.mounted:
            if any(PurePosixPath(own).is_relative_to(paths.in_harness(path)) for own in _CONTAINER_FOLDERS):
                raise InputError(
                    f"{path} cannot be mounted in the harness.", next_step="run paylab in a project's folder"
                )
        return paths

    def in_harness(self, path: PurePath) -> str:
        r"""The same path, except on Windows, where C:\shop is /mnt/c/shop."""
        if not path.drive:
            return path.as_posix()
        # Windows takes a name in any case, and the container only as it was mounted.
        mount = next((each for each in self.mounted if path.is_relative_to(each)), path)
        drive = re.findall(r"[^\\/:?]+", mount.drive.lower())
        return str(PurePosixPath("/mnt", *drive, *mount.parts[1:], *path.parts[len(mount.parts) :]))

    def argument(self, word: str) -> str:
        """A word of the command line, as the harness must be given it."""
        value = _value(word)
        path = self.named.get(value)
        if path is None or isinstance(path, PurePosixPath):
            return word
        return word.removesuffix(value) + self.in_harness(path)


def _value(word: str) -> str:
    return word.partition("=")[2] if word.startswith("--") else word


def _absolute(path: str | PurePath) -> Path:
    return Path(os.path.abspath(path))
