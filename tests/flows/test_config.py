"""The keys for flows, workers and effects: their spellings, their refusals, and their secrets."""

import json

import pytest
import yaml
from jsonschema import validate

from paylab.config.catalogue import built_in_entries, load_scenarios
from paylab.config.file import REFERENCE_CONFIG, load_config
from paylab.config.settling import Delay
from paylab.errors import InputError
from paylab.runner.describe import describe
from paylab.runner.needs import missing_capability
from paylab.trace.redact import Redactor
from support.inputs import changed, save
from support.runs import ROOT

EXAMPLE = (ROOT / "examples" / "worker-shop" / "paylab.yaml").read_text()
SCHEMA = json.loads((ROOT / "schemas" / "paylab.schema.json").read_text())
JOB = 'jobs: {reconcile: ["{python}", reconcile.py]}'
SETTLED = "settled: {path: /idle, value: /idle}"


def shop(folder, old="", new=""):
    return load_config(save(folder / "paylab.yaml", changed(EXAMPLE, old, new))).targets["sound"]


def test_a_target_gets_the_suites_of_the_keys_that_it_has(tmp_path):
    def suites_for(target):
        own = {each.scenario.suite for each in built_in_entries() if not missing_capability(target, each.scenario)}
        return own & {"buyers", "actions", "jobs", "workers"}

    reference = load_config(REFERENCE_CONFIG).targets
    assert suites_for(reference["shop-fixed"]) == set()
    assert suites_for(reference["shop-sound-checkout"]) == {"buyers"}
    assert suites_for(shop(tmp_path)) == {"buyers", "actions", "jobs", "workers"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (JOB, "jobs: {reconcile: python reconcile.py 10.00}"),
        (JOB, "jobs: {reconcile: [python, reconcile.py, 10.00]}"),
        (JOB, "jobs: {reconcile: {command: [python, reconcile.py, 10.00]}}"),
        (JOB, "jobs: {reconcile: [{command: python reconcile.py 10.00}]}"),
    ],
)
def test_each_spelling_of_a_command_means_the_same(tmp_path, old, new):
    assert [each.command for each in shop(tmp_path, old, new).jobs["reconcile"]] == [
        ["python", "reconcile.py", "10.00"]
    ]


@pytest.mark.parametrize("new", [SETTLED, "settled: 3", "settled: {after: 3}", f"{SETTLED}\n    return_url: /thanks"])
def test_the_editors_schema_takes_what_the_loader_takes(tmp_path, new):
    assert shop(tmp_path, SETTLED, new).settled
    validate(yaml.safe_load(changed(EXAMPLE, SETTLED, new)), SCHEMA)


def test_workers_with_no_sign_of_their_end_are_waited_for(tmp_path):
    assert shop(tmp_path, SETTLED, "linger: 4").settled == Delay(after=4)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("path: /sign-up, save", 'path: "/sign-up/{user}", save', 25, "unknown placeholder `{user}`"),
        ("id = :user", "id = :usr", 34, "unknown parameter `:usr`"),
        ("save: {user: /id}", "save: {user: id}", 26, "Write /id"),
        ("save: {user: /id}", 'save: {user: "header: X-User"}', 26, "Write {header: X-User}"),
        ("save: {user: /id}", "save: {user: /id, paid: /paid}", 26, "gives `{paid}` a value of its own"),
        ("save: {user: /id}", "save: {user: /id, user-id: /id}", 26, "cannot name a saved value"),
        ("{field: csrf}", "{field: csrf, header: X}", 25, "in one place"),
        ("{field: csrf}", "{pattern: csrf}", 25, "needs one group"),
        ("{field: csrf}", "{feild: csrf}", 25, "Did you mean `field`?"),
        ("{path: /orders, ", "{path: /orders, json: {}, ", 27, "both `json` and `form`"),
        ("{path: /orders, ", "{", 27, "lacks the key `path`"),
        ("{path: /orders, ", "{path: 'http://localhost/orders', ", 27, "starts with `/`"),
        ("{path: /orders, ", "{command: [buy], ", 27, "`form` is for a request"),
        ("      refund: {path", "      refunds: {path", 30, "Did you mean `refund`?"),
        ("workers: {queue:", "workers: {each:", 8, "not `each`"),
        (', --port, "{port}"]}', "]}", 9, "must be told to listen on `{port}`"),
        ("sidecars: {redis:", "sidecars: {smtp:", 9, "a sidecar needs another name"),
        ("{redis_port}", "{valkey_port}", 15, "unknown placeholder"),
        ('      SMTP_HOST: "{smtp_host}"\n      SMTP_PORT: "{smtp_port}"\n', "", 34, "nothing in `env` gives"),
        ("{host: api.ship.example, path", "{path", 37, "either `smtp` or `host`"),
        ("      receipts: {smtp", "      credits: {smtp", 39, "which `state` lacks"),
        (SETTLED, "settled: 30", 32, "shorter than `timeout`"),
        (SETTLED, "settled: {afer: 3}", 32, "Did you mean `after`?"),
        (SETTLED, "intercept: [API.ship.example]", 32, "cannot be stubbed too"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_cause(tmp_path, old, new, line, message):
    with pytest.raises(InputError) as refused:
        shop(tmp_path, old, new)
    assert message in str(refused.value)
    assert f"line {line}:" in str(refused.value)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("[pay, drop]", "a `job` must follow"),
        ("[pay, refund: {faults: [lose-response]}]", "need `by: app`"),
        ("[open, pay: {double_click: true}]", "needs a new order"),
        ("[pay, deliver: {kill: {at: write}, together: true}]", "`kill` cannot be combined"),
    ],
)
def test_steps_that_could_prove_nothing_are_refused(tmp_path, steps, message):
    with pytest.raises(InputError, match=message):
        load_scenarios(save(tmp_path / "mine.yaml", f"steps: {steps}"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('email: "{email}"', 'email: "{email}", password: SECRET'),
        ("worker.py]", "worker.py, --token, SECRET]"),
        ("[redis-server,", "[redis-server, --requirepass, SECRET,"),
        (JOB, "jobs: {reconcile: {path: /cron, headers: {X-Cron-Key: SECRET}}}"),
        (JOB, "jobs: {reconcile: [sync, --password=SECRET]}"),
        (SETTLED, "settled: {command: [idle, --password, SECRET]}"),
        ("select credits from users where id = :user", "{path: /me, headers: {Authorization: Bearer SECRET}}"),
    ],
)
def test_a_secret_in_any_of_them_stays_out_of_the_evidence(tmp_path, old, new):
    redactor, secret = Redactor(), "correct-horse-battery"
    config = describe(shop(tmp_path, old, new.replace("SECRET", secret))).config

    assert secret in json.dumps(config)
    assert secret not in json.dumps(redactor.config(config)) + redactor.text(f"it printed {secret}")
