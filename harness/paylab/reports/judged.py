"""A saved trace, judged: all that the reports and `verify` start from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from paylab.checks.rules import CURRENT_VERSION, Rules
from paylab.checks.summary import Summary, summarise
from paylab.errors import InputError
from paylab.faults.table import FAULTS
from paylab.trace import events as ev
from paylab.trace.reader import by_case


@dataclass
class Judged:
    summary: Summary = field(default_factory=Summary)
    # By the name of the part.
    images: dict[str, list[str]] = field(default_factory=dict)
    fault_kinds: set[str] = field(default_factory=set)

    @property
    def versions(self) -> dict[str, str]:
        return self.summary.runs[0].versions if self.summary.runs else {}

    @property
    def commits(self) -> dict[str, str]:
        return {name: target.commit for name, target in self.summary.targets.items() if target.commit}


def judge_trace(events: Iterable[ev.Event], rules: Rules | None = None) -> Judged:
    """By default under the rules that the run recorded."""
    judged = Judged()
    judged.summary = summarise(by_case(_noting(events, judged)), rules)
    return judged


def _noting(events: Iterable[ev.Event], judged: Judged) -> Iterator[ev.Event]:
    for event in events:
        match event:
            case ev.PartStarted(image=str(image)) if image not in judged.images.get(event.name, ()):
                judged.images.setdefault(event.name, []).append(image)
            case ev.FaultArmed() if event.kind not in FAULTS:
                raise InputError(f"trace.jsonl line {event.line} arms the unknown fault `{event.kind[:60]}`.")
            case ev.FaultArmed():
                judged.fault_kinds.add(event.kind)
            case ev.RunStarted() if not 1 <= event.rules <= CURRENT_VERSION:
                message = (
                    f"The trace has version {event.rules} of the rules, and this paylab has 1 to {CURRENT_VERSION}."
                )
                raise InputError(message, next_step="Use the paylab that made it, or a later one.")
        yield event
