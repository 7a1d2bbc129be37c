"""`--runtime compose` from a host: makes a Compose project for one run, and runs the same command in its harness."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from paylab.errors import InputError, LabError
from paylab.locks import locked
from paylab.stages.compose import DEFAULT_SOCKET, LOCK_VARIABLE, build_context
from paylab.stages.compose.host_paths import HostPaths

_OVERRIDE_NAMES = ("compose.paylab.yaml", "compose.override.yaml")
_LAB_SERVICES = ("provider", "proxy")
_EXIT_CODES = (0, 1, 2, 3)
_EXIT_BROKEN = 2
_BUILD_TIMEOUT_S = 3600
_COMMAND_TIMEOUT_S = 300
_ERROR_LINES = 25


def launch(argv: list[str], config: Path | None, out: Path, services: Sequence[str]) -> int:
    """Return the harness's exit code. Raises LabError or InputError if it could not run."""
    if shutil.which("docker") is None:
        raise LabError("`--runtime compose` needs Docker with Compose.", next_step="use --runtime process")
    folder = config.absolute().parent if config else Path.cwd()
    runs = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "paylab" / "runs"
    _clear_abandoned(runs)
    with _claimed(runs) as run_folder:
        project = _Project(run_folder, folder, _override_in(folder) if config else None)
        try:
            paths = HostPaths.of_command(argv, folder, out)
            project.prepare(services, paths)
            code = project.run_harness([paths.argument(word) for word in argv])
            if "--keep" in argv and code != _EXIT_BROKEN:
                (run_folder / "kept").touch()
            return code
        finally:
            if not (run_folder / "kept").exists():
                _take_down(run_folder)


class _Project:
    def __init__(self, run_folder: Path, folder: Path, override: Path | None) -> None:
        self._run_folder = run_folder
        self._context = run_folder / "context"
        self._override = override
        self._images = os.environ.get("PAYLAB_IMAGES") or build_context.image_prefix(folder)
        self._env = {
            **os.environ,
            "PAYLAB_CONTEXT": str(self._context),
            "PAYLAB_IMAGES": self._images,
            "PAYLAB_PROJECT": str(run_folder),
            # Containers cannot share a folder of Windows as they must, so there it is one of the engine's machine.
            "PAYLAB_SCRATCH": "/tmp" if sys.platform == "win32" else str(run_folder / "scratch"),
        }
        # Relative paths in every file resolve against the project directory. Ours has none left.
        self._compose = ["compose", "-p", run_folder.name, "--project-directory", str(folder)]
        for env_file in dict.fromkeys([Path.cwd() / ".env", folder / ".env"]):
            if env_file.is_file():
                self._compose += ["--env-file", str(env_file)]
        for file in filter(None, [self._context / "compose.yaml", override]):
            self._compose += ["-f", str(file)]

    def prepare(self, services: Sequence[str], paths: HostPaths) -> None:
        """Build the images, and create the templates without starting them."""
        build_context.assemble(self._context)
        declared = json.loads(self._call("read the project", "config", "--format", "json"))["services"]
        for service in services:
            if service not in declared:
                raise InputError(
                    f"The config names service `{service}`, which no Compose file describes.",
                    next_step=f"add it to {self._override or f'{_OVERRIDE_NAMES[0]}, beside the config'}",
                )
        if not declared["harness"]["environment"]["PAYLAB_DOCKER_SOCKET"]:
            self._env["PAYLAB_DOCKER_SOCKET"] = _engine_socket()
        additions = self._run_folder / "additions.json"
        additions.write_text(json.dumps({"services": self._additions(declared, paths)}).replace("$", "$$"))
        self._compose += ["-f", str(additions)]
        templates = list(dict.fromkeys([*_LAB_SERVICES, *services]))
        print("Building the images. The first time takes a minute or two.", file=sys.stderr)
        self._call("build the images", "build", "harness", *templates, timeout_s=_BUILD_TIMEOUT_S)
        self._call("create the containers", "create", *templates, timeout_s=_BUILD_TIMEOUT_S)

    def run_harness(self, argv: Sequence[str]) -> int:
        name = f"{self._run_folder.name}-harness"
        terminal = [] if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() else ["-T"]
        run = ["--progress", "quiet", "run", "--no-deps", "--name", name, *terminal, "harness", *argv]
        stdin = subprocess.DEVNULL if terminal else None
        with subprocess.Popen(["docker", *self._compose, *run], env=self._env, stdin=stdin) as harness:
            try:
                harness.wait()
            except BaseException:
                # It gets to close its evidence first.
                _docker("stop", name)
                harness.kill()
                raise
        # Compose's own failures exit with 1 too, which must not read as a violation.
        state = _docker("inspect", "--format", "{{.State.Status}} {{.State.ExitCode}}", name).stdout.split()
        _docker("rm", "-f", name)
        if state != ["exited", str(harness.returncode)] or harness.returncode not in _EXIT_CODES:
            raise LabError(f"The harness did not run to its end; Compose exited with {harness.returncode}.")
        return harness.returncode

    def _additions(self, declared: dict[str, Any], paths: HostPaths) -> dict[str, Any]:
        additions: dict[str, Any] = {
            # They were built a moment ago. The name is one that the next run will use again.
            name: {"pull_policy": "never", "image": service.get("image", f"{self._images}-{name.lower()}")}
            for name, service in declared.items()
            if "build" in service
        }
        additions["harness"] |= {
            "working_dir": paths.in_harness(Path.cwd()),
            "volumes": [
                {"type": "bind", "source": str(path), "target": paths.in_harness(path)} for path in paths.mounted
            ],
            "environment": {
                "GITHUB_STEP_SUMMARY": paths.step_summary and paths.in_harness(paths.step_summary),
                LOCK_VARIABLE: "/project/lock",
            },
        }
        return additions

    def _call(self, purpose: str, *arguments: str, timeout_s: float = _COMMAND_TIMEOUT_S) -> str:
        done = _docker(*self._compose, *arguments, env=self._env, timeout_s=timeout_s)
        if done.returncode:
            output = "\n".join((done.stdout + done.stderr).splitlines()[-_ERROR_LINES:])
            raise LabError(f"Compose could not {purpose}:\n{output}")
        return done.stdout


