"""From what was played to fields with names, and the rules that they are to meet."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from paylab.config.state import Rules
from paylab.config.target import Target
from paylab.observe.candidates import Candidates
from paylab.observe.choice import Chooser
from paylab.observe.columns import is_log, words
from paylab.observe.fields import Field
from paylab.observe.join_paths import JoinPath, find_join_paths
from paylab.observe.readings import Played, Reading
from paylab.observe.rules import PRICE, Fit, Fitter

# These say too little without their table.
_GENERAL = {"amount", "total", "value", "delta", "quantity", "cent", "minor", "change"}


@dataclass
class Drafted:
    # `paid`, or for a subscription `active`.
    bought: str
    fits: dict[str, Fit]
    readings: list[Reading]
    # The statuses that were seen and get no rule, and why.
    without_rule: dict[str, str]
    # By reason, the tables and columns.
    left_out: dict[str, set[str]]

    @property
    def shows_a_purchase(self) -> bool:
        """Whether a query gives something else once an order is bought."""
        return any(fit.field.path and fit.tells_from("unpaid", self.bought) for fit in self.fits.values())

    def looks_bought(self, status: str) -> bool:
        """A trial has no money booked, so only the app's word for it shows whether it is taken for paid."""
        labels = [fit for fit in self.fits.values() if fit.is_label and status == "trialing"]
        return status != self.bought and not any(
            fit.tells_from(status, self.bought) for fit in labels or self.fits.values()
        )

    @property
    def expect(self) -> dict[str, dict[str, list[Any]]]:
        rules = {
            status: {name: fit.rules[status] for name, fit in self.fits.items() if status in fit.rules}
            for status in Rules.model_fields
        }
        return {status: rule for status, rule in rules.items() if rule and status not in self.without_rule}


def draft(
    target: Target, plays: Sequence[Played], is_secret: Callable[[str], bool], failed: Collection[Field] = ()
) -> Drafted:
    """The first play is of one plain purchase. `failed` are fields whose queries did not work."""
    ignores_wins = any(map(_ignores_won_dispute, plays))
    kept = [each for each in plays if not (ignores_wins and any(one.status == "disputed" for one in each.readings))]
    readings = _preferring_changes_by_app(kept)
    bought = "active" if target.sale == "subscription" else "paid"
    changed = {name for played in plays for name in played.changed_tables}
    paths = find_join_paths(readings, changed)
    events = {each for played in plays for each in (*played.sent, *played.event_ids)}
    candidates = Candidates(readings, bought, set(target.plans), events, is_secret)
    fields = [field for path in paths for field in candidates.of(path) if field not in failed]
    fields += [Field("effect", None, name) for name in target.effects]
    last = plays[0].readings[-1:]
    first_payment = [replace(each, tables=tables) for each in last for tables in plays[0].moments]
    chooser = Chooser(Fitter(readings, bought, set(target.plans), first_payment), bought)
    chosen = chooser.fields(fields)
    without_rule = dict.fromkeys(chooser.unchanged(chosen), f"the fields did not always tell it from `{bought}`")
    if ignores_wins:
        without_rule |= dict.fromkeys(("disputed", "dispute_lost"), "the app stored nothing when a dispute was won")
    left_out = candidates.left_out | _tables_left_out(changed, paths)
    return Drafted(bought, _named(chosen), readings, without_rule, left_out)


def _preferring_changes_by_app(plays: Sequence[Played]) -> list[Reading]:
    """An app may store a refund that it makes, and miss one from the dashboard. Its own then shows what is meant."""
    readings = [each for played in plays for each in played.readings]
    missed = ignored_changes(played for played in plays if all(each.way == "plain" for each in played.readings))
    missed &= {each.after for each in readings if each.by_app} - ignored_changes(plays)
    return [
        replace(each, way="plain" if each.by_app else "other")
        if each.after in missed and each.way != "disordered"
        else each
        for each in readings
    ]


def _ignores_won_dispute(played: Played) -> bool:
    """An app may leave it to a person to give a disputed order back."""
    by_change = {each.after: _rows(each) for each in played.readings}
    return "win_dispute" in by_change and by_change["pay"] != by_change["dispute"] == by_change["win_dispute"]


def ignored_changes(plays: Iterable[Played]) -> set[str]:
    """The changes to a paid order after which the app never stored anything."""
    steps = [pair for played in plays for pair in pairwise(played.readings) if pair[0].status != "unpaid"]
    stored = {later.after for earlier, later in steps if _rows(earlier) != _rows(later)}
    return {later.after for _, later in steps} - stored


def _rows(reading: Reading) -> list[Any]:
    return [table.rows for name, table in reading.tables.items() if not is_log(name)]


def _tables_left_out(changed: set[str], paths: list[JoinPath]) -> dict[str, set[str]]:
    logs = set(filter(is_log, changed))
    return {"log": logs, "unrelated": changed - logs - {path.table for path in paths}}


def _named(fits: list[Fit]) -> dict[str, Fit]:
    named = {fit.field.column: fit for fit in fits if not fit.field.path}
    for fit in (each for each in fits if each.field.path):
        field = fit.field
        table, column = _snake(field.table.rpartition(".")[2]), _snake(field.column)
        if PRICE in fit.placeholders:
            column = "plan"
        elif field.kind == "count":
            column = f"has_{column}" if column else f"{table}_rows"
        elif _GENERAL.issuperset(words(field.column)):
            column = f"{table}_{column}"
        column += f"_{_snake(field.only[1])}" if field.only else ""
        names = (column, f"{table}_{column}", f"field_{len(named) + 1}")
        named[next(name for name in names if name and name not in named)] = fit
    return dict(sorted(named.items(), key=lambda item: fits.index(item[1])))


def _snake(name: str) -> str:
    return re.sub(r"\W+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()
