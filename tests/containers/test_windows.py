"""What can be shown of Windows without it. check_other_machines.py has `--runtime compose`."""

import shutil
import subprocess
from pathlib import PureWindowsPath

import pytest

from paylab.cli import COMMANDS
from paylab.stages.compose.host_paths import HostPaths
from paylab.stages.compose.project import engine_path
from support import released
from support.containers import ROOT
from support.packs import command, files_of
from support.windows import as_on_windows

FINDING_VIOLATIONS = ["merge shard-1 shard-2/pack.zip --out merged", "report merged"]
WORKING = [
    "--help",
    *(f"{name} --help" for name in COMMANDS),
    "list --markdown",
    "verify tool",
    *FINDING_VIOLATIONS,
    "verify merged/pack.zip",
    "accept tool -c project/tools.yaml",
]
REFUSED = [
    "run --out tool",
    "explore --runtime process --out tool",
    "sequence any.yaml --out tool --adapter any",
    "up",
    "init -- any",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = released.unpack("packs.tar.xz", tmp_path_factory.mktemp("windows"))
    shutil.copytree(released.FORMAT_1 / "project", folder / "project")
    with (folder / "project" / "tools.yaml").open("a") as config:
        config.write("known: known.yaml\n")
    return folder


@pytest.fixture(scope="module")
def ended(folder):
    return as_on_windows([*REFUSED, *WORKING], folder)


@pytest.mark.parametrize("line", WORKING)
def test_a_command_that_starts_nothing_works(ended, line):
    code, output = ended[line]
    assert code == (1 if line in FINDING_VIOLATIONS else 0), output
    assert "\r" not in output


@pytest.mark.parametrize("line", REFUSED)
def test_a_command_that_starts_processes_is_refused_before_it_moves_a_pack(ended, folder, line):
    code, output = ended[line]
    assert (code, "this is Windows" in output, "WSL 2" in output) == (2, True, True), output
    assert not (folder / "tool" / "runs").exists()


def test_what_is_written_has_the_same_bytes_as_on_linux(ended, folder):
    assert command("merge", folder / "shard-1", folder / "shard-2", "--out", folder / "on-linux").exit_code == 1
    on_windows, on_linux = files_of(folder / "merged"), files_of(folder / "on-linux")
    assert [name for name in on_windows | on_linux if on_windows.get(name) != on_linux.get(name)] == []
    assert ended["list --markdown"][1] == command("list", "--markdown").output
    assert b"\r" not in (folder / "project" / "known.yaml").read_bytes()


@pytest.mark.parametrize(
    ("word", "given"),
    [
        (r".\tests\paylab.yaml", "tests/paylab.yaml"),
        (r"--out=c:\users\me\my shop\Out", "--out=/mnt/c/Users/Me/My Shop/Out"),
        (r"D:\cases", "/mnt/d/cases"),
        (r"\\server\share\a.yaml", "/mnt/server/share/a.yaml"),
    ],
)
def test_the_harness_is_given_a_path_of_windows_as_it_is_mounted(word, given):
    value = word.removeprefix("--out=")
    paths = HostPaths([PureWindowsPath(r"C:\Users\Me\My Shop")], {value: PureWindowsPath(value)})
    assert paths.argument(word) == given
    assert paths.argument(r"no\path*") == r"no\path*"


def test_a_mount_of_a_windows_folder_is_copied_as_docker_desktop_has_it():
    assert engine_path(r"C:\Users\Me\My Shop") == "/run/desktop/mnt/host/c/Users/Me/My Shop"
    assert engine_path("/srv/c:/shop") == "/srv/c:/shop"


def test_a_checkout_with_autocrlf_has_the_same_bytes(tmp_path):
    git = ["git", "-C", ROOT, "-c", "core.autocrlf=true", "-c", "core.eol=crlf"]
    subprocess.run([*git, "checkout-index", "--all", f"--prefix={tmp_path}/"], check=True, timeout=60)
    files = files_of(tmp_path)
    assert files["harness/entrypoint.sh"].startswith(b"#!/bin/sh\n")
    assert [name for name, data in files.items() if b"\r\n" in data and b"\0" not in data] == []
