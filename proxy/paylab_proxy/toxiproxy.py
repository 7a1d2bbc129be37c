"""The stock Toxiproxy server, as a child process."""

import asyncio
import json
import os
import socket
import sys
from contextlib import closing, suppress
from typing import Any, Self

import h11

from paylab_proxy.events import EventLog
from paylab_proxy.protocols.http.messages import content_length, encode, next_event
from paylab_proxy.sockets import LOOPBACK, Address, connect

START_TIMEOUT_S = 30
# It starts in 12 to 22 ms on a quiet machine.
START_POLL_S = 0.004
# Toxiproxy gives up on a call to its API after 25 s.
CALL_TIMEOUT_S = 30


class Toxiproxy:
    def __init__(self, binary: str, control_port: int, events: EventLog) -> None:
        self._binary = binary
        self._title = _process_title(control_port)
        self._events = events
        # Toxiproxy cannot report a port that it chose. While this socket is bound, the kernel offers its port to nobody
        # who asks for a free one; as it never listens, Toxiproxy may still bind the port by number.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("", 0))
        self.api = Address(LOOPBACK, self._reservation.getsockname()[1])

    async def __aenter__(self) -> Self:
        try:
            self._process = await asyncio.create_subprocess_exec(
                *(self._title, "-host", self.api.host, "-port", str(self.api.port)),
                executable=self._binary,
                stdin=asyncio.subprocess.DEVNULL,
                env={"PATH": os.environ.get("PATH", os.defpath), "LOG_LEVEL": "error"},
            )
        except OSError as error:
            raise OSError(f"cannot start Toxiproxy from {self._binary}: {error.strerror}") from error
        self._watcher = asyncio.create_task(self._report_death())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._watcher.cancel()
        with suppress(ProcessLookupError):
            self._process.kill()  # It has no state to save, and a polite stop waits for stuck API calls.
        await self._process.wait()
        self._reservation.close()

    @property
    def is_alive(self) -> bool:
        return not self._watcher.done()

    async def wait_until_ready(self, stopping: asyncio.Event) -> bool:
        """False if the proxy was told to stop first."""
        deadline_s = asyncio.get_running_loop().time() + START_TIMEOUT_S
        while not stopping.is_set():
            await asyncio.sleep(START_POLL_S)
            if not self.is_alive:
                raise OSError(f"Toxiproxy exited with status {self._process.returncode} before it was ready")
            with suppress(OSError):
                if (await call(self.api, b"GET", b"/version"))[0] == 200:
                    return True
            if asyncio.get_running_loop().time() > deadline_s:
                raise OSError(f"Toxiproxy did not answer within {START_TIMEOUT_S} s")
        return False

    async def _report_death(self) -> None:
        detail = f"Toxiproxy exited with status {await self._process.wait()}"
        self._events.record("tap.broken", detail=detail)
        print(detail, file=sys.stderr)


async def call(api: Address, method: bytes, target: bytes, body: bytes = b"") -> tuple[int, bytes]:
    """One request to Toxiproxy's API. Raises OSError."""
    http = h11.Connection(h11.CLIENT)
    head = h11.Request(method=method, target=target, headers=[(b"Host", str(api).encode()), content_length(body)])
    status, answer = 0, b""
    async with asyncio.timeout(CALL_TIMEOUT_S):
        with closing(await connect(api)) as peer:
            await peer.write(encode(http, head, body))
            try:
                while not isinstance(event := await next_event(peer, http), h11.EndOfMessage):
                    if isinstance(event, h11.Response):
                        status = event.status_code
                    elif isinstance(event, h11.Data):
                        answer += event.data
            except h11.RemoteProtocolError as error:
                raise ConnectionError("Toxiproxy gave no whole answer") from error
    return status, answer


async def describe_lanes(control_port: int) -> str:
    """Finds the API in the process table, which another container cannot read, and so needs no token."""
    import psutil  # Only this command needs it, and `serve` must start quickly.

    for process in psutil.process_iter(["cmdline"]):
        argv = process.info["cmdline"]
        if argv and argv[0] == _process_title(control_port):
            _, listing = await call(Address(LOOPBACK, int(argv[-1])), b"GET", b"/proxies")
            return "\n".join(map(_describe_lane, json.loads(listing).values())) or "no lanes"
    raise OSError(f"no proxy with control port {control_port} runs here")


def _describe_lane(lane: dict[str, Any]) -> str:
    toxics = [
        f"  {toxic['name']}: {toxic['type']}, {toxic['stream']}, {json.dumps(toxic['attributes'])}"
        for toxic in lane["toxics"]
    ]
    return "\n".join([f"{lane['name']}  {lane['listen']} -> {lane['upstream']}", *(toxics or ["  no toxics"])])


def _process_title(control_port: int) -> str:
    return f"toxiproxy-of-paylab-proxy-{control_port}"
