"""The lines of `trace.jsonl` about a target's statements to PostgreSQL. Add fields with defaults, rename nothing.

No line holds a parameter's value, a literal, a row, or the text of an error.
"""

from typing import Literal

from pydantic import Field

from paylab.trace.events import Event

Isolation = Literal["read committed", "repeatable read", "serializable"]
RivalEnd = Literal["ended", "blocked", "waited"]
# What a statement is picked by: its text, and that of the one before it in its transaction.
StatementKey = tuple[str, str]
# Among a statement's tables, it stands for those of a function.
ANY_TABLE = "*"


class Statement(Event):
    """It is stamped when the target sent it. If a fault took it, the tap's lines for `request` say what followed."""

    type: Literal["db.statement"] = "db.statement"
    connection: int
    transaction: int = Field(description="Counted for each connection.")
    sql: str = Field(description="Normalised, with `?` for each value.")
    after: str = Field(default="", description="The last statement of its transaction that touched a table.")
    effect: Literal["none", "read", "try-lock", "lock", "insert", "write"] = "none"
    reads: list[str] = Field(default_factory=list)
    writes: list[str] = Field(default_factory=list)
    isolation: Isolation | None = Field(default=None, description="Null unless the target chose one.")
    outcome: Literal["ok", "failed", "rolled-back", "not-run", "unanswered"] = "ok"
    error: str | None = Field(default=None, description="The SQLSTATE.")
    rows: int | None = Field(default=None, description="How many it gave or changed.")
    commits: bool = Field(default=False, description="Whether its transaction was committed with it.")
    elapsed_ms: float = 0
    request: str | None = None
    is_background: bool = Field(default=False, description="In the baseline, the target sent it while at rest.")

    @property
    def key(self) -> StatementKey:
        return self.sql, self.after

    @property
    def in_transaction(self) -> tuple[int, int]:
        return self.connection, self.transaction

    @property
    def ended_ms(self) -> float:
        return self.ms + self.elapsed_ms


class DatabaseUnfollowed(Event):
    """Some of the target's statements passed unread."""

    type: Literal["db.unfollowed"] = "db.unfollowed"
    reason: str
    turned_away: bool = Field(default=False, description="Whether a connection failed before the tap gave way.")


class DatabaseWatched(Event):
    """A baseline is over and the target is at rest. Whatever it sends from here on is its background work."""

    type: Literal["db.watched"] = "db.watched"
    isolation: Isolation = Field(description="The server's default.")


class RivalsRan(Event):
    """Why a held statement is let go: its rivals had ended, the server showed one waiting for it, or time was up."""

    type: Literal["db.rivals"] = "db.rivals"
    fault: str
    how: RivalEnd
    patience_s: float = Field(description="How long they could show no sign of life.")
