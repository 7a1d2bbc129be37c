"""Running statements, and the names in them."""

from collections.abc import Collection
from typing import Any

import pymysql

from paylab.config.sql_tokens import MYSQL, tokens

Connection = pymysql.connections.Connection


def run(db: "Connection[Any]", statement: str) -> list[Any]:
    """The driver is given no arguments, so it leaves every `%` alone."""
    with db.cursor() as cursor:
        cursor.execute(statement)
        return list(cursor.fetchall())


def run_by_column(db: "Connection[Any]", statement: str) -> list[dict[str, Any]]:
    with db.cursor(pymysql.cursors.DictCursor) as cursor:
        cursor.execute(statement)
        return list(cursor.fetchall())


def code(error: pymysql.Error) -> Any:
    return error.args[0] if error.args else None


def reason(error: pymysql.Error) -> str:
    return (str(error.args[-1]) if error.args else "") or "the connection is closed"


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def unquoted(word: str) -> str:
    return word[1:-1].replace(word[0] * 2, word[0]) if word[0] in '`"' else word


def literal(value: str | bytes | None) -> str:
    """For a session in which a backslash escapes."""
    if value is None:
        return "null"
    return f"x'{value.hex()}'" if isinstance(value, bytes) else f"'{pymysql.converters.escape_string(value)}'"


def object_names(db: "Connection[Any]") -> set[str]:
    """The tables, views, sequences and routines of the connection's database, in lower case."""
    names = run(
        db,
        "select table_name from information_schema.tables where table_schema = database() union all "
        "select routine_name from information_schema.routines where routine_schema = database()",
    )
    return {name.lower() for (name,) in names}


def without_database(sql: str, database: str, objects: Collection[str]) -> str:
    """Turns `database.object` into `object`. In a copy, the first would still lead to the original."""
    found = tokens(sql, MYSQL)
    words = [unquoted(token[0]).lower() for token in found]
    for at in reversed(range(len(found) - 2)):
        is_qualifier = words[at : at + 2] == [database.lower(), "."] and words[at - 1 : at] != ["."]
        if is_qualifier and words[at + 2] in objects:
            sql = f"{sql[: found[at].start()]} {sql[found[at + 2].start() :]}"
    return sql
