"""Checks how a scenario places its faults on the database hop."""

from collections.abc import Sequence
from itertools import takewhile

from paylab.config.model import Mismatch
from paylab.config.steps import Step

# Each of these waits for the target, or stops it, and so cannot be done while one of its statements is held.
_NO_RIVALS = ("retry", "forge", "restart", "linger", "resolve", "drop")
_NOT_OF_A_RIVAL = ("faults", "together", "with_events", "double_click", "kill", "kill_on_ack", "fail_writes")


def rivals_of(steps: Sequence[Step], index: int) -> list[Step]:
    """Those that are taken while the step at `index` has a statement held."""
    return list(takewhile(lambda step: not step.release, steps[index + 1 :]))


def check_statement_faults(steps: Sequence[Step]) -> None:
    unaimed = [fault for step in steps for fault in step.faults if fault.is_unaimed]
    if unaimed[1:]:
        raise ValueError("only one fault can have `statement: each`. Name the statement of every other one")
    opened: set[int] = set()
    for index, step in enumerate(steps):
        on_database = [fault for fault in step.faults if fault.on_hop == "database"]
        if on_database and _sends_at_once(step):
            raise Mismatch("a statement cannot be picked among requests that come at the same instant", "steps", index)
        if any(fault.has_rivals for fault in on_database):
            _check_rivals(steps, index)
        if step.open and step.open.buyer_of and not (unaimed and opened == {step.open.buyer_of} != {step.open.order}):
            message = "`buyer_of` needs one earlier order, and a fault with `statement: each`, whose rehearsal shows"
            raise Mismatch(f"{message} what two orders of one buyer should leave", "steps", index)
        opened |= {step.about.order} if step.about else set()


def _check_rivals(steps: Sequence[Step], index: int) -> None:
    rivals = rivals_of(steps, index)
    if not rivals or index + len(rivals) + 1 == len(steps):
        message = "a held statement needs the steps of its rivals after this one, and then `release`"
        raise Mismatch(message, "steps", index)
    if sum(fault.has_rivals for fault in steps[index].faults) > 1:
        raise Mismatch("a step can hold only one statement for its rivals", "steps", index)
    for number, rival in enumerate(rivals, index + 1):
        unfit = [name for name in _NOT_OF_A_RIVAL if getattr(rival.settings, name, None)]
        unfit += [rival.verb] if rival.verb in _NO_RIVALS else ["copies"] if _sends_at_once(rival) else []
        if unfit:
            raise Mismatch(f"`{unfit[0]}` cannot come between a held statement and its `release`", "steps", number)


def _sends_at_once(step: Step) -> bool:
    has_copies = not step.delivery and getattr(step.settings, "copies", 1) > 1
    return has_copies or any(
        getattr(step.settings, name, False) for name in ("together", "with_events", "double_click")
    )
