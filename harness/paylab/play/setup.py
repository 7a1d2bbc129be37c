"""What each case of a target starts from: the result of its `setup`, which runs once in a run."""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from paylab.clients.storage import Storage
from paylab.clients.storage.server import Server
from paylab.clients.storage.servers import server_at
from paylab.clients.storage.sqlite import SqliteStorage
from paylab.config.database import ServerUrl, SqliteFile
from paylab.config.launch import Launch
from paylab.errors import LabError, PaylabError, TargetError
from paylab.play.database_hop import DatabaseHop, asks_for_tls
from paylab.play.lab import Lab
from paylab.stages.base import Address, Stage


class Snapshot:
    """Safe to use from several threads. The first case to come runs `setup`, and the others wait for it."""

    def __init__(self, target: Launch, *, keep: bool = False) -> None:
        self._secrets: list[str] = []
        self._target, self._keep = target, keep
        self._database = target.parsed_database
        self._lock = threading.Lock()
        self._is_made = False
        self._failure: TargetError | None = None
        self._folder: Path | None = None
        self._dump = b""
        self._server: Server | None = None
        self._template = ""
        # The throwaway databases of cases that have not ended.
        self._in_use: set[str] = set()
        self._needs_tls = asks_for_tls(target)

    def webhook_secret(self, offered: str) -> str:
        """The first that a case offers serves the whole run, since `setup` may store it."""
        if not self._secrets:
            self._secrets.append(offered)
        return self._secrets[0]

    def open_hop(self, lab: Lab) -> DatabaseHop | None:
        url = self._database
        return DatabaseHop(lab, url) if isinstance(url, ServerUrl) and self._target.has_database_hop else None

    @contextmanager
    def restored(
        self, stage: Stage, values: dict[str, Any], hop: DatabaseHop | None = None
    ) -> Iterator[Storage | None]:
        """Give the stage storage of its own, and add to `values` what tells the target where it is."""
        url = self._database if isinstance(self._database, ServerUrl) else None
        server = (server_at(url, hop.server) if hop else self._reach(stage, url)) if url else None
        sidecar = server if url and url.host in self._target.sidecars else None
        shared = None if sidecar else server
        url = hop.url if hop else url
        with self._lock:
            if self._failure:
                raise self._failure
            is_first = not self._is_made
            if is_first:
                self._make(stage, values, url, shared, sidecar)
        if not is_first:
            self._copy_to(stage, sidecar)
        name = self._new_database(self._server) if self._server else url.name if url else ""
        values |= self._naming(url, name, stage)
        storage = self._open(stage, server, name)
        try:
            if hop:
                hop.follow(storage, passes_tls=self._needs_tls)
            yield storage
        finally:
            self._needs_tls |= bool(hop and hop.has_met_tls)
            if storage:
                storage.close()
            if shared and not self._keep:
                self._drop(name)

    def close(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        for name in [*([] if self._keep else self._in_use), self._template]:
            self._drop(name)

    def _reach(self, stage: Stage, url: ServerUrl) -> Server:
        address = Address(url.host, url.port)
        # A Unix socket is a file, which the target can open from any network.
        return server_at(url, address if url.host.startswith("/") else stage.reach(address))

    def _make(
        self, stage: Stage, values: dict[str, Any], url: ServerUrl | None, shared: Server | None, sidecar: Server | None
    ) -> None:
        target = self._target
        if shared and not self._template:
            self._server = shared
            self._template = shared.copy_users_database(may_start_empty=bool(target.setup))
        if target.setup:
            naming = self._naming(url, self._template or (url.name if url else ""), stage)
            if (code := stage.run(target.setup, values | naming, target.setup_timeout)) != 0:
                overdue = f"did not end within {target.setup_timeout:g} s (`setup_timeout`)"
                self._failure = TargetError(f"`setup` {overdue if code is None else f'exited with code {code}'}")
                raise self._failure
            self._folder = Path(tempfile.mkdtemp(prefix="paylab-setup-"))
            _copy_files(stage.state_dir, self._folder / "state")
            if sidecar:
                self._dump = sidecar.dump_sidecar(stage)
        self._is_made = True

    def _copy_to(self, stage: Stage, sidecar: Server | None) -> None:
        if self._folder:
            _copy_files(self._folder / "state", stage.state_dir)
        if sidecar and self._dump:
            sidecar.restore_sidecar(stage, self._dump)

    def _new_database(self, server: "Server") -> str:
        if self._keep:
            # Cases then run one at a time, and only the last one stays.
            for earlier in list(self._in_use):
                self._drop(earlier)
        name = server.copy(self._template)
        self._in_use.add(name)
        return name

    def _naming(self, url: ServerUrl | None, name: str, stage: Stage) -> dict[str, str]:
        sqlite = (self._target.database or "").replace("{state_dir}", stage.values["state_dir"])
        return {"database_name": name, "database_url": url.named(name) if url else sqlite}

    def _open(self, stage: Stage, server: Server | None, name: str) -> Storage | None:
        if isinstance(self._database, SqliteFile):
            return SqliteStorage(stage.state_dir / self._database.path, self._target.timeout)
        return server.storage(name, self._target.timeout) if server else None

    def _drop(self, name: str) -> None:
        # If the server has gone, that is already the run's error.
        with suppress(PaylabError):
            if self._server and name:
                self._server.drop(name)
                self._in_use.discard(name)


class Snapshots:
    """One snapshot for each target of a run."""

    def __init__(self, *, keep: bool = False) -> None:
        self._keep = keep
        self._snapshots: dict[str, Snapshot] = {}

    def of(self, target: Launch) -> Snapshot:
        return self._snapshots.get(target.name) or self._snapshots.setdefault(
            target.name, Snapshot(target, keep=self._keep)
        )

    def close(self) -> None:
        while self._snapshots:
            self._snapshots.popitem()[1].close()


def _copy_files(source: Path, destination: Path) -> None:
    def unfit(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if (path := Path(folder, name)).is_socket() or path.is_fifo()]

    try:
        shutil.copytree(source, destination, symlinks=True, ignore=unfit, dirs_exist_ok=True)
    except OSError as error:
        raise LabError(f"The result of `setup` could not be copied to {destination}: {error}") from error