def _override_in(folder: Path) -> Path | None:
    return next((folder / name for name in _OVERRIDE_NAMES if (folder / name).is_file()), None)


def _engine_socket() -> str:
    """The one that DOCKER_HOST or the current context names, as the engine itself finds it."""
    endpoint = _docker("context", "inspect", "--format", "{{.Endpoints.docker.Host}}").stdout.strip()
    path = endpoint.removeprefix("unix://")
    # An engine in a virtual machine has the usual socket there, whatever socket or named pipe leads to it from here.
    if sys.platform != "linux" or path in (endpoint, DEFAULT_SOCKET):
        return DEFAULT_SOCKET
    return DEFAULT_SOCKET if "Docker Desktop" in _docker("info", "--format", "{{.OperatingSystem}}").stdout else path


def _docker(
    *arguments: str, env: dict[str, str] | None = None, timeout_s: float = _COMMAND_TIMEOUT_S
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            ["docker", *arguments],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired as error:
        raise LabError(f"Docker did not answer in {timeout_s:g} s.", next_step="docker info") from error


@contextmanager
def _claimed(runs: Path) -> Iterator[Path]:
    """A new folder, named as the run's project. Its lock lasts as long as this process, however that ends."""
    run_folder = runs / f"paylab-{secrets.token_hex(4)}"
    try:
        run_folder.mkdir(mode=0o700, parents=True)
        (run_folder / "lock").touch()
    except OSError as error:
        raise LabError(f"The run's folder could not be made: {error}") from error
    with locked(run_folder / "lock"):
        # Only now, since _clear_abandoned passes over a folder without it.
        (run_folder / "scratch").mkdir()
        yield run_folder


def _clear_abandoned(runs: Path) -> None:
    """Take down the projects of runs that were killed, and forget kept ones that the user has since taken down."""
    for run_folder in [scratch.parent for scratch in runs.glob("paylab-*/scratch")]:
        with suppress(BlockingIOError, FileNotFoundError), locked(run_folder / "lock"):
            if not (run_folder / "kept").exists() or _containers_of(run_folder.name) == []:
                _take_down(run_folder)


def _containers_of(project: str) -> list[str] | None:
    listed = _docker("ps", "-aq", "--filter", f"label=com.docker.compose.project={project}")
    return None if listed.returncode else listed.stdout.split()


def _take_down(run_folder: Path) -> None:
    """If the engine is away, the folder stays, so that a later run tries again."""
    project = run_folder.name
    # First the harness, if it still runs, since it goes on making containers.
    _docker("rm", "-f", f"{project}-harness")
    if containers := _containers_of(project):
        _docker("rm", "-f", "-v", *containers)
    if _docker("compose", "-p", project, "down", "--volumes", "--remove-orphans").returncode == 0:
        shutil.rmtree(run_folder, ignore_errors=True)
