"""What the app's own files suggest: routes, an API version, types of events and keys of metadata."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from paylab import limits

_SUFFIXES = {
    ".py",
    ".js",
    ".cjs",
    ".mjs",
    ".jsx",
    ".ts",
    ".mts",
    ".tsx",
    ".rb",
    ".go",
    ".php",
    ".java",
    ".kt",
    ".cs",
    ".ex",
    ".rs",
}
_NOT_ITS_OWN = {"node_modules", "vendor", "venv", "site-packages", "__pycache__", "evidence", "target"}
_MOST_FILES = 2000
_VERSION = r"(20[0-9]{2}-[01][0-9]-[0-3][0-9](?:\.[a-z]+)?)"
_PINNED_VERSION = re.compile(rf"""(?i:api_?version|stripe[_-]version)["']?\]?\s*(?:[:=]|=>)\s*["']{_VERSION}["']""")
_QUOTED = re.compile(r"""(?<=["'`])\^?(?:POST )?([\w./-]{2,120})\$?(?=["'`])""")
_METADATA_KEY = re.compile(r"""\bmetadata["']?[\])]?\??(?:\.get\(["']|\[["':]|\.)(?!get\b)(\w{1,40})""", re.IGNORECASE)
# Frameworks that take a route from a file's place.
_FILE_ROUTE = re.compile(r"(?:\A|/)(?:app|pages|routes|server)(/.+?)(?:/route|/index|/\+server|\.post)?\.\w+\Z")


class Sources:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def quoted(self) -> list[str]:
        """Each short text in quotes that has no spaces."""
        return self._found(_QUOTED)

    @property
    def file_routes(self) -> list[str]:
        return [re.sub(r"/\(\w+\)", "", found[1]) for name in self._texts if (found := _FILE_ROUTE.search(name))]

    @property
    def metadata_keys(self) -> list[str]:
        return self._found(_METADATA_KEY)

    @property
    def pinned_version(self) -> str | None:
        return next(iter(self._found(_PINNED_VERSION)), None)

    @property
    def imports_python_sdk(self) -> bool:
        return bool(self._found(re.compile(r"(?m)^\s*(?:import|from) stripe\b(?! from)")))

    @property
    def node_sdk_version(self) -> str | None:
        if "stripe" not in self.quoted:
            return None
        for folder in (self._folder, *self._folder.parents):
            with suppress(OSError):
                return version_in((folder / "node_modules/stripe/cjs/apiVersion.js").read_text(errors="replace"))
        return None

    def _found(self, pattern: re.Pattern[str]) -> list[str]:
        return list(dict.fromkeys(each for text in self._texts.values() for each in pattern.findall(text)))

    @cached_property
    def _texts(self) -> dict[str, str]:
        texts = {}
        for path in islice(self._files(), _MOST_FILES):
            with suppress(OSError):
                if path.is_file() and path.stat().st_size <= limits.FILE_BYTES:
                    texts[path.relative_to(self._folder).as_posix()] = path.read_text(errors="replace")
        return texts

    def _files(self) -> Iterator[Path]:
        for parent, folders, names in os.walk(self._folder):
            own = (each for each in folders if each not in _NOT_ITS_OWN and not each.startswith("."))
            folders[:] = [] if "pyvenv.cfg" in names and Path(parent) != self._folder else sorted(own)
            yield from (Path(parent, name) for name in sorted(names) if Path(name).suffix in _SUFFIXES)


def version_in(text: str) -> str | None:
    found = re.search(_VERSION, text)
    return found[1] if found else None
