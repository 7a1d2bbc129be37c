"""Keeps the folders of this machine out of the evidence, since they name the user and their other work."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from paylab.trace.sensitive import WORD_START, Needle

# These are alike on every machine, and say nothing of its user.
_SYSTEM_PATH = re.compile(r"/(?:(?:usr|bin|sbin|lib|etc|dev)(?:/.*)?|tmp)?")
_NAME_END = r"(?![\w-]|\.\w)"
# What `tempfile.mkdtemp` makes for a run, and in it the folder of one case.
_SCRATCH = r"(?:setup-)?[a-z0-9_]{8}(?:/case-[0-9]{1,9})?"
_ABSOLUTE_PATH = re.compile(r"""(?:\A|(?<=[\s=:,"']))/{0,3}(/[^\s:,;?"']+)""")
# An absolute path as a whole argument, or as the value of an option.
_PATH_ARGUMENT = re.compile(r"([\w-]+=)?(/.*)")


class LocalPaths:
    """Each known folder, and the short name that stands for it in a text."""

    def __init__(self) -> None:
        self._names: dict[str, tuple[Needle, str]] = {}

    @classmethod
    def of_this_process(cls) -> "LocalPaths":
        paths = cls()
        for folder in _spellings(tempfile.gettempdir()):
            paths._names[f"{folder}/paylab-"] = Needle.of(f"{folder}/paylab-", after=_SCRATCH + _NAME_END), "<tmp>"
        paths.add(".", [Path.cwd(), *_typed_working_folder()])
        paths.add("~", [os.path.expanduser("~")])
        paths.add("<python>", [sys.executable])
        paths.add("<python-env>", filter(None, [sys.prefix, sys.base_prefix, os.environ.get("VIRTUAL_ENV")]))
        return paths

    def add(self, name: str, paths: Iterable[str | Path]) -> None:
        """A folder keeps the first name that it was given."""
        spelt = (spelling for path in paths for spelling in _spellings(path))
        new = {path: (_needle(path), name) for path in spelt if not _SYSTEM_PATH.fullmatch(path)}
        # A new dict, since another thread may be going through the old one.
        self._names = dict(sorted((new | self._names).items(), key=lambda each: -len(each[0])))

    def add_folders_in(self, setting: str) -> None:
        """Any other folder that a setting names stands for itself by its last name, as `<lib>` does for /srv/me/lib."""
        for path in _ABSOLUTE_PATH.findall(setting):
            folder = path.rstrip("/") if os.path.isdir(path) else os.path.dirname(path)
            if folder.count("/") > 1 and os.path.isdir(folder) and not self.find(path):
                self.add(f"<{os.path.basename(folder)}>", [folder])

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """Where each folder stands, with its name. Of two that overlap, the longer one comes first."""
        if "/" not in text and "%2" not in text:
            return []
        found = [(*span, name) for needle, name in self._names.values() for span in needle.spans(text)]
        return sorted(found, key=lambda each: (each[0], -each[1]))


def shell_command(words: Sequence[str]) -> str:
    """As `shlex.join`, with no absolute path of the user's. It works in a shell, from the working folder."""
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    home = os.path.realpath(os.path.expanduser("~"))
    found = _PATH_ARGUMENT.fullmatch(word)
    if found and _is_users_path(found[2]):
        word = (found[1] or "") + _from_working_folder(found[2], home)
    elif not _SYSTEM_PATH.fullmatch(here := os.getcwd()):
        word = re.sub(rf"{WORD_START}{re.escape(here)}(?=/)", ".", word) if here.count("/") > 1 else word
    if home == "/":
        return shlex.quote(word)
    if word.startswith(f"{home}/"):
        return "~/" + shlex.quote(word.removeprefix(f"{home}/"))
    parts = re.split(rf"{WORD_START}{re.escape(home)}{_NAME_END}", word)
    return '"$HOME"'.join(shlex.quote(part) if part or not word else "" for part in parts)


def _is_users_path(text: str) -> bool:
    """An argument such as `/hook` is no path. A file may be yet to be made, so its folders decide."""
    return not _SYSTEM_PATH.fullmatch(text) and any(map(os.path.isdir, Path(text).parents[:-1]))


def _from_working_folder(path: str, home: str) -> str:
    folder, name = os.path.split(path)
    is_program = os.path.isfile(path) and os.access(path, os.X_OK)
    # The last name is not resolved: a virtual environment's `python` is a link, and differs from what it points to.
    real, here = Path(os.path.realpath(folder), name), Path.cwd()
    if real.is_relative_to(home) and not here.is_relative_to(home):
        return str(real)
    if path == sys.executable and shutil.which(name) == path and not real.is_relative_to(here):
        return name
    relative = os.path.relpath(real, here) + ("" if name else "/")
    return f"./{relative}" if relative.startswith("-") or (is_program and "/" not in relative) else relative


def _spellings(path: str | Path) -> set[str]:
    return {os.path.abspath(path), os.path.realpath(path)}


def _typed_working_folder() -> list[str]:
    """The shell's name for it, which differs if a link led there."""
    with suppress(KeyError, OSError):
        if os.path.samefile(os.environ["PWD"], "."):
            return [os.environ["PWD"]]
    return []


def _needle(path: str) -> Needle:
    if path.count("/") > 1:
        return Needle.of(path, after=_NAME_END)
    # A folder such as /app reads like a route, so it counts only before the name of something that is in it.
    inside = ["(?!)"]
    with suppress(OSError):
        inside += map(re.escape, os.listdir(path))
    return Needle.of(path, WORD_START, rf"(?=\\?/(?:{'|'.join(inside)}){_NAME_END})")
