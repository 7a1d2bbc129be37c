"""Sets a reading of the target's storage beside what was expected of it."""

import json
from typing import Any

from paylab.checks.breach import ALWAYS, Breach, breach
from paylab.checks.findings import ComparedField, Comparison
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case
from paylab.trace.timeline import contents, options, satisfies
from paylab.trace.vocabulary import Invariant


def compare(case: Case, read: oe.StateRead, expected: dict[str, Any]) -> Comparison:
    fields = [
        ComparedField(
            name=name,
            expected=options(expected.get(name, [])),
            stored=stored,
            agrees=name not in read.several and satisfies(read.state, {name: expected.get(name)}),
        )
        for name, stored in contents(read).items()
        if name in expected or name in read.several
    ]
    label = next((step.label for step in case.of(ev.StepBegan) if step.step == read.step), "")
    standing = read.ledger.order_status if read.ledger else None
    return Comparison(step=read.step, label=label, order=read.order, standing=standing, fields=fields, line=read.line)


def state_breach(
    invariant: Invariant, message: str, comparison: Comparison, causes: str | list[str], *proof: ev.Event
) -> Breach:
    expected = ", ".join(f"{field.name} {any_of(field.expected)}" for field in comparison.fields)
    violation = breach(invariant, message, expected, causes, ALWAYS, *proof).violation
    violation.observed = ", ".join(f"{field.name} {shown(field.stored)}" for field in comparison.fields)
    return Breach(violation, ALWAYS, comparison)


def any_of(values: list[object]) -> str:
    return " or ".join(map(shown, values)) or "in one row"


def shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
