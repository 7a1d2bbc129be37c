import json
import os
import subprocess
import sys
import tempfile
from urllib.parse import quote

import pytest

from paylab.trace import order_events as app
from paylab.trace.local_paths import LocalPaths, shell_command
from paylab.trace.redact import MASK, Redactor


@pytest.fixture
def home(tmp_path, monkeypatch):
    for folder in ("jo é/my shop", "jo é/lib", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "jo é"))
    monkeypatch.chdir(tmp_path / "jo é/my shop")
    return tmp_path / "jo é"


def redactor(*secrets):
    return Redactor(secrets, LocalPaths.of_this_process())


def test_each_folder_gets_its_short_name(home):
    case = f"{tempfile.gettempdir()}/paylab-a1b2_c3d/case-12"
    text = f"{home}/my shop/a.py {home}/my shop2 {home}. {sys.executable} {sys.prefix}/lib {case}/state/x.db /hook"
    assert redactor().text(text) == "./a.py ~/my shop2 ~. <python> <python-env>/lib <tmp>/state/x.db /hook"


def test_a_folder_is_found_when_it_is_escaped(home):
    path = f"{home}/lib"
    assert redactor().text(f"{json.dumps(path)} file://{quote(path)}") == '"~/lib" file://~/lib'


def test_a_folder_uncovers_no_secret(home):
    assert redactor(f"{home}/sunshine", "my shop").text(f"{home}/sunshine {home}/my shop/a") == f"{MASK} ./a"


def test_a_folder_at_the_top_is_not_taken_for_a_route(monkeypatch):
    monkeypatch.setattr(os, "listdir", lambda _: ["server.py"])
    paths = LocalPaths()
    paths.add(".", ["/app"])
    assert (
        Redactor(paths=paths).text("/app/server.py /app/hook /v1/app/server.py")
        == "./server.py /app/hook /v1/app/server.py"
    )


def test_another_folder_in_the_config_is_known_by_its_last_name(home):
    cleaner, other = redactor(), home.parent / "elsewhere"
    config = {"command": ["node", f"{other}/a.js"], "env": {"DATA": f"{home}/lib", "HOOK": "/hooks/stripe"}}
    safe = {"command": ["node", "<elsewhere>/a.js"], "env": {"DATA": "~/lib", "HOOK": "/hooks/stripe"}}
    assert cleaner.config(config) == safe
    assert cleaner.text(f"at {other}/a.js:1") == "at <elsewhere>/a.js:1"


def test_stored_paths_that_differ_still_differ(home):
    read = app.StateRead(step=1, order="order-1", state={"file": f"{home}/my shop/a"}, expected={"file": "./a"})
    safe = redactor().event(read.model_dump())
    assert safe["state"] != safe["expected"]
    assert "shop" not in safe["state"]["file"]


@pytest.mark.parametrize("start", ["jo é/my shop", "jo é", "elsewhere"])
def test_a_command_names_the_same_files_with_no_absolute_path(home, monkeypatch, start):
    monkeypatch.chdir(home.parent / start)
    paths = [home / "my shop/-a.yaml", home / "lib/it's.yaml", home.parent / "elsewhere/new/b.yaml"]
    command = shell_command(["printf", r"%s\n", *map(str, paths), f"--db={paths[1]}", "/hook", "", "$HOME; x"])
    words = subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=True).stdout.splitlines()

    assert str(home.parent) not in command
    assert [os.path.abspath(word.removeprefix("--db=")) for word in words[:4]] == list(map(str, [*paths, paths[1]]))
    assert words[4:] == ["/hook", "", "$HOME; x"]
    assert not words[0].startswith("-")
