"""Both tutorials run as written, from the install line to the fixed bug. Only the source of paylab is replaced."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.runs import ROOT, TIMEOUT_S
from support.targets import python_packages

UV = "uv==0.13.15"
SOURCE = "git+file:///path/to/paylab"
# The idempotency keys that the SDK makes up, and the places in the trace.
VARYING = re.compile(r"key \w+\.\.\w+|lines \d+ and \d+")
# The next command starts with this one's variables, folder and exit code, as it would in a terminal.
SAVE_STATE = """code=$?; { export -p; printf 'cd %q; (exit %d)' "$PWD" $code; } >"$0"; exit $code"""


class Terminal:
    def __init__(self, folder, env):
        self.folder, self.env, self.state = folder, env, folder / "shell-state"
        self.state.touch()

    def run(self, command, may_fail=False):
        done = subprocess.run(
            ["bash", "-c", f'. "$0"\n{command}\n{SAVE_STATE}', self.state],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIMEOUT_S,
        )
        assert may_fail or done.returncode == 0, f"{command}\n{done.stdout}"
        return done

    def file(self, name):
        return Path(self.run("pwd").stdout.strip()) / name


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """A wheel of this checkout, and the variables of a shell that has uv and no paylab."""
    folder = tmp_path_factory.mktemp("machine")
    uv = python_packages(UV) / "bin"
    python = Path(sys.executable).resolve().parent
    path = [each for each in os.environ["PATH"].split(os.pathsep) if not Path(each, "paylab").exists()]
    left_out = ("PYTHON", "VIRTUAL_ENV", "GITHUB_STEP_SUMMARY")
    env = {
        **{name: value for name, value in os.environ.items() if not name.startswith(left_out)},
        "PATH": os.pathsep.join([str(folder / "bin"), str(uv), str(python), *path]),
        "UV_TOOL_DIR": str(folder / "tools"),
        "UV_TOOL_BIN_DIR": str(folder / "bin"),
        "UV_CONSTRAINT": (ROOT / "constraints.txt").as_uri(),
        "UV_PYTHON_DOWNLOADS": "never",
    }
    building = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(building, cwd=ROOT, check=True, timeout=TIMEOUT_S)
    [wheel] = folder.glob("*.whl")
    return wheel, env


def blocks(page):
    """Each block of code, with its language and the last file that the text has named."""
    name = None
    for token in MarkdownIt().parse((ROOT / "docs" / page).read_text()):
        assert token.type != "code_block", "an indented block has no language, so it would not be run"
        if token.type == "inline" and (named := re.search(r"`([\w.]+)`:$", token.content)):
            name = named[1]
        if token.type == "fence":
            yield token.info, token.content, name


def apply_diff(file, diff):
    old, new = ("".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != sign) for sign in "+-")
    text = file.read_text()
    assert text.count(old) == 1, old
    file.write_text(text.replace(old, new))


def shows(printed, quoted):
    """A quoted line of `...` stands for any lines."""
    parts = VARYING.sub("*", quoted).split("...\n")
    return re.fullmatch(r"(?:.*\n)*".join(map(re.escape, parts)), VARYING.sub("*", printed))


@pytest.mark.long
@pytest.mark.parametrize("page", ["tutorial-tool.md", "tutorial-app.md"])
def test_a_tutorial_leads_from_nothing_to_a_fixed_bug(page, machine, tmp_path):
    wheel, env = machine
    terminal = Terminal(tmp_path, env)
    exit_codes = []
    for language, text, name in blocks(page):
        if language == "sh":
            for command in text.replace(SOURCE, wheel.as_uri()).splitlines():
                terminal.run(command)
        elif language == "console":
            for command, quoted in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                done = terminal.run(command, may_fail=True)
                assert shows(done.stdout, quoted), f"{command}\n{done.stdout}"
                if command.startswith("paylab run"):
                    exit_codes.append(done.returncode)
        elif language == "diff":
            apply_diff(terminal.file(name), text)
        else:
            terminal.file(name).write_text(text)

    assert exit_codes == [1, 0]
    assert terminal.file("evidence/review.html").is_file()
