"""Which statements take which lane."""

import re
from dataclasses import dataclass

from paylab_proxy.protocols.postgres.conversation import Statement
from paylab_proxy.protocols.postgres.meaning import understand
from paylab_proxy.rules import Rule

# Where a rule takes its statement: before it, between it and its own commit, or once it is seen to have rows.
PLACES = ("start", "commit", "rows")
_PYTHON_PARAMETER = re.compile(r"%(?:\(\w+\))?s")
_AND_MORE = "..."


@dataclass
class StatementRule(Rule):
    sql: str | None = None
    after: str | None = None
    raises: str | None = None
    at: str = "start"

    def count_statement(self, statement: Statement) -> bool:
        return self.count_match(_fits(self.sql, statement.sql.text) and _fits(self.after, statement.after))


def _fits(wanted: str | None, text: str) -> bool:
    """`wanted` is a text from a trace, or SQL as somebody typed it. If it ends in three dots, it is only the start."""
    if wanted is None or wanted == text:
        return True
    typed = understand(
        _PYTHON_PARAMETER.sub("?", wanted).rstrip().removesuffix(_AND_MORE).encode(errors="replace")
    ).text
    typed, text = (each.replace(" ", "").replace('"', "").lower() for each in (typed, text))
    return text.startswith(typed) if wanted.rstrip().endswith(_AND_MORE) else text == typed
