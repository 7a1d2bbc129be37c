"""`paylab init` drafts files that work, and touches nothing else."""

import json
import shutil

import pytest
import yaml
from mcp_types import Tool

from paylab.cli.init.operations import guess_operations, guess_statuses
from paylab.cli.init.variables import guess_env
from paylab.config.file import load_config
from support.runs import ROOT, paylab, run
from support.targets import EXAMPLES, SERVERS, node_modules


def tool(name, required="", optional="", **more):
    """Each argument is `name` or `name:type`."""
    split = [word.partition(":") for word in f"{required} {optional}".split()]
    properties = {name: {"type": kind or "string"} for name, _, kind in split}
    schema = {"type": "object", "properties": properties, "required": list(properties)[: len(required.split())]}
    return Tool(name=name, input_schema=schema, **more)


def guessed(*tools):
    found = guess_operations(tools).items()
    return {name: (guess.tool.name, {each.name: each.value for each in guess.arguments}) for name, guess in found}


def test_the_draft_for_the_python_example_reaches_a_verdict_unedited(tmp_path):
    shutil.copy(EXAMPLES / "python-stripe" / "sound.py", tmp_path)
    done = paylab("init", "--", "python", "sound.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [drafted] = load_config(tmp_path / "paylab.yaml").targets.values()
    written = load_config(EXAMPLES / "python-stripe" / "paylab.yaml").targets["sound"]
    assert (drafted.operations, drafted.env) == (written.operations, written.env)
    assert list(run(tmp_path, "-c", "paylab.yaml", "--only", "baseline").verdicts.values()) == ["held"]


@pytest.mark.long
def test_the_draft_for_stripes_own_server_reaches_a_verdict_unedited(tmp_path):
    (tmp_path / "node_modules").symlink_to(node_modules("stripe-mcp"))
    done = paylab("init", "--", "node", "node_modules/@stripe/mcp/dist/index.js", "--tools=all", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "declares itself not idempotent" in (tmp_path / "paylab.yaml").read_text()
    [finding] = run(tmp_path, "-c", "paylab.yaml", "--only", "reset-after-commit").findings.values()
    assert (finding["verdict"], finding["outcomes"]) == ("violated", ["failed", "succeeded"])


def test_it_calls_no_tool_and_what_the_user_typed_stays_text(tmp_path):
    folder = tmp_path / "Café #1"
    folder.mkdir()
    words = ["sh", "-c", f'tee sent | python "{SERVERS}/bare.py"', "no", "1.0", "a: b # é\n💳", "~", "--", "-"]
    done = paylab("init", "--env", "ON=true", "--", *words, cwd=folder)
    assert done.returncode == 0, done.stderr
    methods = [json.loads(line)["method"] for line in (folder / "sent").read_text().splitlines()]
    assert methods == ["initialize", "notifications/initialized", "tools/list"]
    [target] = load_config(folder / "paylab.yaml").targets.values()
    assert (target.command, target.env["ON"]) == (words, "true")


def test_the_drafts_for_an_app_fit_the_config_and_the_action(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/app.js").write_text("const db = process.env.SHOP_DB;")
    arguments = ["-c", "shop/paylab.yaml", "--app", "--compose", "--ci", "--", "node", "app.js", "{port}"]
    done = paylab("init", *arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [app] = load_config(tmp_path / "shop/paylab.yaml").targets.values()
    assert (app.kind, app.database) == ("app", f"sqlite:///{app.env['SHOP_DB']}")
    services = yaml.safe_load((tmp_path / "shop/compose.paylab.yaml").read_text())["services"]
    assert services[app.service]["command"] == ["node", "app.js", "8000"]
    step = yaml.safe_load((tmp_path / ".github/workflows/paylab.yml").read_text())["jobs"]["paylab"]["steps"][-1]
    assert step["with"]["config"] == "shop/paylab.yaml"
    assert step["with"].keys() <= yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--compose", "--", "touch", "started"], "compose.paylab.yaml exists"),
        (["--env", "KEY=sk_" + "live_madeUp", "--", "touch", "started"], "live API key"),
        (["--", "sh", "-c", "echo TOKEN is not set >&2; exit 1"], "TOKEN is not set"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_folder_as_it_was(tmp_path, arguments, message):
    (tmp_path / "compose.paylab.yaml").write_text("mine")
    done = paylab("init", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"compose.paylab.yaml": "mine"}


def test_tools_and_arguments_are_guessed_from_their_names():
    assert guessed(
        tool("create_payment_link", "amount:integer"),
        tool("chargeCard", "amount customerEmail", "orderId idempotencyKey note currencyCode"),
        tool("list_refunds", "payment_intent"),
        tool("refund-charge", "charge_id", "amount_cents:integer"),
        tool("get_payment", "payment_id"),
        tool("payment_status", "order_id"),
    ) == {
        "charge": (
            "chargeCard",
            {
                "amount": "{amount_decimal}",
                "customerEmail": "buyer@example.com",
                "idempotencyKey": "{key}",
                "currencyCode": "{currency}",
            },
        ),
        "refund": ("refund-charge", {"charge_id": "{charge_id}", "amount_cents": "{amount}"}),
        "lookup": ("payment_status", {"order_id": "{key}"}),
    }
    assert guessed(tool("get_weather", "key"), tool("create_coupon", "amount:integer")) == {}


def test_outcomes_come_from_an_output_schema_that_lists_its_statuses():
    schema = {"properties": {"status": {"$ref": "#/$defs/S"}}, "$defs": {"S": {"enum": ["paid", "timed_out", "odd"]}}}
    guesses = guess_operations([tool("pay", "amount:integer", output_schema=schema)])
    assert guess_statuses(list(guesses.values())) == {"paid": "succeeded", "timed_out": "unknown"}


def test_variables_are_guessed_from_the_source_and_the_files_that_it_loads():
    folder = EXAMPLES / "node-stripe"
    expected = load_config(folder / "paylab.yaml").targets["sound"].env
    assert guess_env(["node", "sound.js"], folder, listens=True, app=False) == (expected, [])
    assert guess_env(["node", "sound.js"], folder, listens=False, app=False)[1] == ["PORT", "HOST"]
