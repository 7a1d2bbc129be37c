"""A target's `database`, and the queries that read it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from paylab.config.sql_tokens import STANDARD, likely_syntax, parameter_names, tokens

ServerKind = Literal["postgresql", "mysql"]

NAME_PLACEHOLDER = "{database_name}"
_SCHEMES: dict[ServerKind, str] = {
    "postgresql": r"(?:jdbc:)?(?:postgres(?:ql)?|postgis|pgsql|ecto)(?:\+\w+)?",
    "mysql": r"(?:jdbc:|pdo[-_])?(?:mysql(?:2|i|gis|-connector)?|mariadb|trilogy)(?:\+\w+)?",
}
_PORTS: dict[ServerKind, int] = {"postgresql": 5432, "mysql": 3306}
_MYSQL_SOCKET_OPTIONS = ("unix_socket", "socket", "socketPath")
# How Go's driver for MySQL names a server.
_GO_SERVER = r"@(?:tcp|unix)\([^)\s]*\)"
# A `?` alone may be part of a password. Options follow the database's name, or begin with one that names the server.
_OPTIONS = re.compile(r"/[^/?@]*\?\w+=|\?(?:host|port|dbname|user|password)=")
_SQLITE = re.compile(r"(?:(?:sqlite3?(?:\+\w+)?|file):)?/*\{state_dir\}/+([^?{}]+)(?:\?.*)?")
_NAMES_A_DATABASE = re.compile(r"(?:DATABASE|DB)(?:_*NAME)?$", re.IGNORECASE)
_DATABASE_OPTIONS = ("-d", "-D", "--db", "--dbname", "--database")
READING_WORDS = ("select", "with", "values", "table", "(")


@dataclass(frozen=True)
class SqliteFile:
    # Inside `{state_dir}`.
    path: PurePosixPath


@dataclass(frozen=True)
class ServerUrl:
    kind: ServerKind
    text: str = field(repr=False)
    # A Unix socket begins with a slash.
    host: str
    port: int
    name: str
    # User and password. For PostgreSQL also options by libpq's names, and for MySQL `tls` if the URL speaks of it.
    options: dict[str, str] = field(repr=False)

    def named(self, name: str) -> str:
        return rename_in_text(self.text, self.name, name)

    def at(self, host: str, port: int) -> "ServerUrl":
        """The same database by another way. Unless that differs, its text stays as it was typed."""
        if (host, port) == (self.host, self.port):
            return self
        url = urlsplit("//" + _with_login_escaped(self.text).partition("://")[2])
        # On a Unix socket libpq ignores `sslmode`, and on a port it would not.
        dropped = ("host", "port", *(["sslmode"] if self.host.startswith("/") else []))
        options = [(key, value) for key, value in parse_qsl(url.query) if key not in dropped]
        login, at, _ = url.netloc.rpartition("@")
        moved = url._replace(netloc=f"{login}{at}{host}:{port}", query=urlencode(options, quote_via=quote))
        return ServerUrl(
            self.kind, f"{self.text.partition('://')[0]}:{moved.geturl()}", host, port, self.name, self.options
        )


def parse_database(text: str) -> SqliteFile | ServerUrl:
    """Raises ValueError, with a message that holds no password."""
    for kind, scheme in _SCHEMES.items():
        if re.match(scheme + "://", text):
            return _server_url(kind, text)
    found = _SQLITE.fullmatch(text)
    if found and ".." not in PurePosixPath(found[1]).parts:
        return SqliteFile(PurePosixPath(found[1]))
    if text.startswith(("sqlite", "file:")) or "://" not in text:
        raise ValueError(
            "a SQLite `database` must lie in `{state_dir}`, or one case would see another's rows. "
            'Write "sqlite:///{state_dir}/shop.db", and give the target the same path in `env`'
        )
    raise ValueError("`database` should start with sqlite:///, postgresql:// or mysql://")


def _server_url(kind: ServerKind, text: str) -> ServerUrl:
    advice = f"Write `database` as {kind}://USER:PASSWORD@HOST:PORT/NAME, with no placeholder in it"
    escaped = _with_login_escaped(text)
    try:
        # libpq's own parser refuses what frameworks add, such as `+psycopg` and `?schema=`, and quotes the password.
        url = urlsplit(re.sub(r"^//([^@]*@)?tcp\((.*?)\)", r"//\1\2", escaped.partition(":")[2]))
        options = dict(parse_qsl(url.query))
        host = options.pop("host", None) or unquote(url.hostname or "")
        port = int(options.pop("port", None) or url.port or _PORTS[kind])
    except ValueError:
        raise ValueError(f"the host or port cannot be read. {advice}") from None
    if kind == "mysql":
        host = next((options[key] for key in _MYSQL_SOCKET_OPTIONS if options.get(key, "").startswith("/")), host)
    name = options.pop("dbname", None) or unquote(url.path.lstrip("/"))
    # Several hosts, or these options, would let libpq connect somewhere else than to the host that is checked.
    if not (host and name) or "{" in host + name or "," in host or options.keys() & {"hostaddr", "service"}:
        raise ValueError(f"it needs one host and the database's name. {advice}")
    login = {"user": url.username, "password": url.password}
    kept = {key: value for key, value in options.items() if key in (*login, "sslmode", "options")}
    kept |= {key: unquote(value) for key, value in login.items() if value}
    if kind == "mysql" and any(re.search("ssl|tls", key, re.IGNORECASE) for key in options):
        kept["tls"] = "preferred"
    return ServerUrl(kind, text, host, port, name, kept)


def _with_login_escaped(text: str) -> str:
    """People leave `/`, `@`, `?` and `#` in a password unescaped. Its rest must not be taken for the host or name."""
    scheme, _, rest = text.partition("://")
    options = _OPTIONS.search(rest)
    end = options.start() if options else len(rest)
    if re.search(r"@[^/&@]*/", rest[end:]):
        raise ValueError("it is not clear where the password ends. In it, write `@` as %40, `/` as %2F and `?` as %3F")
    login, at, server = rest[:end].rpartition("@")
    return f"{scheme.removeprefix('jdbc:')}://{quote(login, safe=':%', errors='surrogatepass')}{at}{server}{rest[end:]}"


def rename_in_text(text: str, old: str, new: str) -> str:
    """Wherever a URL or a connection string names the database."""
    login = r"(?:(?:(?!://)\S)*@)?"
    schemes = "|".join(_SCHEMES.values())
    before = rf"(?:{schemes})://{login}[^/\s]*/|{_GO_SERVER}/|(?i:\bdbname|\bdatabase)\s*=\s*'?"
    return re.sub(rf"({before}){re.escape(old)}(?=$|[?#&;\s'\"])", lambda found: found[1] + new, text)


def rename_in_env(env: dict[str, str], old: str) -> dict[str, str]:
    return {
        key: NAME_PLACEHOLDER
        if text == old and _NAMES_A_DATABASE.search(key)
        else rename_in_text(text, old, NAME_PLACEHOLDER)
        for key, text in env.items()
    }


def rename_in_argv(argv: list[str], old: str) -> list[str]:
    return [
        NAME_PLACEHOLDER if word == old and option in _DATABASE_OPTIONS else rename_in_text(word, old, NAME_PLACEHOLDER)
        for option, word in zip(["", *argv], argv, strict=False)
    ]


def check_query(sql: str, parameters: tuple[str, ...] = ()) -> str:
    """Refuses what plainly is not one read. The database itself refuses every other write."""
    syntax = likely_syntax(sql)
    found = tokens(sql, syntax)
    words = [token[0].lower() for token in found]
    while words[-1:] == [";"]:
        words.pop()
    if not words or words[0] not in READING_WORDS or ";" in words:
        raise ValueError(f"the query `{sql[:80]}` is refused: it must be one SELECT, as paylab's SQL is read-only")
    if "\u00a0" in syntax.sub("", sql):
        raise ValueError("the query has a no-break space, as in text from a web page. Type a plain space")
    for token in found:
        if token["parameter"] and token["parameter"] not in parameters:
            known = f"It can use {', '.join(f':{name}' for name in parameters)}" if parameters else "It can use none"
            raise ValueError(f"the query has the unknown parameter `{token[0]}`. {known}")
        if parameters and (quoted := re.fullmatch(r"[Ee]?'(?:\{(\w+)\}|:(\w+))'", token[0])):
            name = quoted[1] or quoted[2]
            if name in parameters:
                raise ValueError(f"{token[0]} is only text in a query. Write :{name}, with no quotes")
    return sql


def parameters_of(sql: str) -> set[str]:
    return parameter_names(sql, likely_syntax(sql))


def replace_parameters(sql: str, replace: Callable[[str], str], syntax: re.Pattern[str] = STANDARD) -> str:
    """Replaces each `:name`, but none in a string, a comment or a cast."""
    return syntax.sub(lambda token: replace(token["parameter"]) if token["parameter"] else token[0], sql)
