"""The target's instances in one case: starting, watching and killing them."""

import socket
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

import requests

from paylab import limits
from paylab.clients.storage import Locked, Storage
from paylab.config.placeholders import fill_text
from paylab.config.target import BaseTarget
from paylab.errors import TargetError
from paylab.play.faults import Faults
from paylab.play.lab import Lab, last_lines
from paylab.play.setup import Seed
from paylab.play.waiting import polls
from paylab.stages.base import Instance, instance_name
from paylab.trace import events as ev

_PROBE_TIMEOUT_S = 2


class Host:
    def __init__(self, lab: Lab, target: BaseTarget, seed: Seed | None = None) -> None:
        """`seed` is what the target's cases share in a run. Without it, this case is a run of its own."""
        self.lab, self.target = lab, target
        self._closing = ExitStack()
        self._seed = seed or Seed(target)
        if seed is None:
            self._closing.callback(self._seed.close)
        self.storage: Storage | None = None
        # What the target's command and env are filled from, beside the stage's own values.
        self.values: dict[str, Any] = {"host": "127.0.0.1", "provider_key": lab.keys[1]}
        self.values["webhook_secret"] = self._seed.webhook_secret
        self.running: dict[int, Instance] = {}
        self._stdout = bytearray()

    def open(self) -> None:
        """Start the lab and the first instance, without waiting for the instance."""
        self.lab.start()
        # A target may call the provider as it starts.
        self.lab.await_ready(self.target.intercept)
        self.storage = self._closing.enter_context(self._seed.planted(self.lab.stage, self.values))
        self.start()

    def start(self, instance: int = 1) -> None:
        self.running[instance] = self.lab.stage.start_target(self.values, instance)
        self.lab.record_part(self.running[instance].part, self.lab.stage.isolated)

    def ensure_started(self, instance: int = 1) -> bool:
        """Start it if it is not running, as a supervisor would. Says whether it had to."""
        name = instance_name(instance)
        if instance in self.running and (code := self.lab.stage.exit_code(name)) is not None:
            self.lab.recorder.record(ev.PartExited(name=name, code=code))
            del self.running[instance]
        if instance in self.running:
            return False
        self.start(instance)
        return True

    def kill(self, instance: int = 1) -> None:
        self.lab.kill(instance_name(instance))
        del self.running[instance]

    def break_off(self, faults: Faults) -> None:
        """What was proven before the target failed still stands, so the record is completed."""
        for instance in list(self.running):
            self.kill(instance)
        faults.end_all()
        with suppress(TargetError):
            self.lab.drain()
        self.lab.dump("final")

    def headers(self, instance: int = 1) -> dict[str, str]:
        """For every request to it. Servers that guard against DNS rebinding accept only their own name."""
        address = self.running[instance].address
        own = {name: fill_text(text, self.values) for name, text in self.target.headers.items()}
        return {"Host": f"localhost:{self.target.port or (address and address.port)}", **own}

    def await_listening(self, instance: int = 1) -> None:
        """Without `ready` it gets no request, since a handler may crash on one that it does not expect."""
        address = self.running[instance].address
        assert address is not None
        url = f"http://{address}{self.target.ready}"
        problem = "did not answer on its port. Does it listen on `{port}`, and under Compose on every interface?"
        with requests.Session() as session:
            session.trust_env = False
            session.headers.update(self.headers(instance))
            for _ in polls(self.target.start_timeout):
                try:
                    if not self.target.ready:
                        socket.create_connection(address, _PROBE_TIMEOUT_S).close()
                        return
                    with session.get(url, timeout=_PROBE_TIMEOUT_S, allow_redirects=False, stream=True) as response:
                        if response.status_code < 300:
                            return
                        problem = f"answered {self.target.ready} with {response.status_code}"
                except OSError:
                    self.check_alive(instance, "as it started")
        raise TargetError(f"after {self.target.start_timeout:g} s the target {problem}")

    def check_alive(self, instance: int, when: str) -> None:
        self.check_output()
        if (code := self.lab.stage.exit_code(instance_name(instance))) is not None:
            raise TargetError(f"the target exited with code {code} {when}")

    def check_output(self) -> None:
        if self.lab.stage.flooded():
            raise TargetError(f"the target flooded its output with over {limits.TARGET_OUTPUT_BYTES:,} bytes")

    def is_settled(self) -> bool:
        """Whether no background work is left. A target that declares no `settled` is taken to have none."""
        if not (self.target.settled and self.storage):
            return True
        try:
            rows = self.storage.read({"settled": self.target.settled}, {})["settled"]
        except Locked:
            return False
        if rows not in ([True], [False], [None], []):
            raise TargetError(f"`settled` should give one true or false, as `count(*) = 0` does, and it gave {rows}")
        return rows == [True]

    def close(self) -> None:
        self._closing.close()
        self.lab.close()

    def keep_stdout(self, noise: bytes) -> None:
        self._stdout += noise
        del self._stdout[: -limits.SAVED_LOG_BYTES]

    def logs(self) -> dict[str, str]:
        stdout = {"target-stdout": self._stdout.decode(errors="replace")} if self._stdout else {}
        return self.lab.stage.logs() | stdout


def own_output(logs: Mapping[str, str]) -> str:
    """The end of what the target printed."""
    texts = (text for name, text in logs.items() if name == "setup" or name.startswith("target"))
    return "\n".join(filter(None, map(last_lines, texts)))
