"""The command in the surroundings that it meets: pipes, terminals, odd locales and shells."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from paylab import __version__
from paylab.cli import COMMANDS, cli
from support.background import DEADLINE_S, PAYLAB
from support.inputs import CONFIG, SCENARIO, changed, save
from support.runs import paylab, run

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
REFUSED = ["up", "--tell", "/no/such/lab", "help"]


def test_version():
    assert CliRunner().invoke(cli, ["--version"]).output == f"paylab {__version__}\n"


def test_a_mistyped_command_gets_the_nearest():
    result = CliRunner().invoke(cli, ["verfy"])
    assert (result.exit_code, "Did you mean 'verify'?" in result.output) == (2, True)


def test_help_lists_every_command_and_imports_no_library_but_click():
    script = """
import sys
before = set(sys.modules)
from paylab.cli import cli
cli(["--help"], standalone_mode=False)
print(sorted({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
"""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, timeout=DEADLINE_S)
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert done.stdout.splitlines()[-1] == "['click', 'paylab']"


def test_bash_completes_commands_options_and_names(tmp_path):
    save(tmp_path / "paylab.yaml", CONFIG)
    save(tmp_path / "broken.yaml", "targets: [")
    script = """
eval "$(_PAYLAB_COMPLETE=bash_source paylab)"
tab() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMPREPLY=(); _paylab_completion paylab; echo "${COMPREPLY[*]}"; }
tab paylab ver
tab paylab run --runt
tab paylab run --suite net
tab paylab run --only lost-af
tab paylab run -c paylab.yaml --target m
tab paylab run -c broken.yaml --target m
"""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True, timeout=DEADLINE_S)
    assert done.stdout.decode().splitlines() == ["verify", "--runtime", "network", "lost-after-commit", "my-tool", ""]
    assert not done.stderr


@pytest.mark.parametrize(("no_color", "has_colour"), [("", True), ("1", False)])
def test_colour_on_a_terminal_unless_no_color(no_color, has_colour):
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "wb") as stream:
        subprocess.run([*PAYLAB, *REFUSED], stderr=stream, env=os.environ | {"NO_COLOR": no_color}, timeout=DEADLINE_S)
        said = shown.read(4096)
    assert b"BAD INPUT" in said
    assert (b"\x1b[" in said) == has_colour


def test_plain_lines_with_no_terminal():
    assert paylab(*REFUSED, env={"NO_COLOR": ""}).stderr.startswith("BAD INPUT  No lab")


@pytest.mark.parametrize(
    ("arguments", "closed", "code"),
    [
        (["--help"], "stdout", 141),
        (["run", "--only", "baseline"], "stdout", 141),
        (["--nonsense"], "stderr", 141),
        (REFUSED, "stderr", 2),
    ],
)
def test_a_closed_pipe_ends_it_quietly(tmp_path, arguments, closed, code):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: pipe}
        done = subprocess.run([*PAYLAB, *arguments], cwd=tmp_path, timeout=DEADLINE_S, **streams)
    assert (done.returncode, done.stdout or done.stderr or b"") == (code, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_an_output_that_cannot_be_written_is_the_labs_fault():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*PAYLAB, "--version"], stdout=full, stderr=subprocess.PIPE, timeout=DEADLINE_S)
    assert (done.returncode, done.stderr) == (2, b"LAB ERROR  No space left on device\n")


@pytest.mark.parametrize("env", [ASCII_LOCALE, {"PYTHONIOENCODING": "iso2022_jp"}], ids=["ascii", "seven-bit"])
def test_text_that_the_locale_lacks_is_still_printed(tmp_path, env):
    save(tmp_path / "mine.yaml", SCENARIO)
    done = paylab("list", "-c", save(tmp_path / "paylab.yaml", CONFIG + "scenarios: [mine.yaml]"), env=env)
    assert (done.returncode, done.stderr) == (0, "")
    assert "paid once?" in done.stdout


def test_a_name_that_the_locale_cannot_put_in_a_path_is_explained(tmp_path):
    config = save(tmp_path / "paylab.yaml", changed(changed(CONFIG, "my-tool", "café"), "node, server.js", "'false'"))
    done = run(tmp_path, "-c", config, "--only", "baseline", env=ASCII_LOCALE)
    assert done.code == 2
    assert "PYTHONUTF8=1" in done.output
    assert "Traceback" not in done.output
