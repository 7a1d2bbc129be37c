"""One case's processes, ports and folder."""

import ipaddress
import itertools
import os
import shutil
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from shlex import quote
from typing import Any

from paylab import limits
from paylab.config.launch import Launch
from paylab.config.placeholders import fill_text
from paylab.errors import InputError, LabError, NotApplicable, TargetError
from paylab.stages import intercept
from paylab.stages.base import (
    Address,
    Instance,
    Output,
    Part,
    Stage,
    instance_name,
    is_targets_own,
    listening_values,
    worker_name,
)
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
from paylab.stages.process.output import read_to_end
from paylab.stages.process.ports import Ports, is_served
from paylab.stages.process.preloading import Preloader, Preloaders

_HTTPS_PORT = 443
_SIDECAR = "sidecar-"
_SIDECAR_PAUSE_S = 0.005
_SIDECAR_OUTPUT_CHARACTERS = 2000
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
        # Those of `execute` that are running. Other threads start them.
        self._commands: set[Child] = set()
        self._lock = threading.Lock()
        self._closed = False
        self.isolated = False

    def start(self) -> list[Part]:
        with self._as_lab_error():
            self._folder.mkdir()
            self.state_dir.mkdir()
            self._provider_port, near_port = self._ports.pick(), self._ports.pick()
            self.provider_control = Address(LOOPBACK, self._ports.pick())
            self.proxy_control = Address(LOOPBACK, self._ports.pick())
            tls_port = self._ports.pick() if self._target and self._target.https_hosts else None
            self.values = {
                "provider_url": f"http://{LOOPBACK}:{near_port}",
                "provider_direct_url": f"http://{LOOPBACK}:{self._provider_port}",
                "state_dir": str(self.state_dir),
                "python": sys.executable,
            }
            options = ["--provider", f"{LOOPBACK}:{self._provider_port}", "--toxiproxy", str(self._toxiproxy)]
            options += ["--tls-port", str(tls_port)] if tls_port else []
            if self._target and self._target.sends_mail:
                self.values |= {"smtp_host": LOOPBACK, "smtp_port": self._ports.pick()}
                options += ["--smtp-port", str(self.values["smtp_port"])]
            # The proxy goes first, since it has Toxiproxy to start.
            proxy = self._start_service("proxy", near_port, self.proxy_control, options)
            provider = self.restart_provider()
            if not self._target:
                return [provider, proxy]
            self._prepare_for_commands(self._target, near_port, tls_port)
            return [provider, proxy, *self._start_sidecars(self._target)]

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

    def start_worker(self, name: str, values: Mapping[str, Any]) -> Part:
        with self._as_lab_error():
            argv, env = self._filled(self._needed_target().workers[name], values, instance_name(1))
            return self._execute(worker_name(name), argv, env)

    def execute(self, argv: Sequence[str], values: Mapping[str, Any], given: Mapping[str, Any]) -> Output:
        timeout_s = self._needed_target().timeout
        with self._as_lab_error(), ExitStack() as stack:
            near, far = map(stack.enter_context, socket.socketpair())
            with self._lock, far:
                if self._closed:
                    raise LabError("The case has ended.")
                command = self._server.fork(Role.SUPERVISOR, self._log("command"), far)
                self._commands.add(command)
            stack.callback(self._forget, command)
            self._launch(command, *self._filled(argv, values, instance_name(1), given), has_stdio=True)
            stdout = read_to_end(near, timeout_s)
            code = None if stdout is None else command.exit_code(timeout_s)
        if stdout is None or code is None:
            raise TimeoutError
        return Output(code, stdout)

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
            if (code := self.exit_code(name)) is not None and name.startswith(_SIDECAR):
                raise self._sidecar_failure(name, f"exited with code {code}")
        super().check()

    def logs(self) -> dict[str, str]:
        with self._as_lab_error():
            return {name: _tail(self._log(name)) for name in self._logged()}

    def flooded(self) -> bool:
        with self._as_lab_error():
            sizes = [self._log(name).stat().st_size for name in self._logged() if is_targets_own(name)]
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
        with self._lock:
            self._closed = True
            for command in self._commands:
                command.stop()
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

    def _logged(self) -> list[str]:
        return [*self._parts, *(["command"] if self._log("command").exists() else [])]

    def _forget(self, command: Child) -> None:
        with self._lock:
            self._commands.discard(command)
        command.stop()
        command.release()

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
        supervisor = self._fork(preloader or self._server, name, Role.SUPERVISOR, stdio)
        return Part(name, str(self._launch(supervisor, argv, env, has_stdio=stdio is not None, preloader=preloader)))

    def _launch(
        self,
        supervisor: Child,
        argv: list[str],
        env: dict[str, str],
        *,
        has_stdio: bool = False,
        preloader: Preloader | None = None,
        folder: Path | None = None,
    ) -> int:
        """Returns the command's pid."""
        target = self._needed_target()
        self._command_env = self._command_env or clean_environment(self._folder)
        env = target_environment(target, self._command_env | env, self._folder, has_stdio, self._redirect_port)
        sandbox_pid = self._sandbox.pid if self._sandbox else None
        request = Execute(argv, env, str((folder or target.folder).absolute()), has_stdio, sandbox_pid)
        answer: int | str = supervisor.ask(preloader.adapt(request) if preloader else request)
        if isinstance(answer, str):
            raise TargetError(f"The command `{argv[0]}` could not be run in {request.folder}: {answer}")
        return answer

    def _filled(
        self, argv: Sequence[str], values: Mapping[str, Any], name: str, given: Mapping[str, Any] | None = None
    ) -> tuple[list[str], dict[str, str]]:
        target, outer_port = self._needed_target(), self._outer_port(name)
        values = {**values, **self.values, **listening_values(target.port or outer_port)}
        env = {variable: fill_text(text, values) for variable, text in target.env.items()}
        return [fill_text(argument, {**values, **(given or {})}) for argument in argv], env

    def _start_sidecars(self, target: Launch) -> Iterator[Part]:
        """Each runs in an empty folder, since a server such as Redis loads what it last saved in its own."""
        for name, argv in target.sidecars.items() if isinstance(target.sidecars, dict) else []:
            part, port = f"{_SIDECAR}{name}", self._ports.pick()
            self.values |= {f"{name}_host": LOOPBACK, f"{name}_port": port}
            (folder := self._folder / part).mkdir()
            words = [fill_text(word, {"python": sys.executable, "host": LOOPBACK, "port": port}) for word in argv]
            pid = self._launch(self._fork(self._server, part, Role.SUPERVISOR), words, {}, folder=folder)
            self._relay(LetIn(port, port))
            deadline = time.monotonic() + target.start_timeout
            while not is_served(port):
                if (code := self._parts[part].exit_code(_SIDECAR_PAUSE_S)) is not None:
                    raise self._sidecar_failure(part, f"exited with code {code}")
                if time.monotonic() > deadline:
                    raise self._sidecar_failure(part, f"was not ready after {target.start_timeout:g} s")
            yield Part(name, str(pid))

    def _sidecar_failure(self, part: str, what: str) -> LabError:
        name, output = part.removeprefix(_SIDECAR), _tail(self._log(part))[-_SIDECAR_OUTPUT_CHARACTERS:]
        return LabError(f"Sidecar `{name}` {what}, so your target was not tested.\n{output}".strip())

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
        if target.https_hosts:
            intercept.issue(target.https_hosts).write(self._folder / "intercept")
            hosts_file = self._folder / "hosts"
            hosts_file.write_text(_hosts(target.https_hosts))
        beside_pid = self._preloaders.sandbox_pid() if target.preload else None
        isolate = Isolate(str(hosts_file) if hosts_file else None, beside_pid)
        self._sandbox = self._server.isolate(isolate, self._log(instance_name(1)))
        self.isolated = self._sandbox is not None
        for port in filter(None, (near_port, self._provider_port, self.values.get("smtp_port"))):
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
