"""Drives several stages at once from inside the harness's container, and prints what it saw as JSON."""

import json
import os
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import requests

from paylab import limits
from paylab.config.launch import Launch
from paylab.config.target import Target
from paylab.errors import InputError, TargetError
from paylab.stages import intercept
from paylab.stages.base import Address
from paylab.stages.compose.runtime import ComposeRuntime

HOST = "pay.example.test"
VALUES = {"provider_key": "sk_test_1"}
ENV = {"STATE": "{state_dir}", "KEY": "{provider_key}", "URL": "{provider_url}"}


def target(env=ENV, **fields):
    return Target(kind="mcp", env=env, **fields)


def eventually(attempt):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        try:
            if result := attempt():
                return result
        except OSError:
            pass
        time.sleep(0.05)
    raise TimeoutError


def evaluator(instance):
    """The target evaluates each line that it is sent."""
    instance.stdio.settimeout(60)
    stream = instance.stdio.makefile("rw")

    def evaluate(expression):
        print(expression, file=stream, flush=True)
        return json.loads(stream.readline())

    return evaluate


def state_folder(runtime):
    stage = runtime.stage(target(service="user", database="sqlite:///{state_dir}/app.db"))
    stage.start()
    seen = {"at_first": os.listdir(stage.state_dir)}
    (stage.state_dir / "copied").write_text("from setup")
    seen["setup"] = stage.run(["sh", "-c", "echo again >>{state_dir}/copied; echo migrated; exit 4"], VALUES, 60)
    seen["slow_setup"] = stage.run(["sleep", "60"], VALUES, 0.1)
    first = stage.start_target(VALUES)
    ask = evaluator(first)
    seen["uids"] = [os.getuid(), ask("os.getuid()")]
    seen["written"] = ask("sql('pragma journal_mode=wal; create table t (n); insert into t values (1)')")
    with closing(sqlite3.connect(f"file:{stage.state_dir}/app.db?mode=ro", uri=True)) as database:
        seen["read"] = database.execute("select n from t").fetchall()
    seen["written_after_reading"] = ask("sql('insert into t values (2)')")
    ask("os.mkdir(os.environ['STATE'] + '/private', 0o700) or touch(os.environ['STATE'] + '/private/x', '/tmp/own')")
    seen["running"] = stage.exit_code("target")
    stage.kill("target")
    seen["killed"] = [stage.exit_code("target"), first.stdio.recv(1).decode()]
    ask = evaluator(stage.start_target(VALUES))
    seen["after_restart"] = ask("[os.path.exists('/tmp/own'), 'app.db' in os.listdir(os.environ['STATE'])]")
    second = stage.start_target(VALUES, 2)
    seen["second_instance"] = evaluator(second)("[os.path.exists('/tmp/own'), 'app.db' in os.listdir('/paylab-state')]")
    second.stdio.close()
    seen["end_of_stdin"] = eventually(lambda: [code] if (code := stage.exit_code("target-2")) is not None else None)
    seen["flooded_at_first"] = stage.flooded()
    ask(f"sys.stderr.write('x' * {limits.TARGET_OUTPUT_BYTES})")
    seen["flooded"] = eventually(stage.flooded)
    seen["logs"] = {name: [len(text), text[:9]] for name, text in stage.logs().items()}
    try:
        stage.run(["no-such-program"], VALUES, 60)
    except TargetError as error:
        seen["missing_program"] = str(error)
    stage.close()
    return {**seen, "folder": str(stage.state_dir)}


def surroundings(runtime):
    stage = runtime.stage(target(service="user", sidecars=["db"], intercept=[HOST]))
    seen = {"parts": [part.name for part in stage.start()]}
    control = requests.Session()
    control.headers["Authorization"] = f"Bearer {stage.token}"
    eventually(lambda: control.get(f"http://{stage.proxy_control}/health").ok)
    issued = intercept.issue((HOST,))
    control.put(f"http://{stage.proxy_control}/tls", json={"certificate": issued.certificate, "key": issued.key})
    instance = stage.start_target(VALUES)
    ask = evaluator(instance)
    database = stage.reach(Address("db", 5432))
    with psycopg.connect(f"postgresql://app:secret@{database}/shop") as connection:
        connection.execute("create table fresh (n int)")
        seen["db"] = [str(connection.execute("select inet_server_addr()").fetchone()[0]), ask("address('db')")]
    seen["tls"] = ask(f"certified_for('{HOST}')")
    seen["resolves"] = ask("[name for name in ('provider', 'proxy', 'user', 'tool') if address(name)]")
    seen["control"] = [ask(f"status('http://{part}/events')") for part in (stage.provider_control, stage.proxy_control)]
    seen["knows_token"] = stage.token in json.dumps(ask("dict(os.environ)"))
    seen["env"] = ask("[os.environ['KEY'], os.environ['OWN'], os.getcwd()]")
    seen["state"] = ask("os.listdir(os.environ['STATE'])")
    seeded = control.post(f"http://{stage.provider_control}/payments", json={"amount": 1000, "currency": "usd"})
    seeded.raise_for_status()
    stage.kill("provider")
    seen["provider_killed"] = stage.exit_code("provider")
    stage.restart_provider()
    ledger = eventually(lambda: control.get(f"http://{stage.provider_control}/ledger").json())
    seen["ledger_after_restart"] = [payment["amount"] for payment in ledger["payments"]]
    stage.close(keep=True)
    return {**seen, "target": instance.part.id}


