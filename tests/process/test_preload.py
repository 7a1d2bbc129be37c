"""With `preload` a target is forked, and must be able to tell that from a fresh start only by its speed."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from paylab.config.file import load_config
from paylab.errors import InputError, LabError, TargetError
from paylab.stages.process.preloading import FORKED_STARTS

PUPPET = Path(__file__).with_name("puppet.py")
SURROUNDINGS = """dict(
    argv=sys.argv, path=sys.path, folder=os.getcwd(), flags=sys.flags, python=sys.executable,
    main=[sys.modules["__main__"].__file__, getattr(sys.modules["__main__"].__spec__, "name", None)],
    paylab=[name for name in sys.modules if "paylab" in name], descriptors=len(os.listdir("/dev/fd")),
    streams=[(s.seekable(), s.encoding, s.line_buffering) for s in (sys.stdin, sys.stdout, sys.stderr)],
    unbuffered=sys.stdout.write_through,
    leads_session=os.getsid(0) == os.getpid(), threads=__import__("threading").active_count(),
    signals=[__import__("signal").getsignal(number) for number in (2, 13, 14, 15, 17)],
    blocked=list(__import__("signal").pthread_sigmask(0, [])), timer=__import__("signal").getitimer(0),
    collects=__import__("gc").isenabled(), thresholds=__import__("gc").get_threshold(),
)"""


@pytest.fixture
def preloaded(start, folder):
    """Starts a stage for the puppet, which preloads `library`. That is installed beside it, with this source."""

    def preloaded(source="", *, command=(sys.executable, "-S", "puppet.py"), env=None, **fields):
        (packages := folder / "site-packages").mkdir(exist_ok=True)
        (packages / "library.py").write_text(f"import os, sys\nimported_by = os.getpid()\n{source}")
        shutil.copy(PUPPET, folder)
        env = {"PYTHONPATH": str(packages), **(env or {})}
        return start(**{"command": list(command), "env": env, "preload": ["library"], **fields})

    return preloaded


@pytest.mark.parametrize("words", [["puppet.py"], ["-m", "puppet"], ["-u", "-X", "utf8", "-P", "./puppet.py"]])
def test_a_forked_target_finds_what_a_fresh_one_does(preloaded, puppet, words):
    command = [sys.executable, "-S", *words, "a b", "-m"]
    fresh, forked = (puppet(preloaded(command=command, preload=names)) for names in ([], ["library"]))
    assert [each("import library; library.imported_by == os.getpid()") for each in (fresh, forked)] == [True, False]
    assert forked(SURROUNDINGS) == fresh(SURROUNDINGS)


def test_each_case_has_its_own_values_and_nothing_of_an_earlier_one(preloaded, puppet):
    source = "import random, tempfile\ntempfile.gettempdir()\nos.environ['SET_AT_IMPORT'] = os.environ['SAME']"
    fields = {"command": [sys.executable, "-S", "puppet.py", "{port}"], "env": {"URL": "{provider_url}", "SAME": "1"}}
    first, stage = puppet(preloaded(source, **fields)), preloaded(source, **fields)
    first("import library; library.left_behind = 1; 0")
    second = puppet(stage)

    assert second("import library; library.imported_by") == first("library.imported_by")
    assert second("hasattr(library, 'left_behind')") is False
    for differs in ("argv", "library.random.random()"):
        assert first(differs) != second(differs)
    env, case = second("dict(os.environ)"), stage.state_dir.parent
    assert (env["URL"], env["SET_AT_IMPORT"], env["HOME"]) == (stage.values["provider_url"], "1", str(case / "home"))
    assert second("library.tempfile.gettempdir()") == str(case / "tmp")
    assert stage.token not in json.dumps(env)


def test_no_two_starts_in_a_case_share_a_hash_seed(preloaded, puppet):
    stage = preloaded()
    hashes = [puppet(stage, 2)("hash('key')")]
    hashes += [puppet(stage)("hash('key')") for _ in range(FORKED_STARTS + 1)]
    assert len(set(hashes)) == len(hashes)


def test_a_kill_takes_what_the_target_started(preloaded, puppet, living):
    stage = preloaded()
    target = puppet(stage)
    child = target("import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True).pid")
    assert target("os.getpid()") == int(target.instance.part.id)
    stage.kill("target")
    assert stage.exit_code("target") == 128 + signal.SIGKILL
    assert not living([target.instance.part.id, child])
    assert target.instance.stdio.recv(1) == b""


@pytest.mark.parametrize(("ending", "code"), [("pass", 0), ("sys.exit(7)", 7), ("1 / 0", 1)])
def test_it_ends_as_python_does(preloaded, folder, until, ending, code):
    (folder / "brief.py").write_text(
        "import atexit, sys, threading\natexit.register(print, 'at exit')\n"
        f"threading.Timer(0.1, print, ['late thread']).start()\n{ending}"
    )
    stage = preloaded(kind="http", command=[sys.executable, "-S", "brief.py"])
    stage.start_target({})
    until(lambda: stage.exit_code("target") is not None)
    assert stage.exit_code("target") == code
    assert stage.logs()["target"].endswith("late thread\nat exit\n")


def test_what_an_import_prints_stays_out_of_the_protocol(preloaded, puppet):
    assert puppet(preloaded("print('banner')"))("1 + 1") == 2


def test_the_imports_and_the_target_are_both_cut_off(preloaded, puppet, listener, namespaces):
    dial = f"socket.socket().connect_ex({listener.getsockname()}) == 0"
    stage = preloaded(f"import socket\nreached = {dial}")
    target = puppet(stage)
    assert stage.isolated
    assert target(f"import library; [library.reached, {dial}]") == [False, False]
    provider_port = stage.values["provider_direct_url"].rpartition(":")[2]
    assert target(f"socket.socket().connect_ex(('127.0.0.1', {provider_port}))") == 0


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent", "`library` could not be imported: ModuleNotFoundError: No module named 'absent'"),
        ("int(os.environ['PORT'])", "importing `library` reads PORT"),
        ("dict(os.environb)", "importing `library` reads PORT"),
        ("import puppet", "`puppet` is the target's own code"),
        ("import threading, time\nthreading.Thread(target=time.sleep, args=[600]).start()", "starts a thread"),
        ("import subprocess\nsubprocess.Popen(['sleep', '600'])", "starts a process"),
        ("kept = open(__file__)", "leaves a file or socket open"),
        ("os._exit(3)", "exited with code 3"),
    ],
)
def test_an_import_that_could_change_a_verdict_is_refused(preloaded, source, cause):
    for _ in range(2):
        with pytest.raises(InputError, match="`preload` cannot be used") as refused:
            preloaded(source, env={"PORT": "{port}"}).start_target({})
        assert cause in str(refused.value)


def test_an_import_that_never_ends_is_refused(preloaded):
    with pytest.raises(InputError, match="longer than `start_timeout`"):
        preloaded("import time\ntime.sleep(600)", start_timeout=0.5).start_target({})


def test_a_module_that_hides_one_of_pythons_is_refused(preloaded, folder):
    (folder / "queue.py").touch()
    with pytest.raises(InputError, match="its own module `queue`"):
        preloaded().start_target({})


def test_a_missing_interpreter_is_named(preloaded):
    with pytest.raises(TargetError, match=r"`absent/python` could not be run"):
        preloaded(command=["absent/python", "puppet.py"]).start_target({})


def test_a_dead_preloader_is_not_taken_for_a_dead_target(preloaded, puppet, until, living):
    stage = preloaded()
    pid = int(puppet(stage).instance.part.id)
    psutil.Process(pid).parent().parent().kill()
    until(lambda: not living([pid]))
    with pytest.raises(LabError, match="fork server has died"):
        until(lambda: stage.exit_code("target"))


SERVER = {"command": [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "{port}"], "preload": ["email.utils"]}


def test_nothing_outlives_a_killed_harness(harness, until, living, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    process, report = harness("wait", SERVER, env={"TMPDIR": str(scratch)})
    process.kill()
    until(lambda: not living(report["pids"]))
    assert not list(scratch.iterdir())


def test_a_kept_case_runs_until_the_printed_command_ends_it(harness, until, living, listens):
    process, report = harness("keep", SERVER)
    try:
        assert process.wait(60) == 0
        assert listens(report["address"])
    finally:
        for pid in report["end it"].removeprefix("kill ").split():
            os.kill(int(pid), signal.SIGTERM)
    until(lambda: not living(report["pids"]))


def loaded(folder, **fields):
    (folder / "paylab.yaml").write_text(json.dumps({"targets": {"mine": {"kind": "mcp", **fields}}}))
    return load_config(folder / "paylab.yaml").targets["mine"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"command": "node server.js"}, "python -m module"),
        ({"command": "uv run python server.py"}, "python -m module"),
        ({"command": "python -c pass"}, "python -m module"),
        ({"command": "python -m"}, "python -m module"),
        ({"command": "python {state_dir}/server.py"}, "`{state_dir}` cannot be"),
        ({"command": "python server.py", "env": {"PYTHONPATH": "{state_dir}"}}, "`{state_dir}` cannot be"),
    ],
)
def test_a_command_that_cannot_be_forked_is_refused_on_loading(folder, fields, cause):
    with pytest.raises(InputError, match=cause):
        loaded(folder, preload=["json"], **fields)


def test_builtin_is_a_spelling_of_command(folder):
    target = loaded(folder, builtin=["paylab_tool", "fixed", "{port}"])
    assert target.model_dump(exclude_unset=True) == {
        "kind": "mcp",
        "command": ["{python}", "-m", "paylab_tool", "fixed", "{port}"],
        "command_in_service": True,
    }
