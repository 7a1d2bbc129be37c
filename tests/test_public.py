"""Every released name is still there, as docs/public-interface.md promises. An addition passes, and a removal fails.

It knows paylab only from outside, so that no refactoring needs to touch it.
"""

import hmac
import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.background import DEADLINE_S, PAYLAB, until
from support.released import FORMAT_1
from support.runs import ROOT, Run, paylab, run
from support.schema_paths import allows_value, has_key
from support.services import send, serving

pytest_plugins = ["pytester"]

RELEASED = yaml.safe_load((FORMAT_1.parent / "public-names.yaml").read_text())
SCHEMA_NAMES = yaml.safe_load((FORMAT_1.parent / "schema-names.yaml").read_text())
ONE_CASE = ("-c", "tools.yaml", "--target", "plain", "--only", "baseline")


def missing(released, present):
    return [name for name in released if name not in present]


def words(text):
    return set(re.findall(r"[\w-]+", text))


def listed_flags(help_text):
    """Those that head a row, since a description may go on naming a flag that is gone."""
    return words(" ".join(re.findall(r"^  (-\S+(?: \S+)*)", help_text, re.MULTILINE)))


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(FORMAT_1 / "project", tmp_path / "project")


@pytest.mark.parametrize("command", RELEASED["command_lines"])
def test_commands_and_flags(command):
    argv = [sys.executable, "-P", "-m", *command.split(), "--help"]
    shown = subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert missing(RELEASED["command_lines"][command], listed_flags(shown)) == []
    if "--runtime" in RELEASED["command_lines"][command]:
        assert missing(RELEASED["runtimes"], words(re.search(r"--runtime (\S+)", shown)[1])) == []


def test_the_installed_command_completes_in_a_shell():
    env = os.environ | {"_PAYLAB_COMPLETE": "bash_complete", "COMP_WORDS": "paylab veri", "COMP_CWORD": "1"}
    done = subprocess.run([Path(sys.executable).with_name("paylab")], env=env, capture_output=True, text=True)
    assert "verify" in words(done.stdout)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ({"status": 200, "settled": True, "state": {"credits": 1000}, "queries": {"credits": "a query"}}, 0),
        ({"status": 200, "settled": True, "state": {"credits": 2000}, "queries": {"credits": "a query"}}, 1),
        ({"refused": "not this database"}, 2),
        ("no object", 3),
    ],
)
def test_exit_codes_and_the_adapter_protocol(project, answer, code):
    (project / "echo.py").write_text(
        "import json, os, sys\n"
        "seen = json.load(sys.stdin) | {'secret': os.environ['PAYLAB_WEBHOOK_SECRET']}\n"
        "assert os.environ['PAYLAB_RUN_ID']\n"
        "with open(seen['op'], 'w') as file: json.dump(seen, file)\n"
        "print(sys.argv[1])\n"
    )
    secret = "whsec_b3VyLW93bi10ZXN0LXNlY3JldC0xMjM0"
    adapter = ("--adapter", "python", "-S", "echo.py", json.dumps(answer))
    done = run(project, "sequence-unmet.json", *adapter, command="sequence", env={"PAYLAB_WEBHOOK_SECRET": secret})
    assert done.code == code, done.output
    if code == 0:
        deliver, snapshot = (json.loads((project / op).read_text()) for op in ("deliver", "snapshot"))
        assert (deliver["protocol"], json.loads(deliver["body"])["id"], deliver["secret"]) == (1, "evt_1", secret)
        signature = dict(part.split("=") for part in deliver["headers"]["Stripe-Signature"].split(","))
        assert (
            signature["v1"]
            == hmac.digest(secret.encode(), f"{signature['t']}.{deliver['body']}".encode(), "sha256").hex()
        )
        assert (
            missing(["Stripe-Signature", "webhook-id", "webhook-timestamp", "webhook-signature"], deliver["headers"])
            == []
        )
        assert (snapshot["protocol"], snapshot["order"]) == (1, "order-1")


