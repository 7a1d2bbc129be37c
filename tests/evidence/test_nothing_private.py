"""Real runs: every kind of secret and of local path is planted, and every file of the pack is searched."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from pypdf import PdfReader

from support.fake_tokens import TOKENS, noise
from support.packs import command, files_of
from support.runs import ROOT, Run, run

KINDS = "stripe openai url1 url2 pwd account query auth unnamed beside header argument script route database"
PLANTED = {kind: noise(kind) for kind in KINDS.split()}
READABLE = {"MODE": "production", "LOG_LEVEL": "debug", "PAID": "succeeded", "DATA": "{state_dir}/shop.db"}
ENV = READABLE | {
    "PORT": "{port}",
    "URL": "{provider_url}",
    "KEY": "{provider_key}",
    "STRIPE_KEY_TEST": PLANTED["stripe"],
    "OPENAI_API_KEY_2": PLANTED["openai"],
    "QUEUE": f"amqp://shop:{PLANTED['url1']}/{PLANTED['url2']}@queue/jobs",
    "SQL": f"Server=db;Uid=sa;Pwd={PLANTED['pwd']};",
    "BLOBS": f"AccountName=shop;AccountKey={PLANTED['account']}==",
    "UPSTREAM": PLANTED["unnamed"],
    "LOGIN": "{provider_key}:" + PLANTED["beside"],
    "STORE": f"postgresql://shop:{PLANTED['database']}@db/shop",
}
TOOL = {
    "kind": "http",
    "provider": "native",
    "headers": {"X-Vendor": PLANTED["header"]},
    "charge": {
        "path": f"/pay/{PLANTED['route']}?key={PLANTED['query']}",
        "json": {"order": "{key}", "amount": "{amount}", "auth": PLANTED["auth"]},
    },
    "outcomes": [{"json": {"status": status}, "outcome": status} for status in ("succeeded", "unknown")],
}
APP = {
    "kind": "app",
    "setup": ["python", "-S", "plain_app.py", "setup"],
    "command": ["python", "-S", "plain_app.py"],
    "webhook": "/hook",
    "metadata": {"order_id": "{order}"},
    "database": "sqlite:///{state_dir}/shop.db",
    "state": {"status": "select status from orders where id = :order"},
    "expect": {"unpaid": {"status": "pending"}, "paid": {"status": "paid"}, "refunded": {"status": "refunded"}},
}
SCENARIO = {"name": "mine", "steps": [{"call": {"faults": ["reset-response"]}}, "retry"]}


def everything_in(folder):
    texts = files_of(folder)
    texts["note"] = PdfReader(folder / "note.pdf").pages[0].extract_text().encode()
    for name in ("pack.zip", "public.zip"):
        with zipfile.ZipFile(folder / name) as archive:
            texts |= {f"{name}/{entry}": archive.read(entry) for entry in archive.namelist()}
    return texts


def found_in(folder, texts):
    return {(name, text) for name, data in everything_in(folder).items() for text in texts if text.encode() in data}


def local_paths(top):
    return [str(top), str(ROOT), f"{sys.prefix}/", "/case-1/state"]


def in_a_shell(line, folder, env):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "GITHUB_STEP_SUMMARY": "", **env}
    done = subprocess.run(["sh", "-c", line], cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    return Run(done, folder / "evidence")


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    return tmp_path_factory.mktemp("private")


@pytest.fixture(scope="module")
def user_env(top):
    """A home of its own. Toxiproxy is still found in the real cache."""
    return {"HOME": str(top / "jo"), "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")}


@pytest.fixture(scope="module")
def talkative(top, user_env):
    project, here = top / "jo/shop", top / "here"
    for folder in (project, here):
        folder.mkdir(parents=True)
    program = shutil.copy(Path(__file__).with_name("talkative_tool.py"), project)
    words = [sys.executable, "-S", program, PLANTED["argument"], f"run --vendor {PLANTED['script']}"]
    target = TOOL | {"command": words, "env": ENV | {"CACHE": f"{top}/jo/cache", "OUT": f"{here}/out"}}
    (project / "paylab.yaml").write_text(json.dumps({"targets": {"talkative": target}}))
    (project / "told.txt").write_text(" ".join(token for _, token in TOKENS))
    (here / "mine.yaml").write_text(json.dumps(SCENARIO))
    return run(here, "-c", project / "paylab.yaml", "--scenario", here / "mine.yaml", "--jobs", 2, env=user_env)


def test_the_verdict_stands(talkative):
    assert talkative.verdicts == {("talkative", "mine"): "violated"}, talkative.output
    assert talkative.findings["talkative", "mine"]["violations"][0]["cause"] == "key-changed"
    assert [command("verify", talkative.folder / name).exit_code for name in ("", "public.zip")] == [0, 0]


def test_no_file_holds_a_secret(talkative):
    assert found_in(talkative.folder, [*PLANTED.values(), *(token[-16:] for _, token in TOKENS)]) == set()
    log = (talkative.folder / "logs/talkative/mine/target.log").read_text()
    assert log.count("[redacted]") > len(TOKENS) + len(PLANTED)


def test_no_file_holds_a_local_path(talkative, top):
    assert found_in(talkative.folder, local_paths(top)) == set()
    log = (talkative.folder / "logs/talkative/mine/target.log").read_text()
    for shown in ('File "<config>/talkative_tool.py"', "<tmp>/state/shop.db", "<python>", "~/cache", "./out"):
        assert shown in log


def test_a_stranger_can_read_the_config(talkative):
    config = json.loads((talkative.folder / "ran/config.json").read_text())["targets"]["talkative"]
    assert READABLE.items() <= config["env"].items()
    assert config["env"]["QUEUE"] == "amqp://shop:[redacted]@queue/jobs"
    assert config["command"][:4] == ["<python>", "-S", "<config>/talkative_tool.py", "[redacted]"]
    assert config["outcomes"] == TOOL["outcomes"]


def test_the_rerun_command_works_from_the_same_folder(talkative, top, user_env):
    line = talkative.findings["talkative", "mine"]["rerun"]
    assert line == "paylab run -c ~/shop/paylab.yaml --scenario mine.yaml --only mine --target talkative"
    again = in_a_shell(f"{line} --jobs 2 --out again/evidence", top / "here", user_env)
    assert Run(again.done, top / "here/again/evidence").verdicts == talkative.verdicts


def test_a_sequence_holds_no_local_path_and_runs_again(tmp_path):
    example = shutil.copytree(next(ROOT.glob("examples/*/adapter.py")).parent, tmp_path / "example")
    here = tmp_path / "here"
    here.mkdir()
    adapter = [sys.executable, example / "adapter.py", here / "new.sqlite"]
    done = run(here, example / "sequence.json", "--adapter", *adapter, command="sequence")
    assert found_in(done.folder, local_paths(tmp_path)) == set()

    (finding,) = done.findings.values()
    (here / "new.sqlite").unlink()
    again = in_a_shell(finding["rerun"], here, {})
    assert (done.code, again.code) == (0, 0), again.output


@pytest.mark.parametrize("name", ["SETTING", "PASSWORD"])
def test_settings_that_are_also_statuses_and_routes_change_no_verdict(tmp_path, name):
    words = ["paid", "pending", "succeeded", "usd", "order-1", "/hook", "/charges", "charges", "shop_orders", "1000"]
    env = ENV | {f"{name}_{index}": word for index, word in enumerate(words)}
    for program in (Path(__file__).with_name("talkative_tool.py"), ROOT / "tests/webhooks/plain_app.py"):
        shutil.copy(program, tmp_path)
    app_env = env | {"DB": "{state_dir}/shop.db", "SECRET": "{webhook_secret}"}
    targets = {
        "tool": TOOL | {"command": ["python", "-S", "talkative_tool.py"], "env": env},
        "sound": APP | {"env": app_env},
        "flawed": APP | {"env": app_env, "expect": APP["expect"] | {"refunded": {"status": "paid"}}},
    }
    (tmp_path / "told.txt").touch()
    (tmp_path / "paylab.yaml").write_text(json.dumps({"targets": targets}))
    done = run(tmp_path, "-c", "paylab.yaml", "--only", "reset-after-commit", "--only", "late-success", "--jobs", 2)

    assert {key: verdict for key, verdict in done.verdicts.items() if verdict != "skipped"} == {
        ("tool", "reset-after-commit"): "violated",
        ("sound", "late-success"): "held",
        ("flawed", "late-success"): "violated",
    }, done.output
    assert '{"status": "succeeded"' in done.findings["tool", "reset-after-commit"]["claims"][-1]["reply"]
    assert {event["state"]["status"] for event in done.trace if event["type"] == "app.state"} == {
        "pending",
        "paid",
        "refunded",
    }
    assert "/hook" in {event["path"] for event in done.trace if event["type"] == "tap.request"}
    assert "/charges" in {event["path"] for event in done.trace if event["type"] == "provider.received"}
