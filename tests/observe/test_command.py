"""`paylab init --app --observe` on a real app, and the files that it leaves."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from paylab.cli.init.yaml_text import Addition, merged
from paylab.config.document import Document
from paylab.config.file import load_config
from paylab.errors import InputError
from paylab.observe.observed_target import load_unfinished
from paylab.observe.sources import Sources
from support.runs import paylab, run

CONFIG = """\
# My own notes.
targets:
  courses:
    kind: app
    command: ["{python}", -S, course_shop.py, flawed]
    env: {DB: "{state_dir}/a.db", PORT: "{port}", URL: "{provider_url}", KEY: "{provider_key}",
          SECRET: "{webhook_secret}"}
    checkout: {path: /orders, save: {order: /id}}
    linger: 0
    database: sqlite:///{state_dir}/a.db
"""


def observe(folder, *more, env=None):
    return paylab("init", "--app", "--observe", "-c", "paylab.yaml", *more, cwd=folder, env=env)


def test_the_draft_of_a_flawed_app_catches_its_flaw_unedited(tmp_path):
    shutil.copy(Path(__file__).with_name("course_shop.py"), tmp_path)
    (tmp_path / "paylab.yaml").write_text(CONFIG)
    (tmp_path / "paylab.observed.yaml").write_text("mine")
    done = observe(tmp_path)
    assert done.returncode == 0, done.stderr

    [block] = re.findall(r"```yaml\n(.*?)```", done.stdout, re.DOTALL)
    assert all("# GUESS" in line for line in block.splitlines()[2:])
    drafted = yaml.safe_load(block)["targets"]["courses"]
    assert (drafted["webhook"], drafted["api_version"]) == ("/billing/from-stripe", "2024-06-20")
    assert drafted["state"] == {
        "is_paid": 'select "isPaid" from "order" where "id" = :order',
        "minutes": 'select coalesce(sum("minutes"), 0) from "lessons" where "order_id" = :order',
    }
    assert drafted["expect"] == {"unpaid": {"is_paid": [None, 0], "minutes": 0}, "paid": {"is_paid": 1, "minutes": 45}}
    assert "opensesame" not in done.stdout + done.stderr

    assert (tmp_path / "paylab.yaml").read_text() == CONFIG
    assert (tmp_path / "paylab.observed.yaml").read_text() == "mine"
    assert "paylab run -c paylab.observed-2.yaml" in done.stdout
    assert (tmp_path / "paylab.observed-2.yaml").read_text().startswith(CONFIG)
    with pytest.raises(InputError, match="nothing to judge"):
        load_config(tmp_path / "paylab.yaml")
    judged = run(tmp_path, "-c", "paylab.observed-2.yaml", "--only", "duplicate", "--only", "failed-payment")
    assert judged.verdicts == {("courses", "duplicate"): "violated", ("courses", "failed-payment"): "held"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    database: sqlite:///{state_dir}/a.db\n", "", "courses has no `database`"),
        ('command: ["{python}", -S, course_shop.py, flawed]', "service: web", "is to run under Compose"),
        ("linger: 0", "lingre: 0", "line 9"),
        ('["{python}", -S, course_shop.py, flawed]', "[sh, -c, 'echo no such module; exit 3']", "no such module"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(tmp_path, old, new, message):
    (tmp_path / "paylab.yaml").write_text(CONFIG.replace(old, new))
    done = observe(tmp_path)
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (2, ["paylab.yaml"])
    assert message in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        "targets:\n  a:\n    state:\n      old: |\n        select 1\n    env: {V: 10.00}\n  # Of b.\n"
        "  b:\n    state: {old: x}\n  c:\n    env: {}",
        "targets:\n  b: &b\n    state: {old: x}\n  a: &a\n    <<: *b\n    env: {V: 10.00}\n  c: *a\n",
        '{"targets": {"a": {"env": {"V": 10.00}, "state": {"old": "x"}}, "b": {"state": {"old": "x"}}, "c": {"k": 1}}}',
    ],
)
def test_a_draft_goes_into_its_own_target_alone(tmp_path, text):
    (path := tmp_path / "paylab.yaml").write_text(text)
    path.write_text(new := merged(path, {"a": Addition(["state"], ["state:", "  new: y  # GUESS"])}, without=["c"]))
    assert Document(path).data["targets"] == {
        "a": {"env": {"V": 10.0}, "state": {"new": "y"}},
        "b": {"state": {"old": "x"}},
    }
    assert "10.00" in new
    assert ("# Of b." in new) == ("# Of b." in text)


def test_a_target_that_runs_without_state_is_not_taken_for_unfinished(tmp_path):
    tool = "  tool: {kind: http, command: [serve], charge: {path: /pay}, webhook: /hook}\n"
    (path := tmp_path / "paylab.yaml").write_text(CONFIG + tool)
    assert load_unfinished(path)[1] == ["courses"]


def test_the_source_suggests_routes_a_version_and_metadata(tmp_path):
    files = {
        "src/app/(shop)/api/hooks/route.ts": "import Stripe from 'stripe'; use(session.metadata?.orderId)",
        "node_modules/stripe/cjs/apiVersion.js": "exports.ApiVersion = '2025-08-27.basil';",
        "node_modules/other/index.js": "new Stripe(key, {apiVersion: '2020-08-27'})",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    sources = Sources(tmp_path)
    assert (sources.file_routes, sources.metadata_keys) == (["/api/hooks"], ["orderId"])
    assert (sources.pinned_version, sources.node_sdk_version) == (None, "2025-08-27.basil")