def test_a_pack_s_files_and_the_variables_of_a_run(project):
    env = {"PAYLAB_ISOLATION": "off", "GITHUB_STEP_SUMMARY": str(project / "step-summary")}
    done = paylab("run", *ONE_CASE, cwd=project, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert missing(RELEASED["pack_files"], os.listdir(project / "evidence")) == []
    assert (project / "evidence" / "summary.md").read_text() in (project / "step-summary").read_text()
    trace = Run(done, project / "evidence").trace
    assert {event.get("isolated") for event in trace} == {None, False}


def test_toxiproxy_is_taken_from_its_variable(project):
    done = run(project, *ONE_CASE, env={"PAYLAB_TOXIPROXY": str(project / "no-such-binary")})
    assert (done.code, "no-such-binary" in done.output) == (2, True), done.output


def test_no_color_is_obeyed_on_a_terminal():
    def is_coloured(no_color):
        reader, terminal = pty.openpty()
        with open(reader, "rb", buffering=0) as shown, open(terminal, "wb") as stdout:
            env = os.environ | {"NO_COLOR": no_color}
            subprocess.run([*PAYLAB, "verify", FORMAT_1 / "public.zip"], stdout=stdout, env=env, check=True)
            return b"\x1b[" in shown.read(65536)

    assert (is_coloured(""), is_coloured("1")) == (True, False)


@pytest.mark.parametrize("name", SCHEMA_NAMES)
def test_keys_and_values_of_files(name):
    schema, released = json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text()), SCHEMA_NAMES[name]
    gone = [
        f"{path}: {each}"
        for part, is_there in (("keys", has_key), ("values", allows_value))
        for path, listed in released[part].items()
        for each in listed
        if not is_there(schema, path, each)
    ]
    assert gone == []


