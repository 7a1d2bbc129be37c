"""Chooses a few fields that say the most, and the statuses that get a rule."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from paylab.observe import columns
from paylab.observe.fields import Field
from paylab.observe.rules import PRICE, Fit, Fitter

_MOST_FIELDS = 6
# An app that stores nothing new for one of these may not handle it, and a rule would call that right. Beside each are
# the statuses that lead to it.
_TAKES_AWAY = {"refunded": ("part_refunded",), "dispute_lost": ("disputed",), "canceled": ()}


class Chooser:
    def __init__(self, fitter: Fitter, bought: str) -> None:
        self._fitter, self._bought = fitter, bought

    def fields(self, candidates: Iterable[Field]) -> list[Fit]:
        fits = [fit for field in candidates if (fit := self._fit(field))]
        effects = [fit for fit in fits if not fit.field.path]
        queries = [fit for fit in fits if fit.field.path]
        times = [fit for fit in queries if fit.field.kind == "count" and fit.field.column]
        columns_of_labels = _best_of_each([fit for fit in queries if fit.is_label], _place)
        labels = self._statuses(columns_of_labels)
        labels += self._plan(columns_of_labels, labels)
        chosen = [*labels, *self._numbers([fit for fit in queries if not fit.is_label and fit not in times], labels)]
        # Whether a time is set tells as much as a status does, where an app has nothing else.
        for fit in sorted(times, key=_rank):
            chosen += [fit] if self._fills_a_gap(fit, chosen) else []
        return chosen[:_MOST_FIELDS] + effects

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

    def _fills_a_gap(self, fit: Fit, chosen: list[Fit]) -> bool:
        told = {status for status in ("unpaid", *_TAKES_AWAY) if self._tells(fit, status)}
        return any(not any(self._tells(each, status) for each in chosen) for status in told)

    def _is_a_status(self, fit: Fit) -> bool:
        return columns.names_a_status(fit.field.column) and self._tells(fit, "unpaid")

    def _statuses(self, fits: list[Fit]) -> list[Fit]:
        telling = [fit for fit in fits if columns.names_a_status(fit.field.column) or _has_two_values(fit)]
        if not any(map(self._is_a_status, telling)):
            # Its status goes by another name, so the column that tells the most is taken for it.
            strict = [self._fitter.fit(fit.field, as_status=True) for fit in telling]
            for found in sorted((fit for fit in strict if fit and self._tells(fit, "unpaid")), key=_rank)[:1]:
                telling = [found, *(fit for fit in telling if fit.field != found.field)]
        chosen: list[Fit] = []
        for fit in sorted(telling, key=lambda fit: (-len(fit.separates), bool(fit.conflicts), *_rank(fit))):
            # A second status that strays may be a copy of the provider's last word, on which nothing depends.
            if PRICE in fit.placeholders or (chosen and fit.conflicts and "status" in columns.words(fit.field.column)):
                continue
            is_first_of_its_table = self._is_a_status(fit) and all(
                each.field.table != fit.field.table for each in chosen
            )
            if is_first_of_its_table or _tells_more(fit, chosen):
                chosen.append(fit)
        return chosen

    def _plan(self, fits: list[Fit], statuses: list[Fit]) -> list[Fit]:
        """A price that stays as it was is wrong beside the status, and may be right in a record of the purchase."""
        tables = {fit.field.table for fit in statuses if self._tells(fit, "canceled")}
        plans = [
            fit
            for fit in fits
            if self._bought == "active" and PRICE in fit.rules["active"]
            if fit.field.table in tables or all(reading.way == "disordered" for reading, _ in fit.conflicts)
        ]
        return sorted(plans, key=lambda fit: (len(fit.conflicts), *_rank(fit)))[:1]

    def _numbers(self, fits: list[Fit], labels: list[Fit]) -> Iterator[Fit]:
        taken = set(map(_place, labels))
        by_table: dict[str, list[Fit]] = defaultdict(list)
        for fit in fits:
            # A table with a label has one row for the order, so a filter on that would only repeat the label.
            if _place(fit) not in taken and not (fit.field.only and (fit.field.table, fit.field.only[0]) in taken):
                by_table[fit.field.table].append(fit)
        for table in sorted(by_table, key=lambda name: not columns.names_a_grant(name)):
            own = [fit for fit in labels if fit.field.table == table]
            sums = [fit for fit in by_table[table] if fit.field.kind != "count"]
            # A sum over some rows that follows the money is better than one over all that does not.
            sums = _best_of_each(sums, lambda fit: (fit.field.column, _role(fit)))
            for fit in sorted((each for each in sums if not _is_explained(each, sums, self._bought)), key=_rank):
                own += [fit] if self._adds_to(fit, own) else []
            for fit in sorted((each for each in by_table[table] if each.field.kind == "count"), key=_rank):
                own += [fit] if self._fills_a_gap(fit, own if self._tells(fit, "unpaid") else own + labels) else []
            yield from (fit for fit in own if not fit.is_label)

    def _adds_to(self, fit: Fit, own: list[Fit]) -> bool:
        """Whether a sum adds to the fields that are chosen from its table."""
        sums = [each for each in own if not each.is_label]
        is_booked, is_grant = self._tells(fit, "unpaid"), columns.names_a_grant(fit.field.column)
        if fit.rules[self._bought] == [1] and own and not is_grant:
            return False  # A quantity.
        if any(each.field.column == fit.field.column for each in sums):
            return "{refunded}" in fit.placeholders and not any(self._tells(each, "part_refunded") for each in sums)
        if is_booked and (is_grant or not any(self._tells(each, "unpaid") for each in sums)):
            return True
        return bool(fit.placeholders) and _tells_more(fit, sums) and (is_booked or self._tells(fit, "refunded"))


def _place(fit: Fit) -> tuple[str, str]:
    return fit.field.table, fit.field.column


def _tells_more(fit: Fit, chosen: list[Fit]) -> bool:
    return bool(fit.separates.difference(*(each.separates for each in chosen)))


def _rank(fit: Fit) -> tuple[Any, ...]:
    """The least is the best."""
    field = fit.field
    assert field.path is not None
    is_named = columns.names_a_status(field.column) if fit.is_label else columns.names_a_grant(field.column)
    return (
        -len(fit.separates),
        not fit.placeholders,
        not is_named,
        -len(fit.rules),
        field.only is not None,
        field.times != field.per,
        field.path.rank,
    )


def _best_of_each(fits: list[Fit], key: Callable[[Fit], object]) -> list[Fit]:
    best: dict[object, Fit] = {}
    for fit in sorted(fits, key=lambda fit: (_misfits(fit), PRICE not in fit.placeholders, *_rank(fit))):
        best.setdefault(key(fit), fit)
    return list(best.values())


def _misfits(fit: Fit) -> int:
    """A query by the payment's id cannot see what is granted with no payment, and is no better for that."""
    return sum(not (fit.is_label and reading.status == "unpaid") for reading, _ in fit.conflicts)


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
