"""The keys of a target that say how it is started, and on what storage."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Final, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from paylab.config import placeholders
from paylab.config.database import (
    NAME_PLACEHOLDER,
    SqliteFile,
    check_query,
    parse_database,
    rename_in_argv,
    rename_in_env,
)
from paylab.config.model import Argv, Mismatch, Model
from paylab.trace.vocabulary import Invariant

DEFAULT_DIALECT: Final = "stripe"

Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(gt=0, le=3600)]
HostName = Annotated[str, Field(pattern=r"^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$")]
_Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Method = Annotated[
    _Method,
    BeforeValidator(
        lambda value: value.upper() if isinstance(value, str) else value,
        json_schema_input_type=Literal[_Method, "get", "post", "put", "patch", "delete"],
    ),
]
UrlPath = Annotated[str, Field(pattern=r"^/")]
Barrier = Annotated[str, AfterValidator(check_query)]
ModuleName = Annotated[str, Field(pattern=r"^\w+(\.\w+)*$")]

START_PLACEHOLDERS = frozenset(
    {"python", "provider_url", "provider_direct_url", "provider_key", "state_dir", "host", "port"}
)
DATABASE_PLACEHOLDERS = frozenset({"database_url", "database_name"})

_PYTHON = re.compile(r"\{python\}|(.*/)?python[\d.]*t?")
_PYTHON_OPTION = re.compile(r"-[bBdEIOPqsSu]+|-[WX].+")
# The interpreter and the C library read these as the process starts.
_START_UP_VARIABLE = re.compile(r"(PYTHON|LD_|DYLD_|LC_)\w+|LANG|TZ")


def split_python_command(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """The interpreter with its options, and `[-m, module]` or `[file]`. Both are empty for any other command."""
    at = 1
    while at < len(argv) and (argv[at] in ("-W", "-X") or _PYTHON_OPTION.fullmatch(argv[at])):
        at += 2 if argv[at] in ("-W", "-X") else 1
    if at < len(argv) and _PYTHON.fullmatch(argv[0]):
        if argv[at] == "-m" and argv[at + 1 :]:
            return list(argv[:at]), list(argv[at : at + 2])
        if argv[at].endswith(".py"):
            return list(argv[:at]), [argv[at]]
    return [], []


def _database(text: str) -> str:
    parse_database(text)
    return text


class Reference(Model):
    """What a reference target is expected to show. It is compared with the findings after they are judged."""

    about: str = ""
    flawed: bool = False
    caught_by: dict[str, Invariant] = Field(default_factory=dict, description="Scenario, and the invariant it breaks.")
    holds: list[str] = Field(default_factory=list, description="Scenarios that hold in spite of the flaw.")
    causes: list[str] = Field(default_factory=list, description="What those violations may be laid to.")


class Launch(Model):
    command: Argv | None = Field(None, description="Starts the target in the process runtime.")
    service: str | None = Field(None, description="The target's Compose service.")
    command_in_service: bool = Field(False, description="Under Compose, `command` replaces the service's own.")
    preload: list[ModuleName] = Field(default_factory=list, description="Libraries that a Python command imports once.")
    builtin: Argv | None = Field(None, description="An older spelling of `command`, for what follows `{python} -m`.")
    provider: Literal["stripe", "native"] = Field(DEFAULT_DIALECT, description="The dialect that the target speaks.")
    env: dict[str, str] = Field(default_factory=dict)
    port: Port | None = Field(None, description="For a target that cannot be told to listen on {port}.")
    ready: UrlPath | None = Field(None, description="A path that answers 2xx once the target is up.")
    headers: dict[str, str] = Field(default_factory=dict, description="Sent with every HTTP request to the target.")
    intercept: list[HostName] = Field(default_factory=list, description="HTTPS hosts to lead into the proxy.")
    allow_ports: list[Port] = Field(default_factory=list, description="Loopback ports that the target may reach.")
    sidecars: list[str] = Field(default_factory=list, description="Compose services made anew beside the target.")
    setup: Argv | None = Field(None, description="Runs once. Each case starts from a copy of the result.")
    database: Annotated[str, AfterValidator(_database)] | None = Field(
        None, description="A SQLite, PostgreSQL or MySQL URL."
    )
    settled: Barrier | None = Field(None, description="SQL that is true once no background work is left.")
    timeout: Seconds = Field(30, description="Seconds that a call, a delivery or settling may take.")
    start_timeout: Seconds = Field(30, description="Seconds that starting may take.")
    setup_timeout: Seconds = Field(600, description="Seconds that `setup` may take.")
    skip: list[str] = Field(default_factory=list, description="Globs of scenarios to list as not covered.")
    reference: Reference | None = None

    _name: str = PrivateAttr("")
    _folder: Path = PrivateAttr(Path())

    @property
    def name(self) -> str:
        return self._name

    @property
    def folder(self) -> Path:
        """Where its commands run: the folder of the config file."""
        return self._folder

    @property
    def stdio(self) -> bool:
        """Whether its caller speaks over the target's stdin and stdout."""
        return False

    @property
    def listens(self) -> bool:
        """Whether it serves HTTP on its port."""
        return not self.stdio

    def placeholders_by_field(self) -> dict[str, frozenset[str]]:
        at_start = START_PLACEHOLDERS | DATABASE_PLACEHOLDERS if self.database else START_PLACEHOLDERS
        known = dict.fromkeys(("command", "builtin", "setup", "env"), at_start)
        return known | {"database": frozenset({"state_dir"}), "headers": frozenset({"provider_key"})}

    def place(self, name: str, folder: Path) -> Self:
        self._name, self._folder = name, folder
        return self

    @model_validator(mode="after")
    def _builtin_as_command(self) -> Self:
        if self.builtin:
            self.command, self.command_in_service = ["{python}", "-m", *self.builtin], True
            self.builtin = None
            self.model_fields_set.discard("builtin")
        return self

    @model_validator(mode="after")
    def _can_preload(self) -> Self:
        if not (self.preload and self.command):
            return self
        python, entry = split_python_command(self.command)
        if not entry:
            raise Mismatch("`preload` needs a `command` of the form `python -m module` or `python file.py`", "preload")
        early = [python, entry, [text for name, text in self.env.items() if _START_UP_VARIABLE.fullmatch(name)]]
        if per_case := sorted(placeholders.names(early) - {"python"}):
            raise Mismatch(
                f"with `preload`, Python starts before any case does, so `{{{per_case[0]}}}` cannot be in its options, "
                "the name of its program, or a variable that it reads as it starts",
                "preload",
            )
        return self

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if not (self.command or self.service):
            raise ValueError("a target needs `command`, or `service` under Compose")
        if self.command_in_service and not self.command:
            raise Mismatch("`command_in_service` needs `command`", "command_in_service")
        if self.settled and not self.database:
            raise Mismatch("`settled` needs `database`, to say where the query runs", "settled")
        return self

    @model_validator(mode="after")
    def _uses_throwaway_database(self) -> Self:
        """On a server that outlives the case, each case gets a database under a new name."""
        url = parse_database(self.database) if self.database else None
        if url is None or isinstance(url, SqliteFile) or url.host in self.sidecars:
            return self
        self.env = rename_in_env(self.env, url.name)
        for field in ("command", "setup"):
            if argv := getattr(self, field):
                setattr(self, field, rename_in_argv(argv, url.name))
        for field in ("command", "setup"):
            argv = getattr(self, field)
            if argv and not placeholders.names([self.env, argv]) & DATABASE_PLACEHOLDERS:
                raise ValueError(
                    f"each case gets a throwaway copy of the database `{url.name}`, and nothing tells `{field}` its "
                    f"name. In `env`, give the URL as `{{database_url}}`, or the name as `{NAME_PLACEHOLDER}`"
                )
        return self