def test_placeholders(tmp_path):
    tool, app = (
        {key: " ".join(f"{{{name}}}" for name in names) for key, names in RELEASED["placeholders"][kind].items()}
        for kind in ("tool", "app")
    )

    def start(texts):
        commands = {key: ["program", texts[key]] for key in ("command", "setup")}
        mappings = {key: {"ALL": texts[key]} for key in ("env", "headers")}
        return {**commands, **mappings, "database": "sqlite:///{state_dir}/db"}

    outcomes = [{"outcome": "unknown"}]
    operations = {
        key: {"tool": key, "arguments": {"all": tool[key]}, "outcomes": outcomes}
        for key in ("charge", "refund", "lookup")
    }
    targets = {
        "tool": {"kind": "mcp", **start(tool), **operations},
        "app": {
            "kind": "app",
            **start(app),
            "webhook": "/events",
            "metadata": {"all": app["metadata"]},
            "checkout": {"path": "/checkout", "json": {"all": app["checkout"]}},
            "state": {"all": "select :order || :payment_id || :charge_id"},
            "expect": {"paid": {"all": app["expect"]}},
        },
    }
    (tmp_path / "paylab.yaml").write_text(json.dumps({"targets": targets}))
    done = paylab("list", "-c", "paylab.yaml", cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_names_of_suites_and_scenarios():
    shown = paylab("list").stdout
    assert missing(RELEASED["suites"], re.findall(r"^Suite ([\w-]+)", shown, re.MULTILINE)) == []
    assert missing(RELEASED["scenarios"], re.findall(r"^  (\S+)", shown, re.MULTILINE)) == []


@contextmanager
def running_lab(folder):
    """The rows that `paylab up` prints, by their labels."""
    log = folder / "up.log"
    with log.open("w") as output, subprocess.Popen([*PAYLAB, "up"], stdin=subprocess.DEVNULL, stdout=output) as process:
        try:
            until(lambda: re.search(r"--tell .*\n", log.read_text()) or process.poll() is not None)
            yield process, dict(re.findall(r"^  (\S+) +(.*)", log.read_text(), re.MULTILINE))
        finally:
            process.terminate()


def test_commands_of_up(tmp_path):
    with running_lab(tmp_path) as (process, rows):
        assert missing(RELEASED["up"]["printed"], rows) == []
        tell = shlex.split(rows["control"])[1:-1]
        assert missing(RELEASED["faults_by_hand"], words(paylab(*tell, "help").stdout)) == []
        assert paylab(*tell, "no-such-command").returncode == 2
        for command in RELEASED["up"]["commands"]:
            done = paylab(*tell, *command.split())
            assert done.returncode == 0, f"{command}: {done.stderr}"
        assert process.wait(DEADLINE_S) == 0


@pytest.fixture
def provider(tmp_path):
    with serving("paylab_provider", "--database", tmp_path / "ledger.sqlite") as service:
        yield service


@pytest.fixture(scope="module")
def toxiproxy(tmp_path_factory):
    """Where paylab looks for it, once a lab has run and so has built it if need be."""
    with running_lab(tmp_path_factory.mktemp("up")):
        pass
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "paylab"
    named = shutil.which(os.environ.get("PAYLAB_TOXIPROXY") or "toxiproxy-server")
    return named or max(cache.glob("toxiproxy-server-*"))


def certificate_and_key():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=provider.test")
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    return {
        "certificate": unsigned.sign(key, hashes.SHA256()).public_bytes(pem).decode(),
        "key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
    }


def answer_to(service, entry, values):
    route, body, keys = entry
    filled = body and {name: each.format(**values) if isinstance(each, str) else each for name, each in body.items()}
    answer = service.control(route.format(**values), filled)
    assert missing(keys, answer) == [], route
    return answer


def test_the_provider_s_control_routes(provider):
    values = {}
    for entry in RELEASED["provider_routes"]:
        answer = answer_to(provider, entry, values)
        if entry[0] == "POST /payments":
            values["payment"] = answer["id"]
        elif entry[0].startswith("GET /webhook-events"):
            values["event"] = answer["events"][0]["event"]["id"]
    for kind in RELEASED["provider_faults"]:
        provider.control(f"PUT /faults/{kind}", {"kind": kind, "scope": "all"})


def test_the_proxy_s_control_routes_and_the_events_of_a_charge(provider, toxiproxy):
    values = {"provider": f"127.0.0.1:{provider.port}", **certificate_and_key()}
    with serving("paylab_proxy", "--provider", values["provider"], "--toxiproxy", toxiproxy) as proxy:
        for entry in RELEASED["proxy_routes"]:
            values |= answer_to(proxy, entry, values)
        charge = send("POST /charges", proxy.port, "sk_test_public", json={"amount": 1000, "currency": "usd"})
        assert charge.status_code == 201
        assert proxy.control(f"GET /idle?wait={DEADLINE_S}")["idle"]
        events = {each["type"]: each for part in (provider, proxy) for each in part.control("GET /events")["events"]}
    released = [(name, field) for name, fields in RELEASED["service_events"].items() for field in fields]
    assert missing(released, [(name, field) for name, event in events.items() for field in event]) == []


def test_the_action_s_inputs_and_outputs():
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    defaults = {name: each.get("default") for name, each in action["inputs"].items()}
    assert missing(RELEASED["action"]["inputs"].items(), defaults.items()) == []
    assert missing(RELEASED["action"]["outputs"], action["outputs"]) == []


def test_compose_services_and_variables():
    text = (ROOT / "compose.yaml").read_text()
    assert missing(RELEASED["compose"]["services"], yaml.safe_load(text)["services"]) == []
    assert missing(RELEASED["compose"]["variables"], re.findall(r"\$\{(\w+)", text)) == []


def test_the_plugin_s_options_and_test_ids(pytester, monkeypatch):
    shutil.copytree(FORMAT_1 / "project", pytester.path, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shown = pytester.runpytest_subprocess("--help").stdout.str()
    assert missing(RELEASED["pytest"]["options"], re.findall(r"^  ([\w-]+)", shown, re.MULTILINE)) == []

    pytester.makeini("[pytest]\npaylab_files = tools.yaml")
    chosen = ("--paylab", "apps.yaml", "--paylab-suite", "own", "-m", "paylab")
    ids = pytester.runpytest_subprocess(*chosen, "--collect-only", "-q").outlines
    assert missing(["tools.yaml::plain::own-losses", "apps.yaml::shop::own-life"], ids) == []


def test_the_fixture_s_members(pytester, monkeypatch, toxiproxy):
    # pytester gives the run a new home, where paylab would build Toxiproxy again.
    monkeypatch.setenv("PAYLAB_TOXIPROXY", str(toxiproxy))
    pytester.makepyfile(
        test_use=(FORMAT_1.parent / "uses_the_fixture.py").read_text(),
        test_members=f"def test_members(paylab): assert set({RELEASED['pytest']['members']}) <= set(dir(paylab))",
    )
    pytester.runpytest_subprocess(timeout=DEADLINE_S).assert_outcomes(passed=3)
