"""The keys of a target that say how it is started, and on what storage."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Final, Self

from pydantic import AfterValidator, Field, PrivateAttr, WithJsonSchema, model_validator

from paylab.config import placeholders
from paylab.config.agent import Agent
from paylab.config.database import (
    NAME_PLACEHOLDER,
    ServerUrl,
    SqliteFile,
    parse_database,
    rename_in_argv,
    rename_in_env,
)
from paylab.config.effects import Effect, Stub, StubHost
from paylab.config.model import Argv, HostName, Mismatch, Model, Port, Seconds, UrlPath
from paylab.config.settling import Settled
from paylab.config.typo_hints import shortened
from paylab.providers import PROVIDERS
from paylab.trace.vocabulary import Invariant

DEFAULT_DIALECT: Final = "stripe"
# In a scenario, this stands for every worker or every field in turn.
EACH: Final = "each"
# What a scenario needs for a fault on a statement. A target has it if its `database` is PostgreSQL, behind the proxy.
DATABASE_HOP_KEY: Final = "database: postgresql"

# These end up in the names of containers and of placeholders.
PartName = Annotated[str, AfterValidator(lambda name: _part_name(name))]
_KNOWN_DIALECTS = ["native", *(each.name for each in PROVIDERS)]
DialectName = Annotated[
    str,
    AfterValidator(lambda name: _dialect_name(name)),
    WithJsonSchema({"anyOf": [{"enum": [*_KNOWN_DIALECTS]}, {"type": "string"}]}),
]
ModuleName = Annotated[str, Field(pattern=r"^\w+(\.\w+)*$")]

START_PLACEHOLDERS = frozenset(
    {"python", "provider_url", "provider_direct_url", "provider_key", "state_dir", "host", "port", "app_url"}
)
# The dialect says which there are, such as `{account_location_id}`.
ACCOUNT_PREFIX = "account_"
SMTP_PLACEHOLDERS = frozenset({"smtp_host", "smtp_port"})
DATABASE_PLACEHOLDERS = frozenset({"database_url", "database_name"})

_MAY_NAME_THE_ACCOUNT = {"command", "setup", "env", "workers", "charge", "refund", "subscribe", "lookup"}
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


def _part_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w-]{0,23}", name, re.ASCII) or name == EACH:
        raise ValueError(
            f"the name `{shortened(name)}` should be up to 24 letters, digits, `-` and `_`, and not `each`"
        )
    return name


def _dialect_name(name: str) -> str:
    """The provider has the last word, since a new dialect needs no change here. This catches a typo early."""
    if name not in _KNOWN_DIALECTS and (close := difflib.get_close_matches(name.lower(), _KNOWN_DIALECTS, 1, 0.8)):
        raise ValueError(f"there is no dialect `{shortened(name)}`. Did you mean `{close[0]}`?")
    return name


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
    provider: DialectName = Field(DEFAULT_DIALECT, description="The dialect that the target speaks, such as `stripe`.")
    env: dict[str, str] = Field(default_factory=dict)
    port: Port | None = Field(None, description="For a target that cannot be told to listen on {port}.")
    ready: UrlPath | None = Field(None, description="A path that answers 2xx once the target is up.")
    headers: dict[str, str] = Field(default_factory=dict, description="Sent with every HTTP request to the target.")
    intercept: list[HostName] = Field(default_factory=list, description="HTTPS hosts to lead into the proxy.")
    allow_ports: list[Port] = Field(default_factory=list, description="Loopback ports that the target may reach.")
    sidecars: list[str] | dict[PartName, Argv] = Field(
        default_factory=list,
        description="Compose services made anew beside it, or by name their commands on processes.",
    )
    workers: dict[PartName, Argv] = Field(default_factory=dict, description="Started and stopped with the target.")
    stubs: dict[StubHost, Stub] = Field(default_factory=dict, description="Other HTTPS hosts, and what they answer.")
    effects: dict[str, Effect] = Field(default_factory=dict, description="Fields that count mails and requests.")
    setup: Argv | None = Field(None, description="Runs once. Each case starts from a copy of the result.")
    database: Annotated[str, AfterValidator(_database)] | None = Field(
        None, description="A SQLite, PostgreSQL or MySQL URL."
    )
    proxy_database: bool = Field(True, description="Whether its connections to PostgreSQL go through the proxy.")
    most_statements: int = Field(16, ge=1, le=1000, description="At how many statements a scenario may force a case.")
    settled: Settled | None = Field(None, description="What is true once no background work is left, or a delay.")
    timeout: Seconds = Field(30, description="Seconds that a call, a delivery or settling may take.")
    start_timeout: Seconds = Field(30, description="Seconds that starting may take.")
    setup_timeout: Seconds = Field(600, description="Seconds that `setup` may take.")
    skip: list[str] = Field(default_factory=list, description="Globs of scenarios to list as not covered.")
    reference: Reference | None = None

    _name: str = PrivateAttr("")
    _folder: Path = PrivateAttr(Path())
    _agent: Agent | None = PrivateAttr(None)

    @property
    def agent(self) -> Agent | None:
        """If this is an agent: its own keys. All the others are then those of its tool."""
        return self._agent

    @property
    def services(self) -> list[str]:
        """Those that it needs under Compose."""
        return [*filter(None, [self.service, self.agent.service if self.agent else None, *self.sidecars])]

    @property
    def settings(self) -> dict[str, Any]:
        """As its part of the config has them."""
        return (self.agent or self).model_dump(mode="json", exclude_unset=True)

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

    @property
    def parsed_database(self) -> SqliteFile | ServerUrl | None:
        return parse_database(self.database) if self.database else None

    @property
    def has_database_hop(self) -> bool:
        url = self.parsed_database if self.proxy_database else None
        return isinstance(url, ServerUrl) and url.kind == "postgresql"

    @property
    def stubbed(self) -> dict[str, Stub]:
        """A host whose requests are counted needs no stub of its own."""
        return {each.host: Stub() for each in self.effects.values() if each.host} | self.stubs

    @property
    def https_hosts(self) -> tuple[str, ...]:
        """Those that are led into the proxy."""
        return (*self.intercept, *self.stubbed)

    @property
    def sends_mail(self) -> bool:
        return not SMTP_PLACEHOLDERS.isdisjoint(self.given_at_start)

    @property
    def given_at_start(self) -> set[str]:
        return placeholders.names([self.command, self.setup, self.env, self.workers])

    @property
    def start_placeholders(self) -> frozenset[str]:
        of_database = DATABASE_PLACEHOLDERS if self.database else set()
        return (
            START_PLACEHOLDERS | SMTP_PLACEHOLDERS | self.sidecar_placeholders | of_database | self.account_placeholders
        )

    @property
    def account_placeholders(self) -> frozenset[str]:
        """Those that it uses. Only the provider can tell whether they exist."""
        used = placeholders.names(self.model_dump(exclude_unset=True, include=_MAY_NAME_THE_ACCOUNT))
        return frozenset(name for name in used - self.sidecar_placeholders if name.startswith(ACCOUNT_PREFIX))

    @property
    def sidecar_placeholders(self) -> set[str]:
        return {f"{name}_{part}" for name in self.sidecars for part in ("host", "port")}

    def placeholders_by_field(self) -> dict[str, frozenset[str]]:
        return dict.fromkeys(("command", "builtin", "setup", "env", "workers"), self.start_placeholders) | {
            "database": frozenset({"state_dir"}),
            "headers": frozenset({"provider_key", "app_url"}),
            "effects": frozenset({"email"}),
            "sidecars": frozenset({"python", "host", "port"}),
        }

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
        if isinstance(self.settled, str) and not self.database:
            raise Mismatch("`settled` needs `database`, to say where the query runs", "settled")
        return self

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        for name, argv in self.sidecars.items() if isinstance(self.sidecars, dict) else []:
            if "port" not in placeholders.names(argv):
                raise Mismatch(f"the sidecar `{name}` must be told to listen on `{{port}}`", "sidecars", name)
        if "smtp" in self.sidecars and self.sends_mail:
            raise Mismatch("`{smtp_host}` leads to paylab's mail sink, so a sidecar needs another name", "sidecars")
        for host in self.stubbed.keys() & map(str.lower, self.intercept):
            raise Mismatch(f"`intercept` leads {host} to the provider, so it cannot be stubbed too", "intercept")
        for name in (name for name, effect in self.effects.items() if effect.smtp and not self.sends_mail):
            message = (
                f"`{name}` counts mails, and nothing in `env` gives the target `{{smtp_host}}` and `{{smtp_port}}`"
            )
            raise Mismatch(message, "effects", name)
        return self

    @model_validator(mode="after")
    def _uses_throwaway_database(self) -> Self:
        """On a server that outlives the case, each case gets a database under a new name."""
        url = self.parsed_database
        if not isinstance(url, ServerUrl) or url.host in self.sidecars:
            return self
        self.env = rename_in_env(self.env, url.name)
        self.workers = {name: rename_in_argv(argv, url.name) for name, argv in self.workers.items()}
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
