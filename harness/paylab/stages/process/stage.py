"""One case's processes, ports and folder."""

import ipaddress
import itertools
import os
import shutil
import socket
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from shlex import quote
from typing import Any

from paylab import limits
from paylab.config.launch import Launch
from paylab.config.placeholders import fill_text
from paylab.errors import InputError, LabError, NotApplicable, TargetError
from paylab.stages import intercept
from paylab.stages.base import Address, Instance, Part, Stage, instance_name
from paylab.stages.process.client import Child, ForkServer
from paylab.stages.process.environment import clean_environment, target_environment
from paylab.stages.process.messages import (
    LOOPBACK,
    LOOPBACKS,
    Execute,
    Isolate,
    LetIn,
    LetOut,
    Role,
    StartService,
    Withdraw,
)
from paylab.stages.process.ports import Ports, is_served
from paylab.stages.process.preloading import Preloader, Preloaders

_HTTPS_PORT = 443
_FIXED_PORT_TIMEOUT_S = 600
_FIXED_PORT_PAUSE_S = 0.02


class ProcessStage(Stage):
    def __init__(
        self, server: ForkServer, preloaders: Preloaders, toxiproxy: Path, folder: Path, target: Launch | None
    ) -> None:
        super().__init__(target, folder)
        self._server, self._preloaders, self._toxiproxy = server, preloaders, toxiproxy
        self._ports = Ports({target.port, *target.allow_ports} if target else ())
        self._parts: dict[str, Child] = {}
        self._sandbox: Child | None = None
        # Where the harness reaches each instance of the target, across restarts.
        self._outer_ports: dict[str, int] = {}
        self._sockets: list[socket.socket] = []
        self._command_env: dict[str, str] = {}
        self._redirect_port = 0
        self._target_starts = itertools.count()
        self._closed = False
        self.isolated = False

    def start(self) -> list[Part]:
        with self._as_lab_error():
            self._folder.mkdir()
            self.state_dir.mkdir()
            self._provider_port, near_port = self._ports.pick(), self._ports.pick()
            self.provider_control = Address(LOOPBACK, self._ports.pick())
            self.proxy_control = Address(LOOPBACK, self._ports.pick())
            tls_port = self._ports.pick() if self._target and self._target.intercept else None
            self.values = {
                "provider_url": f"http://{LOOPBACK}:{near_port}",
                "provider_direct_url": f"http://{LOOPBACK}:{self._provider_port}",
                "state_dir": str(self.state_dir),
                "python": sys.executable,
            }
            options = ["--provider", f"{LOOPBACK}:{self._provider_port}", "--toxiproxy", str(self._toxiproxy)]
            options += ["--tls-port", str(tls_port)] if tls_port else []
            # The proxy goes first, since it has Toxiproxy to start.
            proxy = self._start_service("proxy", near_port, self.proxy_control, options)
            provider = self.restart_provider()
            if self._target:
                self._prepare_for_commands(self._target, near_port, tls_port)
            return [provider, proxy]

    def restart_provider(self) -> Part:
        options = ["--database", str(self._folder / "provider.db")]
        with self._as_lab_error():
            return self._start_service("provider", self._provider_port, self.provider_control, options)

    def start_target(self, values: Mapping[str, Any], instance: int = 1) -> Instance:
        target, name = self._needed_target(), instance_name(instance)
        if target.port and instance > 1:
            raise NotApplicable("a second instance cannot share the target's fixed `port`")
        with self._as_lab_error():
            argv, env = self._filled(target.command or [], values, name)
            try:
                preloader = self._preloaders.get(target, next(self._target_starts), self.isolated)
            except (FileNotFoundError, PermissionError) as error:
                raise TargetError(f"The command `{argv[0]}` could not be run in {target.folder}: {error}") from error
            near, far = socket.socketpair() if target.stdio else (None, None)
            self._sockets += [near] if near else []
            with far or nullcontext():
                part = self._execute(name, argv, env, far, preloader)
            if not target.listens:
                return Instance(part, None, near)
            port = self._outer_port(name)
            self._relay(LetIn(port, target.port or port))
            return Instance(part, Address(LOOPBACK, port), near)

    def run(self, argv: Sequence[str], values: Mapping[str, Any], timeout_s: float) -> int | None:
        with self._as_lab_error():
            self._execute("setup", *self._filled(argv, values, instance_name(1)))
            code = self._parts["setup"].exit_code(timeout_s)
            self.kill("setup")
            return code

    def kill(self, name: str) -> None:
        if name in self._parts:
            self._parts[name].kill()
            if name in self._outer_ports:
                self._relay(Withdraw(self._outer_ports[name]))

    def exit_code(self, name: str) -> int | None:
        code = self._parts[name].exit_code()
        if self._sandbox and self._sandbox.exit_code() is not None:
            raise LabError("The process that relays the target's connections has died.")
        # A supervisor passes on a signal as 128 plus its number, so this one was the supervisor's own.
        if code is not None and code < 0 and self._parts[name].role == Role.SUPERVISOR:
            raise LabError(f"The process that watches over {name} has died.")
        return code

    def reach(self, address: Address) -> Address:
        hosts = LOOPBACKS if address.host.lower() == "localhost" else (address.host,)
        if not _is_loopback(hosts[0]):
            raise InputError(
                f"The database at {address} is not on this machine's loopback, and a target may reach nothing else.",
                next_step="Use a throwaway database on localhost, or a sidecar with `--runtime compose`.",
            )
        self._relay(LetOut(address.port, address.port, hosts))
        return address

    def check(self) -> None:
        self._server.check()
        for name in list(self._parts):
            self.exit_code(name)
        super().check()

    def logs(self) -> dict[str, str]:
        with self._as_lab_error():
            return {name: _tail(self._log(name)) for name in list(self._parts)}

    def flooded(self) -> bool:
        with self._as_lab_error():
            sizes = [self._log(name).stat().st_size for name in list(self._parts) if name.startswith("target")]
        return sum(sizes) > limits.TARGET_OUTPUT_BYTES

    def inspection(self) -> list[tuple[str, str]]:
        curl = f"curl -H 'Authorization: Bearer {self.token}'"
        servers = {self._server.pid, *(child.server_pid for child in self._parts.values())}
        return [
            ("ledger", f"{curl} http://{self.provider_control}/ledger"),
            ("toxics", f"{curl} http://{self.proxy_control}/toxiproxy/proxies"),
            ("logs", f"tail {quote(str(self._folder))}/*.log"),
            ("end it", f"kill {' '.join(map(str, sorted(servers)))}"),
        ]

    def close(self, *, keep: bool = False) -> None:
        if self._closed:
            return
        self._closed = True
        children = [*self._parts.values(), *filter(None, [self._sandbox])]
        for child in children:
            if keep:
                child.keep(self._folder)
            else:
                child.stop()
        for child in children:
            # Without a fork server, its children end by themselves.
            with suppress(LabError):
                if not keep:
                    child.kill()
            child.release()
        for sock in self._sockets:
            sock.close()
        self._ports.release()
        if not keep:
            shutil.rmtree(self._folder, ignore_errors=True)

    @contextmanager
    def _as_lab_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._server.check()
            raise LabError(f"The lab could not use a file, port or process of its own: {error}") from error

    def _log(self, name: str) -> Path:
        return self._folder / f"{name}.log"

    def _fork(self, server: ForkServer, name: str, role: Role, stdio: socket.socket | None = None) -> Child:
        if name in self._parts:
            self.kill(name)
            self._parts[name].release()
        self._parts[name] = server.fork(role, self._log(name), stdio)
        return self._parts[name]

    def _start_service(self, name: str, port: int, control: Address, options: list[str]) -> Part:
        argv = [f"paylab_{name}", "serve", "--host", LOOPBACK, "--port", str(port), "--control-port", str(control.port)]
        env = {"PAYLAB_CONTROL_TOKEN": self.token, "PATH": os.environ.get("PATH", ""), "TMPDIR": str(self._folder)}
        child = self._fork(self._server, name, Role.SERVICE)
        child.tell(StartService(argv + options, env))
        return Part(name, str(child.pid))

    def _execute(
        self,
        name: str,
        argv: list[str],
        env: dict[str, str],
        stdio: socket.socket | None = None,
        preloader: Preloader | None = None,
    ) -> Part:
        target = self._needed_target()
        self._command_env = self._command_env or clean_environment(self._folder)
        env = target_environment(target, self._command_env | env, self._folder, stdio is not None, self._redirect_port)
        sandbox_pid = self._sandbox.pid if self._sandbox else None
        request = Execute(argv, env, str(target.folder.absolute()), stdio is not None, sandbox_pid)
        supervisor = self._fork(preloader or self._server, name, Role.SUPERVISOR, stdio)
        answer = supervisor.ask(preloader.adapt(request) if preloader else request)
        if isinstance(answer, str):
            raise TargetError(f"The command `{argv[0]}` could not be run in {request.folder}: {answer}")
        return Part(name, str(answer))

    def _filled(self, argv: Sequence[str], values: Mapping[str, Any], name: str) -> tuple[list[str], dict[str, str]]:
        target, outer_port = self._needed_target(), self._outer_port(name)
        values = {**values, **self.values, "port": target.port or outer_port}
        env = {variable: fill_text(text, values) for variable, text in target.env.items()}
        return [fill_text(argument, values) for argument in argv], env

    def _outer_port(self, name: str) -> int:
        if name not in self._outer_ports:
            fixed = None if self.isolated else self._needed_target().port
            self._outer_ports[name] = self._take_turn_on(fixed) if fixed else self._ports.pick()
        return self._outer_ports[name]

    def _take_turn_on(self, port: int) -> int:
        """With no network of its own, a case would otherwise judge whichever process holds the port."""
        deadline = time.monotonic() + _FIXED_PORT_TIMEOUT_S
        while not self._ports.claim(port):
            self._server.check()
            if time.monotonic() > deadline:
                raise LabError(f"Another case kept the target's port {port} for {_FIXED_PORT_TIMEOUT_S} s.")
            time.sleep(_FIXED_PORT_PAUSE_S)
        if is_served(port):
            raise TargetError(f"The target's port {port} is in use by another program.")
        return port

    def _prepare_for_commands(self, target: Launch, near_port: int, tls_port: int | None) -> None:
        hosts_file = None
        if target.intercept:
            intercept.issue(tuple(target.intercept)).write(self._folder / "intercept")
            hosts_file = self._folder / "hosts"
            hosts_file.write_text(_hosts(target.intercept))
        beside_pid = self._preloaders.sandbox_pid() if target.preload else None
        isolate = Isolate(str(hosts_file) if hosts_file else None, beside_pid)
        self._sandbox = self._server.isolate(isolate, self._log(instance_name(1)))
        self.isolated = self._sandbox is not None
        for port in (near_port, self._provider_port):
            self._relay(LetOut(port, port))
        for port in target.allow_ports:
            self._relay(LetOut(port, port, LOOPBACKS))
        if tls_port:
            self._relay(LetOut(_HTTPS_PORT, tls_port))
            # The preloads redirect in a sandbox too, as nscd and systemd-resolved answer from outside it.
            self._redirect_port = _HTTPS_PORT if self.isolated else tls_port

    def _relay(self, request: LetOut | LetIn | Withdraw) -> None:
        if self._sandbox and (problem := self._sandbox.ask(request)):
            raise LabError(f"A port could not be relayed to the target ({request}): {problem}")


def _hosts(intercepted: Sequence[str]) -> str:
    """Servers look up the machine's own name as they start."""
    return f"{LOOPBACK} localhost {socket.gethostname()}\n::1 localhost\n" + "".join(
        f"{LOOPBACK} {host}\n" for host in intercepted
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - limits.SAVED_LOG_BYTES, 0))
        return file.read(limits.SAVED_LOG_BYTES).decode(errors="replace")
