"""Which programs the preloads reach. With no sandbox, any other would send its requests to the real hosts.

A command is read before it starts. What a launcher such as `sh` or `npm` goes on to start cannot be read from it, so
each preload also notes that it has run, and those notes are read before the target gets its first request.
"""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import Path, PurePath

import psutil

from paylab.config.launch import Launch

_PYTHON = re.compile(r"(python|pypy)[\d.]*[td]?", re.IGNORECASE)
_NODE = ("node", "nodejs")
# These start another program, or have Python built in.
_LAUNCHERS = {
    *("sh", "ash", "bash", "dash", "fish", "ksh", "zsh", "busybox", "env", "make", "gmake", "just", "task"),
    *("uv", "uvx", "pipx", "poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "conda", "mamba", "micromamba"),
    *("npm", "npx", "yarn", "pnpm", "pnpx", "corepack", "cross-env", "dotenv", "turbo", "nx"),
    *("asdf", "mise", "volta-shim"),
}
_EMBEDDING_PYTHON = ("uwsgi",)
# With one of these, Python loads no sitecustomize from PYTHONPATH.
_DEAF_PYTHON = re.compile(r"-[bBdiOPqsuvx]*([EIS])")
_SHEBANG_BYTES = 256
# A script's interpreter may itself be a script. Linux stops at four.
_MOST_INTERPRETERS = 4


def why_unreached(target: Launch) -> str | None:
    """Of its command and its workers. `setup` and jobs are often such tools as psql, which call no HTTPS host."""
    commands = filter(None, [target.command, *target.workers.values()])
    return next(filter(None, (_why_unreached(argv, target) for argv in commands)), None)


def has_run_preload(notes: Path) -> bool:
    """In a process that still runs, and is no launcher that happens to be written in Python or for Node."""
    lines = notes.read_text(errors="replace").splitlines() if notes.exists() else []
    return any(
        pid.isdigit() and psutil.pid_exists(int(pid)) and PurePath(script).stem.removesuffix("-cli") not in _LAUNCHERS
        for pid, _, script in (line.partition(" ") for line in lines)
    )


def find_program(word: str, target: Launch) -> str | None:
    """As the target's command would find it."""
    word = word.replace("{python}", sys.executable)
    if "/" in word:
        return shutil.which(target.folder.absolute() / word)
    folders = target.env.get("PATH", os.environ.get("PATH", os.defpath)).split(os.pathsep)
    return shutil.which(word, path=os.pathsep.join(str(target.folder.absolute() / each) for each in folders))


def _why_unreached(argv: Sequence[str], target: Launch, depth: int = 0) -> str | None:
    # One that is not there yet may be made by `setup`. If not, starting it gives the better error.
    if not (path := find_program(argv[0], target)):
        return None
    names = (PurePath(path).name, Path(path).resolve().name)
    if any(map(_PYTHON.fullmatch, names)):
        option = _deafening_option(argv[1:])
        return option and f"Python with -{option} loads no preload"
    if names[0] == "env" and (rest := list(dropwhile(lambda word: word == "-S" or "=" in word, argv[1:]))):
        return _why_unreached(rest, target, depth)
    if not {*_NODE, *_LAUNCHERS, *_EMBEDDING_PYTHON}.isdisjoint(names):
        return None
    if depth < _MOST_INTERPRETERS and (interpreter := _interpreter_of(path)):
        return _why_unreached([*interpreter, path, *argv[1:]], target, depth + 1)
    # Such as `timeout 60 python app.py`. A script that is its interpreter's argument is no further command.
    for at in range(1, len(argv)) if not depth else ():
        if find_program(argv[at], target) and not _why_unreached(argv[at:], target, 1):
            return None
    return f"`{names[0]}` is neither Python nor Node"


def _deafening_option(arguments: Sequence[str]) -> str | None:
    words = iter(arguments)
    for word in words:
        if found := _DEAF_PYTHON.match(word):
            return found[1]
        if word in ("-W", "-X"):
            next(words, None)
        elif not word.startswith("-") or word[1:2] in ("c", "m"):
            break
    return None


def _interpreter_of(path: str) -> list[str]:
    try:
        with open(path, "rb") as program:
            line = program.readline(_SHEBANG_BYTES)
    except PermissionError:
        return []
    return os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
