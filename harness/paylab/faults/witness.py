"""What a trace shows of a fault. It counts as fired only when a witness recorded it."""

import math

from paylab.faults.table import FAULTS
from paylab.trace import events as ev
from paylab.trace.case import Case


def witness(case: Case, armed: ev.FaultArmed) -> ev.Event | None:
    """The first event that proves that the fault fired."""
    own: list[ev.ProviderFaulted | ev.ReplyDropped] = [*case.of(ev.ProviderFaulted), *case.of(ev.ReplyDropped)]
    if found := next((event for event in own if event.fault == armed.fault), None):
        return found
    proves = FAULTS[armed.kind].proof
    taken = (seen for seen in case.exchanges.values() if seen.request.fault == armed.fault)
    return next((seen.request for seen in taken if proves and proves(seen, released_ms(case, armed))), None)


def released_ms(case: Case, armed: ev.FaultArmed) -> float:
    return next((event.ms for event in case.of(ev.FaultReleased) if event.fault == armed.fault), math.inf)


def took_nothing(case: Case, fault_id: str) -> bool:
    """Known once it is disarmed."""
    return any(event.fault == fault_id and event.matched == 0 for event in case.of(ev.FaultDisarmed))
