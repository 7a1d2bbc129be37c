"""Runs an SDK's script beside a provider, in a network namespace that has only loopback."""

import asyncio
import json
import os
import socket
import ssl
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from paylab.stages import intercept
from paylab.stages.process.linux import raise_loopback
from support.containers import skip_outside_ci
from support.provider import TOKEN, Served

UNSHARE = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--net"]
TIMEOUT_S = 180


def run_offline(folder, command, *, hosts=(), env=None):
    """Returns what the provider saw: `moved`, as pairs of id and amount, and the `results` of its answers.

    The command finds the provider by API_PORT, CONTROL_URL and CONTROL_TOKEN. HTTPS to `hosts` leads there too.
    """
    if sys.platform != "linux" or subprocess.run([*UNSHARE, "true"], check=False).returncode:
        skip_outside_ci("an SDK runs only in a network namespace, and this system makes none")
    instructions = json.dumps({"folder": folder, "command": command, "hosts": hosts, "env": env or {}}, default=str)
    done = subprocess.run(
        [*UNSHARE, sys.executable, "-m", "support.offline", instructions],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=2 * TIMEOUT_S,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


async def _copy(reader, writer):
    with closing(writer), suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()


async def _intercepted(folder, hosts, env, port):
    """Ends TLS in front of that port, and returns the environment that leads the hosts there."""

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    issued = intercept.issue(tuple(hosts))
    issued.write(folder / "intercept")
    (pem := folder / "server.pem").write_text(issued.certificate + issued.key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
    return issued.env(str(folder / "intercept"), env, server.sockets[0].getsockname()[1])


async def _inside(folder, command, hosts, env):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "an SDK must never have a route out"
    raise_loopback()
    with closing(Served(Path(folder, "ledger.sqlite"))) as lab:
        env |= {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "API_PORT": str(lab.ports["api"]),
            "CONTROL_URL": f"http://127.0.0.1:{lab.ports['control']}",
            "CONTROL_TOKEN": TOKEN,
        }
        if hosts:
            env = await _intercepted(Path(folder), hosts, env, lab.ports["api"])
        await asyncio.to_thread(subprocess.run, command, env=env, stdout=sys.stderr, check=True, timeout=TIMEOUT_S)
        return {"moved": lab.moved(), "results": [event["result"] for event in lab.events("provider.answered")]}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_inside(**json.loads(sys.argv[1])))))
