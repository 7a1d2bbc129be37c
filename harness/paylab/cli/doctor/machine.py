"""Checks of Python, the system and its limits. What only POSIX has is imported where it is used."""

import os
import platform
import re
import shutil
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from paylab import __version__
from paylab.cli.doctor.programs import run_program
from paylab.cli.doctor.result import Result
from paylab.errors import LabError
from paylab.stages import open_files as file_limit
from paylab.stages.base import LEAST_FREE_BYTES
from paylab.stages.process.isolation import is_allowed, refusal

_APART = "Install paylab apart from your project, with `pipx install SOURCE` or `uv tool install SOURCE`."
# A requirement that no mcp 2 meets, unless it belongs to an extra.
_NEEDS_MCP_1 = re.compile(r"mcp(?![\w.-])[^;]*(<\s*2(\.0)*(?![\d.])|(<=?|[=~]=)\s*[01](?!\d))(?!.*extra\s*==)", re.I)
# Room for a long search's trace and logs.
_AMPLE_BYTES = 500 * 2**20


def is_posix() -> bool:
    return sys.platform != "win32"


def python() -> Result:
    return Result("ok", f"{platform.python_version()} at {sys.executable}, with paylab {__version__}")


def mcp() -> Result:
    version = next((each.version for each in metadata.distributions(name="mcp")), None)
    if not version or version.startswith(("0.", "1.")):
        return Result("lacking", f"paylab needs mcp 2, and this environment has {version or 'none'}.", _APART)
    held_back = {each.name for each in metadata.distributions() if any(map(_NEEDS_MCP_1.match, each.requires or []))}
    if held_back:
        found = f"This environment has {version}, and mcp 1.x is needed by {', '.join(sorted(held_back))}."
        return Result("warning", found, f"{_APART}\nThen run `pip install 'mcp<2'` in this environment.")
    return Result("ok", f"{version}, and no installed package needs 1.x")


def temporary_disk() -> Result:
    return _disk(tempfile.gettempdir(), "`export TMPDIR=DIR`")


def working_disk() -> Result:
    return _disk(os.getcwd(), "`--out DIR`")


def system() -> Result:
    if not is_posix():
        return Result("lacking", "The process runtime needs Linux or macOS.", "Run paylab in WSL: `wsl --install`.")
    return Result("ok", f"{platform.system()} {platform.release()} on {platform.machine()}")


def toxiproxy() -> Result | None:
    if not is_posix():
        return None
    from paylab.stages.toxiproxy_binary import HOW_TO_GET_IT, VERSION, installed_toxiproxy, may_download

    try:
        binary = installed_toxiproxy()
    except LabError as error:
        return Result("lacking", str(error), error.next_step)
    if binary:
        return _toxiproxy_version(binary, VERSION, HOW_TO_GET_IT)
    if may_download() or shutil.which("go"):
        how = "downloads it" if may_download() else "builds it with Go"
        return Result("warning", f"It is not installed yet. The first run {how}, which needs the network.")
    return Result("lacking", "It is not installed, and there is no Go to build it with.", HOW_TO_GET_IT)


def isolation() -> Result | None:
    if not is_posix():
        return None
    if is_allowed():
        return Result("ok", "targets are cut off from the network")
    cause, remedy = refusal()
    return Result("warning", f"Targets will reach the whole network: {cause}.", remedy)


def open_files() -> Result | None:
    if not is_posix():
        return None
    from paylab.stages.process.runtime import usual_jobs

    limit, most, usual = file_limit.limit(), file_limit.most_jobs(), usual_jobs()
    if most >= usual:
        return Result("ok", f"{limit}, enough for the default `--jobs {usual}`")
    remedy = f"Raise the hard limit, which takes root: `ulimit -n {file_limit.needed_for(usual)}`."
    if not most:
        return Result("lacking", f"{limit} are too few for one case.", remedy)
    return Result("warning", f"{limit} are enough for `--jobs {most}`, and the cores for {usual}.", remedy)


def _disk(folder: str, elsewhere: str) -> Result:
    disk = shutil.disk_usage(folder)
    found = f"{disk.free // 2**20:,} MiB free at {folder}"
    if disk.free >= _AMPLE_BYTES or not disk.total:
        return Result("ok", found)
    remedy = f"Free some space, or name a folder on another disk with {elsewhere}."
    return Result("lacking" if disk.free < LEAST_FREE_BYTES else "warning", found, remedy)


def _toxiproxy_version(binary: Path, tested: str, remedy: str) -> Result:
    done = run_program(str(binary), "-version")
    if done.returncode or not (found := re.search(r"toxiproxy-server version (\S+)", done.stdout)):
        return Result("lacking", f"{binary} does not answer as Toxiproxy's server does.", f"Remove it. {remedy}")
    # What `go install` builds calls itself `git`.
    if found[1] not in (tested, "git"):
        return Result("warning", f"{binary} is {found[1]}, and paylab is tested with {tested}.")
    return Result("ok", str(binary))
