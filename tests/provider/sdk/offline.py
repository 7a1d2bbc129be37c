"""Runs a command beside a provider, in a network namespace that has only loopback. Prints what came of it."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from paylab.stages.process.linux import raise_loopback
from support.provider import TOKEN, Served

database, *command = sys.argv[1:]
assert [name for _, name in socket.if_nameindex()] == ["lo"], "an SDK must never have a route out"
raise_loopback()
with closing(Served(Path(database))) as lab:
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(Path(database).parent),
        "API_PORT": str(lab.ports["api"]),
        "CONTROL_URL": f"http://127.0.0.1:{lab.ports['control']}",
        "CONTROL_TOKEN": TOKEN,
    }
    subprocess.run(command, env=env, stdout=sys.stderr, check=True, timeout=60)
    print(json.dumps({"moved": lab.moved(), "results": [event["result"] for event in lab.events("provider.answered")]}))
