"""A trial that shows whether a target remembers the key of its baseline, on a fresh stage.

Playing the baseline again finds a target that answers from memory. One that asks the provider again passes that, and
still holds the old amount or result against later cases. So it is asked alike under that key and under a new one.
"""

import secrets
from dataclasses import replace

from paylab.config.ask import DEFAULT_AMOUNT, DEFAULT_KEY
from paylab.config.state import AMOUNT_PLACEHOLDERS
from paylab.config.steps import Call, Step
from paylab.runner.plan import Plan
from paylab.trace.case import Case
from paylab.trace.gaps import lab_gaps


def leak_trial(baseline: Plan) -> Plan | None:
    """A refund needs none: its payment is another on every stage, so the repeated baseline already differs."""
    target = baseline.target
    if target.agent or baseline.operation != "charge" or not target.is_keyed("charge"):
        return None
    # A file that leaks outlives the run too, so the new key is new each time.
    keys = (DEFAULT_KEY, f"caller-{secrets.randbelow(10**8) + 10}")
    steps = [Step(lookup=Call(key=key)) for key in keys if target.looks_up("charge")]
    if target.operations["charge"].placeholders & AMOUNT_PLACEHOLDERS:
        steps += [Step(call=Call(key=key, amount=2 * DEFAULT_AMOUNT, may_refuse=True)) for key in keys]
    scenario = baseline.scenario.model_copy(update={"steps": steps})
    trial = replace(baseline, scenario=scenario, is_baseline=False, trial=True, is_fresh=True)
    return replace(trial, label=f"{baseline.label}.old-key") if steps else None


def sign_of_leak(trial: Case) -> str | None:
    if not trial.is_whole or lab_gaps(trial):
        return None
    if [lookup.outcome == "found" for lookup in trial.lookups] == [True, False]:
        return "the lookup found the baseline's key before any call, and did not find a new one"
    if trial.calls:
        old, new = trial.calls
        paid = [trial.origin(each).ms > new.sent.ms for each in trial.movements if old.asked_for(each)]
        if paid == [True] and old.outcome != "pending":
            return f"a call under the baseline's key said {old.outcome} and was not paid, while one under a new key was"
    return None
