"""Chooses a few fields that say the most, and the statuses that get a rule."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from paylab.observe import columns
from paylab.observe.fields import Field
from paylab.observe.rules import PRICE, Fit, Fitter

_MOST_FIELDS = 6
# An app that stores nothing new for one of these may not handle it. A rule would call that right.
_TAKES_AWAY = {"refunded": ("part_refunded",), "dispute_lost": ("disputed",), "canceled": ()}


class Chooser:
    def __init__(self, fitter: Fitter, bought: str) -> None:
        self._fitter, self._bought = fitter, bought

    def fields(self, candidates: Iterable[Field]) -> list[Fit]:
        fits = [fit for field in candidates if (fit := self._fit(field)) and fit.separates | fit.placeholders]
        queries = [fit for fit in fits if fit.field.tie]
        labels = self._labels([fit for fit in queries if fit.is_label])
        chosen = labels + list(self._numbers([fit for fit in queries if not fit.is_label], labels))
        # Whether a time is set tells as much as a status does, where an app has nothing else.
        times = [fit for fit in queries if fit.field.kind == "count" and fit.field.column and not fit.conflicts]
        for fit in sorted(times, key=_by_merit):
            needed = ("unpaid", *_TAKES_AWAY)
            if any(
                self._tells(fit, status) and not any(self._tells(each, status) for each in chosen) for status in needed
            ):
                chosen.append(fit)
        return chosen[:_MOST_FIELDS] + [fit for fit in fits if not fit.field.tie]

    def unchanged(self, chosen: list[Fit]) -> list[str]:
        """The statuses that get no rule, since the fields do not tell them from an order that is bought."""
        seen = {status for fit in chosen for status in fit.rules}
        left = [status for status in _TAKES_AWAY if not any(self._tells(fit, status) for fit in chosen)]
        lesser = [each for status in left for each in _TAKES_AWAY[status]]
        left += [status for status in lesser if not any(self._tells(fit, status) for fit in chosen)]
        return [status for status in left if status in seen]

    def _fit(self, field: Field) -> Fit | None:
        fit = self._fitter.fit(field, as_status=columns.names_a_status(field.column))
        # In another unit, a constant is only harder to read.
        return fit if fit and (field.times == field.per or (fit.placeholders and self._fitter.varies(field))) else None

    def _tells(self, fit: Fit, status: str) -> bool:
        return fit.tells_from(status, self._bought)

    def _labels(self, fits: list[Fit]) -> list[Fit]:
        best = _best_of_each(fits, lambda fit: (fit.field.table, fit.field.column))
        telling = [fit for fit in best if columns.names_a_status(fit.field.column) or _has_two_values(fit)]
        if not any(columns.names_a_status(fit.field.column) and self._tells(fit, "unpaid") for fit in telling):
            # Its status goes by another name, so the column that tells the most is taken for it.
            strict = (self._fitter.fit(fit.field, as_status=True) for fit in best if fit in telling)
            for found in sorted((fit for fit in strict if fit and self._tells(fit, "unpaid")), key=_by_merit)[:1]:
                telling = [found, *(fit for fit in telling if fit.field != found.field)]
        chosen: list[Fit] = []
        for fit in sorted((each for each in telling if PRICE not in each.placeholders), key=_by_merit):
            is_first_status = columns.names_a_status(fit.field.column) and self._tells(fit, "unpaid")
            is_first_status &= all(each.field.table != fit.field.table for each in chosen)
            if is_first_status or fit.separates.difference(*(each.separates for each in chosen)):
                chosen.append(fit)
        # A price that stays as it was is wrong beside the status, and may be right in a record of the purchase.
        tables = {fit.field.table for fit in chosen if self._tells(fit, "canceled")}
        plans = [
            fit
            for fit in best
            if fit.rules[self._bought] == [PRICE] and self._bought == "active"
            if fit.field.table in tables or all(reading.way == "disordered" for reading, _ in fit.conflicts)
        ]
        return chosen + sorted(plans, key=lambda fit: (len(fit.conflicts), *_by_merit(fit)))[:1]

    def _numbers(self, fits: list[Fit], labels: list[Fit]) -> Iterator[Fit]:
        by_table: dict[str, list[Fit]] = defaultdict(list)
        for fit in fits:
            # A table with a label has one row for the order, so a filter on that would only repeat the label.
            used = {(fit.field.table, name) for name in (fit.field.column, *(fit.field.only or ())[:1])}
            if all((each.field.table, each.field.column) not in used for each in labels) and not (
                fit.field.kind == "count" and fit.field.column
            ):
                by_table[fit.field.table].append(fit)
        for table in sorted(by_table, key=lambda name: not columns.names_a_grant(name)):
            own = [fit for fit in labels if fit.field.table == table]
            sums = [fit for fit in by_table[table] if fit.field.kind != "count"]
            # A sum over some rows that follows the money is better than one over all that does not.
            sums = _best_of_each(sums, lambda fit: (fit.field.column, _role(fit)))
            sums = [fit for fit in sums if not _is_explained(fit, sums, self._bought)]
            counts = [fit for fit in by_table[table] if fit.field.kind == "count"]
            for fit in [*sorted(sums, key=_by_merit), *sorted(counts, key=_by_merit)]:
                if self._adds_to(fit, own):
                    own.append(fit)
                    yield fit

    def _adds_to(self, fit: Fit, own: list[Fit]) -> bool:
        """To the fields that are chosen from its table."""
        sums = [each for each in own if not each.is_label]
        is_booked = self._tells(fit, "unpaid")
        if fit.field.kind == "count":
            adds = any(
                self._tells(fit, each) and not any(self._tells(one, each) for one in own)
                for each in ("unpaid", *_TAKES_AWAY)
            )
            return adds and not (fit.field.only is None and own and not is_booked)
        if fit.rules[self._bought] == [1] and own and not columns.names_a_grant(fit.field.column):
            return False  # A quantity.
        if any(each.field.column == fit.field.column for each in sums):
            return "{refunded}" in fit.placeholders and not any(
                each.tells_from("paid", "part_refunded") for each in sums
            )
        if is_booked and (
            columns.names_a_grant(fit.field.column) or not any(self._tells(each, "unpaid") for each in sums)
        ):
            return True
        return (
            bool(fit.placeholders)
            and bool(fit.separates.difference(*(each.separates for each in sums)))
            and (is_booked or self._tells(fit, "refunded"))
        )


def _by_merit(fit: Fit) -> tuple[Any, ...]:
    """The least is the best."""
    field = fit.field
    assert field.tie is not None
    is_named = columns.names_a_status(field.column) if fit.is_label else columns.names_a_grant(field.column)
    return (
        -len(fit.separates),
        not fit.placeholders,
        not is_named,
        -len(fit.rules),
        field.only is not None,
        field.times != field.per,
        field.tie.rank,
    )


def _best_of_each(fits: list[Fit], key: Any) -> list[Fit]:
    best: dict[Any, Fit] = {}
    for fit in sorted(fits, key=lambda fit: (len(fit.conflicts), PRICE not in fit.placeholders, *_by_merit(fit))):
        best.setdefault(key(fit), fit)
    return list(best.values())


def _role(fit: Fit) -> str:
    return str([fit.rules.get(status) for status in ("paid", "active", "part_refunded")])


def _is_explained(fit: Fit, others: list[Fit], bought: str) -> bool:
    """Rows of two kinds that each hold the amount, as in double-entry books, are no double booking."""
    is_doubled = any(each.way == "plain" and each.status == bought for each, _ in fit.conflicts)
    return is_doubled and any(
        each.field.only and each.field.column == fit.field.column and each.rules[bought] == fit.rules[bought]
        for each in others
        if not each.conflicts
    )


def _has_two_values(fit: Fit) -> bool:
    return len({each for rule in fit.rules.values() for each in rule} - {None}) > 1