def outcome(action, *args):
    try:
        return action(*args)
    except (TimeoutError, TargetError) as error:
        return f"{type(error).__name__}: {error}"


def background(runtime):
    """Workers, commands, and what they send or look up."""
    worker = "import os, socket; print(os.environ['KEY'], '{app_url}', flush=True); socket.gethostbyname('worker.test')"
    launch = target(
        ENV | {"SMTP_HOST": "{smtp_host}", "SMTP_PORT": "{smtp_port}"},
        service="user",
        workers={"brief": ["{python}", "-c", worker], "lasting": ["sleep", "600"]},
        stubs={"ship.test": {"status": 201}},
        timeout=60,
    )
    stage = runtime.stage(launch)
    stage.start()
    control, proxy = requests.Session(), f"http://{stage.proxy_control}"
    control.headers["Authorization"] = f"Bearer {stage.token}"
    eventually(lambda: control.get(f"{proxy}/health").ok)
    issued = intercept.issue(("ship.test",))
    control.put(f"{proxy}/tls", json={"certificate": issued.certificate, "key": issued.key})
    control.put(f"{proxy}/stubs", json={"ship.test": {"status": 201}})
    ask = evaluator(stage.start_target(VALUES))
    seen = {"sent": ask("[mail('Receipt'), status('https://ship.test/orders')]")}
    seen["effects"] = [
        each.get("subject") or each["host"] for each in control.get(f"{proxy}/effects").json()["effects"]
    ]

    began_ns = time.monotonic_ns()
    stage.kill("provider")
    names = ["Mailer.test", "app.localhost", stage.provider_control.host]
    seen["lookup_errors"] = ask(f"[lookup_error(name) for name in {names}]")
    workers = [stage.start_worker(name, VALUES) for name in ("brief", "lasting")]
    seen["workers"] = [part.name for part in workers]
    brief, lasting = seen["workers"]
    seen["worker_codes"] = [eventually(lambda: stage.exit_code(brief)), stage.exit_code(lasting)]
    stage.kill(lasting)
    seen["worker_codes"] += [stage.exit_code(lasting), stage.exit_code("target")]
    stage.start_worker("lasting", VALUES)
    seen["worker_codes"] += [stage.exit_code(lasting)]

    def execute(*argv):
        code, stdout = stage.execute(argv, VALUES, {"order": "a b"})
        return [code, stdout.decode()]

    seen["command"] = execute("sh", "-c", 'echo "$KEY $0"; echo logged >&2; getent ahosts job.test; exit 3', "{order}")
    with ThreadPoolExecutor() as pool:
        execute("mkfifo", "/tmp/meeting")
        scripts = ("cat /tmp/meeting", "echo met >/tmp/meeting")
        seen["at_once"] = list(pool.map(lambda script: execute("sh", "-c", script), scripts))
    seen["missing"] = outcome(execute, "no-such-program")
    seen["own_127"] = execute("sh", "-c", "exit 127")
    launch.timeout = 0.2
    seen["slow"] = [outcome(execute, "sh", "-c", script) for script in ("sleep 600", "exec sleep 600 >&- 2>&-")]
    lookups = stage.unreached_hosts()
    seen["unreached"] = [host for host, _ in lookups]
    seen["stamped"] = all(began_ns < clock_ns < time.monotonic_ns() for _, clock_ns in lookups)
    stage.kill("target")
    seen["without_target"] = outcome(execute, "true")
    seen["logs"] = [stage.logs()[brief].splitlines()[0], stage.logs()["command"]]
    stage.close()
    return seen


class ListeningOnStdio(Launch):
    stdio = listens = property(lambda _: True)


def both_ways(runtime):
    # `preload` names nothing that exists, since it must be ignored here.
    command = ["{python}", "evaluator.py", "{port}"]
    stage = runtime.stage(
        ListeningOnStdio(service="user", command=command, command_in_service=True, preload=["absent"])
    )
    stage.start()
    instance = stage.start_target(VALUES)
    ask = evaluator(instance)
    ask("globals().update(server=socket.create_server(('', int(sys.argv[1]))))")
    with socket.create_connection(instance.address, 60):
        seen = {"accepted_on": ask("server.accept()[0].getsockname()[1]"), "port": instance.address.port}
    stage.close()
    return seen


def refusal(runtime, **fields):
    try:
        runtime.stage(target(**fields))
    except InputError as error:
        return f"{error} {error.next_step}"


with closing(ComposeRuntime()) as runtime, ThreadPoolExecutor() as pool:
    drivers = (state_folder, surroundings, both_ways, background)
    stages = {each.__name__: pool.submit(each, runtime) for each in drivers}
    refusals = {name: refusal(runtime, service=name) for name in ("live", "docker", "missing", "provider")}
    refusals["command"] = refusal(runtime, command=["node", "server.js"])
    print(json.dumps({"refusals": refusals, **{name: seen.result() for name, seen in stages.items()}}))
