"""One case's own database. Queries from the config can only read it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import Any

from paylab.errors import InputError, NotApplicable, TargetError

# One is all that a query may give. A few more show the user what went wrong.
MOST_ROWS = 5
MOST_TABLE_ROWS = 10_000
_LONGEST_TEXT = 1000


class Unreadable(TargetError):
    """The database or a table is not there, or not yet."""


class Locked(Unreadable):
    """The target is keeping readers out."""


class Storage(ABC):
    """Used by one thread."""

    def read(self, queries: Mapping[str, str], parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        """The first rows of each query, all from one moment. Raises InputError for a query that is wrong or writes."""
        found = self._read(queries, parameters)
        for name, rows in found.items():
            if rows and len(rows[0]) != 1:
                raise InputError(f"The query of `{name}` gives {len(rows[0])} columns, and should give one.")
        return {name: [as_json(row[0]) for row in rows] for name, rows in found.items()}

    def contents(self) -> dict[str, list[dict[str, Any]]]:
        """The rows of every table, by column, all from one moment. A table's name is spelt as a query needs it."""
        return {
            table: [{column: as_json(value) for column, value in row.items()} for row in rows]
            for table, rows in self._contents().items()
        }

    @abstractmethod
    def _contents(self) -> dict[str, list[dict[str, Any]]]:
        """Up to MOST_TABLE_ROWS of each table, as the driver gives them."""

    @abstractmethod
    def _read(self, queries: Mapping[str, str], parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        """Rows as the driver gives them."""

    @abstractmethod
    def tables_read(self, query: str, parameters: Mapping[str, Any]) -> list[str]:
        """The tables behind a query."""

    @abstractmethod
    def tables(self) -> list[str]:
        """All of the target's."""

    @abstractmethod
    def failing_writes(self, tables: list[str]) -> AbstractContextManager[None]:
        """Make every write to these tables fail, with an error that no app can take for a duplicate."""

    @abstractmethod
    def stalling_writes(self) -> AbstractContextManager[None]:
        """Let the target read, and make its writes wait. Does nothing if the target will not give way."""

    def save_rows(self) -> None:
        """For `restore_rows`. Both raise NotApplicable, with the reason, if they cannot do their work."""
        raise NotApplicable("paylab cannot restore the rows of its database under a running target")

    def restore_rows(self, names: str, suffix: str) -> None:
        """In one transaction, under a target that stays connected. A table that is new since then is emptied.

        Whatever in a text matches the pattern `names` gets the suffix.
        """
        raise NotImplementedError

    @abstractmethod
    def close(self) -> None:
        """Safe to call twice."""


def refused_write(name: str) -> InputError:
    return InputError(
        f"The query of `{name}` is refused, because it writes. Nothing was changed.",
        next_step="Make it one SELECT: paylab's SQL is read-only.",
    )


def bad_query(name: str, reason: str) -> InputError:
    return InputError(f"The query of `{name}` cannot be run: {reason}")


def cannot_read(name: str, reason: object) -> Unreadable:
    return Unreadable(f"`{name}` could not be read: {reason}")


def query_timed_out(name: str) -> TargetError:
    return TargetError(f"the query of `{name}` did not end within `timeout`")


def tables_locked(name: str) -> Locked:
    return Locked(f"the target kept its tables locked, so `{name}` could not be read")


def cannot_fail_writes(reason: object) -> NotApplicable:
    return NotApplicable(f"its writes could not be made to fail: {reason}")


def cannot_restore_writes(reason: object) -> TargetError:
    return TargetError(f"its writes could not be made to work again: {reason}")


def write_triggers(quoted_tables: Iterable[str]) -> dict[str, str]:
    """By name, when each fires. In SQLite and MySQL a trigger takes only one kind of write."""
    return {
        f"paylab_fails_{verb}_{number}": f"before {verb} on {table}"
        for number, table in enumerate(quoted_tables)
        for verb in ("insert", "update", "delete")
    }


def as_json(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, Decimal | float):
        if not math.isfinite(value):
            return str(value)
        return int(value) if value == int(value) else float(value)
    if value is None or isinstance(value, int):
        return value
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value))[:_LONGEST_TEXT]
