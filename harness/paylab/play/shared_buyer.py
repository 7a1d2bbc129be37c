"""What two orders of one buyer should leave.

The rules speak of one order. A field such as a balance may rightly count both, and the config does not say which do.
So the rehearsal, in which the orders' events come one after the other, shows it, and the forced cases must agree.
"""

from typing import Any, NamedTuple

from paylab.trace.case import Case
from paylab.trace.order_events import StateRead
from paylab.trace.timeline import Timeline, as_number, options, satisfies


class Rehearsed(NamedTuple):
    """One field, at the end of the rehearsal."""

    follows_its_rule: bool
    # Which order's work comes first may differ, so each may end as either did.
    other_numbers: tuple[Any, ...]


def rehearsed_fields(case: Case) -> dict[str, Rehearsed]:
    ends = [reads[-1] for reads in case.view(Timeline).reads.values()]
    found = {}
    for name in (name for name in ends[0].state if all(name in read.state for read in ends)) if ends else []:
        others = [read.state[name] for read in ends if name not in (read.expected or {})]
        if all(as_number(each) is not None for each in others):
            found[name] = Rehearsed(len(others) < len(ends), tuple(dict.fromkeys(others)))
    return found


def allow_for_shared_buyer(read: StateRead, rehearsed: dict[str, Rehearsed], *, is_over: bool) -> None:
    """Only the end is compared. In a rehearsal, `expected` keeps the rules that hold."""
    if (rules := read.expected) is None:
        return
    if not (rehearsed and is_over):
        read.expected = {name: rule for name, rule in rules.items() if satisfies(read.state, {name: rule})}
    else:
        read.expected = {
            name: [*(options(rules[name]) if field.follows_its_rule else []), *field.other_numbers]
            for name, field in rehearsed.items()
            if name in rules
        }
    read.several = {name: rows for name, rows in read.several.items() if name in read.expected}
