"""The target's instances in one case: starting, reaching, watching and killing them."""

import socket
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from http.cookiejar import CookieJar
from typing import Any

from paylab import limits
from paylab.clients.driver import Driver
from paylab.clients.http import Answer, Endpoint
from paylab.clients.storage import Storage
from paylab.clients.storage.sqlite import SqliteStorage, sqlite_files
from paylab.config.placeholders import fill_text
from paylab.config.target import Target
from paylab.errors import TargetError
from paylab.play.database_hop import DatabaseHop
from paylab.play.excerpts import last_lines
from paylab.play.lab import Lab
from paylab.play.setup import Snapshot
from paylab.play.waiting import polls
from paylab.play.workers import Workers
from paylab.stages.base import Instance, Output, instance_name, is_targets_own, listening_values
from paylab.trace import events as ev

_PROBE_TIMEOUT_S = 2
# What the official clients give it.
_EXIT_TIMEOUT_S = 2


class Host:
    def __init__(self, lab: Lab, target: Target, snapshot: Snapshot | None = None) -> None:
        """`snapshot` is what the target's cases share in a run. Without it, this case is a run of its own."""
        self.lab, self.target = lab, target
        self._closing = ExitStack()
        self._snapshot = snapshot or Snapshot(target)
        if snapshot is None:
            self._closing.callback(self._snapshot.close)
        # Called once, when the first instance has been started and is not ready yet.
        self.while_starting: Callable[[], None] = lambda: None
        self.storage: Storage | None = None
        self.database: DatabaseHop | None = None
        # What the target's command and env are filled from, beside the stage's own values.
        self.values: dict[str, Any] = {"host": "127.0.0.1"}
        self.running: dict[int, Instance] = {}
        # Set when a connection to it has ended with no answer.
        self.may_have_died = False
        self._listening: set[Instance] = set()
        self._endpoints: dict[tuple[str, Instance], Endpoint] = {}
        # By instance, as it knows them itself.
        self._ports: dict[int, int] = {}
        self._stdout = bytearray()
        self.workers = Workers(lab, target.workers)
        # The longest that an instance took to listen.
        self.start_s = 0.0
        self._started: dict[Instance, float] = {}
        # That of a killed instance stays, since its last call may not have noticed the end yet.
        self.drivers: dict[Instance, Driver] = {}

    def open(self, clock_behind_s: int = 0) -> None:
        """Start the lab and the first instance, without waiting for the instance."""
        target = self.target
        # First, since a target may call the provider as it starts. A spare lab is running already.
        if not self.lab.parts:
            self.lab.start_for(target)
        self.lab.begin_case()
        if clock_behind_s:
            self.lab.ask_provider("POST", "/clock", {"behind_s": clock_behind_s})
        for name, price in target.prices.items():
            asked = price.model_dump() | {"id": name, "currency": price.currency or target.currency}
            for tenant in self.lab.keys if target.subscribe else [1]:
                self.lab.ask_provider("POST", "/prices", asked | {"account": f"tenant-{tenant}"})
        secret = self._snapshot.webhook_secret(self.lab.new_webhook_secret)
        self.values |= {"provider_key": self.lab.keys[1], "webhook_secret": secret} | self.lab.dialect.values
        self.database = self._snapshot.open_hop(self.lab)
        self.storage = self._closing.enter_context(self._snapshot.restored(self.lab.stage, self.values, self.database))
        self.start()
        self.while_starting()

    @property
    def is_warm(self) -> bool:
        """Whether it has served other cases."""
        return False

    def begin_case(self) -> None:
        """The target is ready, and has not been asked anything yet."""

    def end_case(self) -> None:
        self._close_drivers(list(self.drivers))

    def renamed(self, name: str) -> str:
        """What the target is told in the place of a scenario's name for a key or an order."""
        return name

    def witness(self, event: ev.Event) -> None:
        """From any thread."""
        self.lab.recorder.record(event)

    def start(self, instance: int = 1) -> None:
        self.running[instance] = self.lab.stage.start_target(self.values, instance)
        self._started[self.running[instance]] = time.monotonic()
        if address := self.running[instance].address:
            self._ports[instance] = self.target.port or address.port
        self.lab.record_part(self.running[instance].part, self.lab.stage.isolated)

    def ensure_started(self, instance: int = 1) -> None:
        """Start it if it is not running, as a supervisor would."""
        name = instance_name(instance)
        if self.may_have_died and instance == 1 and instance in self.running:
            # A connection closes a moment before its process is known to have exited.
            self.may_have_died = False
            self._listening.discard(self.running[instance])
            with suppress(TargetError):
                self.await_listening()
        if instance in self.running and (code := self.lab.stage.exit_code(name)) is not None:
            self.lab.recorder.record(ev.PartExited(name=name, code=code))
            del self.running[instance]
        if instance not in self.running:
            self.start(instance)

    def kill(self, instance: int = 1) -> None:
        # First, so that they do not get on with their work while the app dies.
        if instance == 1:
            self.workers.kill()
        self.lab.kill(instance_name(instance))
        del self.running[instance]

    def stop(self, instance: int) -> None:
        """As an MCP client ends a server on stdio that it has no more use for. That is no fault, so it is no kill."""
        name, stdio = instance_name(instance), self.running.pop(instance).stdio
        with suppress(OSError):
            assert stdio is not None
            stdio.shutdown(socket.SHUT_WR)
        if all(self.lab.stage.exit_code(name) is None for _ in polls(_EXIT_TIMEOUT_S)):
            self.lab.stage.kill(name)

    def await_listening(self, instance: int = 1) -> None:
        """Without `ready` it gets no request, since a handler may crash on one that it does not expect."""
        running, ready = self.running[instance], self.target.ready
        if running.address is None or running in self._listening:
            return
        direct = Endpoint(running.address, self._headers(instance))
        problem = "did not answer on its port. Does it listen on `{port}`, and under Compose on every interface?"
        for _ in polls(self.target.start_timeout):
            with suppress(OSError):
                if not ready:
                    socket.create_connection(running.address, _PROBE_TIMEOUT_S).close()
                    break
                if status := direct.request("GET", ready, {}, "", _PROBE_TIMEOUT_S, most_bytes=0).status:
                    if status < 300:
                        break
                    problem = f"answered {ready} with {status}"
            self.check_alive(instance, "as it started")
        else:
            raise TargetError(f"after {self.target.start_timeout:g} s the target {problem}")
        self.lab.stage.check_interception()
        self._listening.add(running)
        if running in self._started:
            self.start_s = max(self.start_s, time.monotonic() - self._started.pop(running))

    def endpoint(self, hop: str, instance: int = 1) -> Endpoint:
        """Where to reach it through the proxy."""
        running = self.running[instance]
        if (hop, running) not in self._endpoints:
            assert running.address is not None
            self._endpoints[hop, running] = Endpoint(self.lab.open_hop(hop, running.address), self._headers(instance))
        return self._endpoints[hop, running]

    def request(
        self,
        endpoint: Endpoint,
        method: str,
        path: str,
        headers: dict[str, str],
        body: str,
        cookies: CookieJar | None = None,
    ) -> Answer:
        """May be called from any thread."""
        try:
            answer = endpoint.request(method, path, headers, body, self.target.timeout, cookies=cookies)
        except TimeoutError as error:
            raise TargetError(f"the app gave no reply within {self.target.timeout:g} s (`timeout`)") from error
        self.may_have_died |= answer.status is None
        return answer

    def direct(self) -> Endpoint | None:
        """For the lab's own questions, which no fault may hit."""
        address = self.running[1].address
        return address and Endpoint(address, self._headers(1))

    def execute(self, argv: Sequence[str], given: Mapping[str, Any]) -> Output:
        """May be called from any thread."""
        try:
            return self.lab.stage.execute(argv, self.values, given)
        except TimeoutError as error:
            raise TargetError(f"`{' '.join(argv)}` did not end within {self.target.timeout:g} s (`timeout`)") from error

    @property
    def all_values(self) -> dict[str, Any]:
        """With the stage's own, as the target was given them."""
        return self.values | self.lab.stage.values | listening_values(self._ports.get(1, 0))

    def webhook_url(self, instance: int) -> str:
        """As that instance is told it."""
        return f"{listening_values(self._ports[instance])['app_url']}{self.target.webhook}"

    def _headers(self, instance: int) -> dict[str, str]:
        """For every request to it. Servers that guard against DNS rebinding accept only their own name."""
        own = {name: fill_text(text, self.all_values) for name, text in self.target.headers.items()}
        return {"Host": f"localhost:{self._ports[instance]}", **own}

    def check_alive(self, instance: int, when: str) -> None:
        self.check_output()
        if (code := self.lab.stage.exit_code(instance_name(instance))) is not None:
            raise TargetError(f"the target exited with code {code} {when}")

    def check_output(self) -> None:
        if self.lab.stage.flooded():
            raise TargetError(f"the target flooded its output with over {limits.TARGET_OUTPUT_BYTES:,} bytes")

    def databases(self) -> list[Storage]:
        """The one that it declares, or else every SQLite file in `{state_dir}`."""
        if self.storage:
            return [self.storage]
        return [SqliteStorage(path, self.target.timeout) for path in sqlite_files(self.lab.stage.state_dir)]

    def close(self) -> None:
        self._closing.close()
        self.lab.close()

    def _close_drivers(self, instances: Iterable[Instance]) -> None:
        for each in instances:
            self.drivers.pop(each).close()

    def keep_stdout(self, noise: bytes) -> None:
        self._stdout += noise
        del self._stdout[: -limits.SAVED_LOG_BYTES]

    def logs(self) -> dict[str, str]:
        stdout = {"target-stdout": self._stdout.decode(errors="replace")} if self._stdout else {}
        return self.lab.stage.logs() | stdout

    def unreached_hosts(self) -> list[tuple[str, int]]:
        return self.lab.stage.unreached_hosts()


def own_output(logs: Mapping[str, str]) -> str:
    """The end of what the target printed."""
    own = {name: text for name, text in logs.items() if is_targets_own(name)}
    # Once the target has been started, `setup` had succeeded.
    texts = (text for name, text in own.items() if name != "setup" or instance_name(1) not in own)
    return "\n".join(filter(None, map(last_lines, texts)))
