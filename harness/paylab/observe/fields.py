"""A field that may be drafted: its query, and what that query would have given at each reading."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Final, Literal

from paylab.observe.join_paths import JoinPath
from paylab.observe.readings import Reading

Engine = Literal["sqlite", "postgresql", "mysql"]
# In the place of a value, where a query gives more rows than one.
SEVERAL: Final = "<several rows>"
# No currency has more decimals.
_DECIMALS = 3


@dataclass(frozen=True)
class Field:
    kind: Literal["value", "sum", "count", "effect"]
    # None for an effect.
    path: JoinPath | None
    # A count with a column is of the rows in which that is set. For an effect, its name.
    column: str = ""
    # A column and the label that it must have.
    only: tuple[str, str] | None = None
    # Turns a sum in the app's own unit into money or periods.
    times: int = 1
    per: int = 1
    # The app's own name for each price.
    prices: tuple[tuple[str, str], ...] = ()
    has_fractions: bool = False

    @property
    def table(self) -> str:
        return self.path.table if self.path else ""

    def applies_to(self, reading: Reading) -> bool:
        return self.path.applies_to(reading) if self.path else self.column in reading.effects

    def read(self, reading: Reading) -> Any:
        if self.path is None:
            return reading.effects[self.column]
        rows = [row for row in self.path.rows(reading) if not self.only or row.get(self.only[0]) == self.only[1]]
        values = [row.get(self.column) if self.column else 1 for row in rows]
        if self.kind == "value":
            value = SEVERAL if values[1:] else next(iter(values), None)
            return dict(self.prices).get(value, value) if isinstance(value, str) else value
        present = [each for each in values if each is not None]
        if self.kind == "count":
            return len(present)
        total = sum((Decimal(str(each)) for each in present), Decimal()) * self.times / self.per
        return int(total) if total == int(total) else float(total)

    def query(self, engine: Engine) -> str:
        assert self.path is not None

        def quoted(name: str) -> str:
            """Always, since `order` and `user` are likely names and each engine reserves other words."""
            mark = "`" if engine == "mysql" else '"'
            return mark + name.replace(mark, 2 * mark) + mark

        what = quoted(self.column) if self.column else "*"
        if self.prices:
            cases = " ".join(f"when '{own}' then '{price}'" for own, price in self.prices)
            what = f"case {what} {cases} else {what} end"
        elif self.kind == "count":
            what = f"count({what})"
        elif self.kind == "sum":
            what = f"coalesce(sum({what}), 0)"
            what += f" * {self.times}" if self.times != 1 else f" / {self.per}.0" if self.per != 1 else ""
            # SQLite adds binary fractions.
            what = f"round({what}, {_DECIMALS})" if self.has_fractions and engine == "sqlite" else what
        # A label holds no quote.
        only = f" and {quoted(self.only[0])} = '{self.only[1]}'" if self.only else ""
        return f"select {what} from {self.table} where {self.path.condition(quoted)}{only}"
