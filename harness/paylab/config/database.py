"""A target's `database`, and the queries that read it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import parse_qsl, quote, unquote, urlsplit

NAME_PLACEHOLDER = "{database_name}"
_POSTGRES_PORT = 5432
_POSTGRES_SCHEME = r"(?:postgres(?:ql)?|postgis|pgsql|ecto)(?:\+\w+)?"
# A `?` alone may be part of a password. Options follow the database's name, or begin with one that names the server.
_OPTIONS = re.compile(r"/[^/?@]*\?\w+=|\?(?:host|port|dbname|user|password)=")
_SQLITE = re.compile(r"(?:(?:sqlite3?(?:\+\w+)?|file):)?/*\{state_dir\}/+([^?{}]+)(?:\?.*)?")
_NAMES_A_DATABASE = re.compile(r"(?:DATABASE|DB)(?:_*NAME)?$", re.IGNORECASE)
_DATABASE_OPTIONS = ("-d", "--db", "--dbname", "--database")
# sqlparse takes the `'\'` of an ESCAPE clause for an open string, and sqlglot takes 0.2 s to import.
_SQL_TOKEN = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\*.*?\*/ )
    | '[^']*' | "[^"]*"
    | [Ee]'(?: [^'\\] | \\. | '' )*'                        # Only here does a backslash escape a quote.
    | (?<![\w$]) (?P<dollars> \$ (?!\d) \w* \$ ) .*? (?P=dollars)
    | ::
    | (?<!\w) : (?P<parameter> [A-Za-z_]\w* )
    | \w+ | \S
    """,
    re.DOTALL | re.VERBOSE,
)
_READS = ("select", "with", "values", "table", "(")


@dataclass(frozen=True)
class SqliteFile:
    # Inside `{state_dir}`.
    path: PurePosixPath


@dataclass(frozen=True)
class PostgresUrl:
    text: str = field(repr=False)
    host: str
    port: int
    name: str
    # User, password and options, by libpq's names.
    options: dict[str, str] = field(repr=False)

    def named(self, name: str) -> str:
        return rename_in_text(self.text, self.name, name)


def parse_database(text: str) -> SqliteFile | PostgresUrl:
    """Raises ValueError, with a message that holds no password."""
    if re.match(_POSTGRES_SCHEME + "://", text):
        return _postgres(text)
    found = _SQLITE.fullmatch(text)
    if found and ".." not in PurePosixPath(found[1]).parts:
        return SqliteFile(PurePosixPath(found[1]))
    if text.startswith(("sqlite", "file:")) or "://" not in text:
        raise ValueError(
            "a SQLite `database` must lie in `{state_dir}`, or one case would see another's rows. "
            'Write "sqlite:///{state_dir}/shop.db", and give the target the same path in `env`'
        )
    raise ValueError("`database` should start with sqlite:/// or postgresql://")


def _postgres(text: str) -> PostgresUrl:
    advice = "Write `database` as postgresql://USER:PASSWORD@HOST:PORT/NAME, with no placeholder in it"
    escaped = _with_login_escaped(text)
    try:
        # libpq's own parser refuses what frameworks add, such as `+psycopg` and `?schema=`, and quotes the password.
        url = urlsplit(escaped)
        options = dict(parse_qsl(url.query))
        host = options.pop("host", None) or unquote(url.hostname or "")
        port = int(options.pop("port", None) or url.port or _POSTGRES_PORT)
    except ValueError:
        raise ValueError(f"the host or port cannot be read. {advice}") from None
    name = options.pop("dbname", None) or unquote(url.path.lstrip("/"))
    # Several hosts, or these options, would let libpq connect somewhere else than to the host that is checked.
    if not (host and name) or "{" in host + name or "," in host or options.keys() & {"hostaddr", "service"}:
        raise ValueError(f"it needs one host and the database's name. {advice}")
    login = {"user": url.username, "password": url.password}
    kept = {key: value for key, value in options.items() if key in (*login, "sslmode", "options")}
    return PostgresUrl(text, host, port, name, kept | {key: unquote(value) for key, value in login.items() if value})


def _with_login_escaped(text: str) -> str:
    """People leave `/`, `@`, `?` and `#` in a password unescaped. Its rest must not be taken for the host or name."""
    scheme, _, rest = text.partition("://")
    options = _OPTIONS.search(rest)
    end = options.start() if options else len(rest)
    if re.search(r"@[^/&@]*/", rest[end:]):
        raise ValueError("it is not clear where the password ends. In it, write `@` as %40, `/` as %2F and `?` as %3F")
    login, at, server = rest[:end].rpartition("@")
    return f"{scheme}://{quote(login, safe=':%', errors='surrogatepass')}{at}{server}{rest[end:]}"


def rename_in_text(text: str, old: str, new: str) -> str:
    """Wherever a URL or a connection string names the database."""
    login = r"(?:(?:(?!://)\S)*@)?"
    before = rf"{_POSTGRES_SCHEME}://{login}[^/\s]*/|(?i:\bdbname|\bdatabase)\s*=\s*'?"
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
    tokens = [token for token in _SQL_TOKEN.finditer(sql) if not token["comment"]]
    words = [token[0].lower() for token in tokens]
    while words[-1:] == [";"]:
        words.pop()
    if not words or words[0] not in _READS or ";" in words:
        raise ValueError(f"the query `{sql[:80]}` is refused: it must be one SELECT, as paylab's SQL is read-only")
    if "\u00a0" in _SQL_TOKEN.sub("", sql):
        raise ValueError("the query has a no-break space, as in text from a web page. Type a plain space")
    for token in tokens:
        if token["parameter"] and token["parameter"] not in parameters:
            known = f"It can use {', '.join(f':{name}' for name in parameters)}" if parameters else "It can use none"
            raise ValueError(f"the query has the unknown parameter `{token[0]}`. {known}")
        if parameters and (quoted := re.fullmatch(r"[Ee]?'(?:\{(\w+)\}|:(\w+))'", token[0])):
            name = quoted[1] or quoted[2]
            if name in parameters:
                raise ValueError(f"{token[0]} is only text in a query. Write :{name}, with no quotes")
    return sql


def parameters_of(sql: str) -> set[str]:
    return {token["parameter"] for token in _SQL_TOKEN.finditer(sql) if token["parameter"]}


def replace_parameters(sql: str, replace: Callable[[str], str]) -> str:
    """Replaces each `:name`, but none in a string, a comment or a cast."""
    return _SQL_TOKEN.sub(lambda token: replace(token["parameter"]) if token["parameter"] else token[0], sql)
