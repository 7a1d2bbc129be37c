"""A small harness for tests that kill it, outlive it, or run it as another user or in another network.

It starts a stage with a clean lane, prints one line of JSON about it, and ends as its first argument says:
`finish` reports once the target has exited, `wait` closes at the end of stdin, and `keep` leaves the stage running.
"""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import requests

from paylab.config.target import Target
from paylab.stages.intercept import issue
from paylab.stages.process.runtime import ProcessRuntime


def until(condition):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if condition():
                return
        time.sleep(0.01)
    raise TimeoutError(stage.logs())


def control(address, method, path, body=None):
    headers = {"Authorization": f"Bearer {stage.token}"}
    answer = requests.request(method, f"http://{address}{path}", json=body, headers=headers, timeout=60)
    answer.raise_for_status()
    return answer


def open_lane():
    proxy = stage.proxy_control
    until(lambda: control(proxy, "GET", "/health") and control(stage.provider_control, "GET", "/health"))
    lane = {"name": "clean", "listen": "127.0.0.1:0", "upstream": control(proxy, "GET", "/hops/provider").json()["far"]}
    listen = control(proxy, "POST", "/toxiproxy/proxies", lane).json()["listen"]
    control(proxy, "PUT", "/hops/provider/lane", {"listen": listen})
    if target.intercept:
        interception = issue(tuple(target.intercept))
        control(proxy, "PUT", "/tls", {"certificate": interception.certificate, "key": interception.key})


ending = sys.argv[1]
target = Target(kind="http", **json.loads(sys.argv[2])).place("target", Path.cwd())
runtime = ProcessRuntime()
try:
    stage = runtime.stage(target)
    stage.start()
    open_lane()
    instance = stage.start_target({})
    if ending == "finish":
        until(lambda: stage.exit_code("target") is not None)
    else:
        until(lambda: requests.get(f"http://{instance.address}/", timeout=60))
    report = {
        "pids": [process.pid for process in psutil.Process().children(recursive=True)],
        "root": str(stage.state_dir.parents[1]),
        "address": instance.address,
        "isolated": stage.isolated,
        "end it": dict(stage.inspection())["end it"],
        "code": stage.exit_code("target"),
        "log": stage.logs()["target"],
        "movements": control(stage.provider_control, "GET", "/ledger").json()["movements"],
    }
    print(json.dumps(report), flush=True)
    if ending == "wait":
        sys.stdin.read()
    stage.close(keep=ending == "keep")
finally:
    runtime.close()
