"""What two orders of one buyer should leave.

The rules speak of one order. A field such as a balance may rightly count both, and the config does not say which do.
So the rehearsal, in which the orders' events come one after the other, shows it, and the forced cases must agree.
"""

from collections.abc import Sequence
from typing import Any

from paylab.trace.case import Case
from paylab.trace.order_events import StateRead
from paylab.trace.timeline import Timeline, as_number, same, satisfies

# By field, the two numbers that the orders must end with, or None if it follows its rule. No other field is compared.
Rehearsed = dict[str, tuple[Any, Any] | None]


def rehearsed_fields(case: Case) -> Rehearsed:
    reads = list(case.view(Timeline).reads.values())
    found: Rehearsed = {}
    for name in reads[0][-1].state if reads[1:] else []:
        follows_its_rule = [name in (own[-1].expected or {}) for own in reads]
        ends = reads[0][-1].state[name], reads[1][-1].state.get(name)
        # Such as a bonus that only one order of a buyer gets.
        is_for_one = any(follows_its_rule) and all(each is None or as_number(each) is not None for each in ends)
        if all(follows_its_rule):
            found[name] = None
        elif is_for_one or _adds_up(name, reads[0], reads[1]):
            found[name] = ends
    return found


def _adds_up(name: str, first: list[StateRead], second: list[StateRead]) -> bool:
    """Whether it is one value for both orders, which met its rule after one payment and grew as much with the other."""
    by_step = {read.step: read.state.get(name) for read in first}
    if any(read.state.get(name) != by_step.get(read.step, read.state.get(name)) for read in second):
        return False
    halfway = next((read for read in first if read.ledger and read.ledger.paid and name in (read.expected or {})), None)
    start, middle, end = (
        as_number(read.state.get(name) or 0) if read else None for read in (first[0], halfway, first[-1])
    )
    return start is not None and middle is not None and end is not None and end - middle == middle - start != 0


def allow_for_shared_buyer(reads: Sequence[StateRead], rehearsed: Rehearsed, *, is_over: bool) -> None:
    """Only the end is compared. In a rehearsal, `expected` keeps the rules that hold."""
    for place, read in enumerate(reads[:2]):
        if (rules := read.expected) is None:
            continue
        if not (rehearsed and is_over):
            read.expected = {name: rule for name, rule in rules.items() if satisfies(read.state, {name: rule})}
        else:
            read.expected = {name: rule for name, rule in rules.items() if name in rehearsed}
            for name, ends in ((name, ends) for name, ends in rehearsed.items() if ends and name in rules):
                # Either order's work may come first.
                is_swapped = same(ends[1], reads[0].state.get(name))
                read.expected[name] = ends[place != is_swapped]
                read.rehearsed.append(name)
        read.several = {name: rows for name, rows in read.several.items() if name in read.expected}
