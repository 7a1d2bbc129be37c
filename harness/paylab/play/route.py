"""The requests that a target makes for one call, learnt by watching it. Faults are aimed by them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from paylab.config.scenario import Fault, RequestPattern
from paylab.errors import NotApplicable
from paylab.play.faults import RequestFilter
from paylab.trace.case import Case, Exchange

# Ids differ from case to case. An API version does not.
_ID_SEGMENT = re.compile(r"(?<=/)(?!v\d+(?:/|$))(?:[a-z]+_[A-Za-z0-9]{14,}|[^/]*\d[^/]*)(?=/|$)")


@dataclass(frozen=True)
class Stop:
    aim: RequestFilter
    commits: bool
    answer_bytes: int


@dataclass(frozen=True)
class Route:
    stops: tuple[Stop, ...] = ()
    call_s: float = 0

    @classmethod
    def of(cls, baseline: Case) -> "Route":
        call = baseline.calls[0]
        during = [seen for seen in baseline.provider_exchanges if seen.request.ms >= call.sent.ms]
        return cls(tuple(stops_of(baseline, during)), (call.ended_ms - call.sent.ms) / 1000)

    def aim(self, fault: Fault) -> tuple[Fault, RequestFilter]:
        """The fault with its sizes worked out, and its aim. Raises NotApplicable if the route has no such request."""
        if isinstance(fault.request, RequestPattern):
            aim = RequestFilter(method=fault.request.method, path=fault.request.path, nth=fault.request.nth)
            stop = next((stop for stop in self.stops if stop.aim == aim), None)
        elif fault.request == "any":
            aim, stop = RequestFilter(), next(iter(self.stops), None)
        else:
            stop = self._stop(fault.request)
            aim = stop.aim
        if fault.keep_bytes < 0:
            keep_bytes = max(1, (stop.answer_bytes if stop else 0) + fault.keep_bytes)
            fault = fault.model_copy(update={"keep_bytes": keep_bytes})
        return fault, aim

    def _stop(self, which: int | str) -> Stop:
        chosen = self.stops[which - 1 : which] if isinstance(which, int) else [s for s in self.stops if s.commits]
        if not chosen:
            wanted = f"request {which}" if isinstance(which, int) else "request through the proxy that moves money"
            raise NotApplicable(f"with no fault the target makes no {wanted}")
        return chosen[0]


def path_glob(path: str) -> str:
    return _ID_SEGMENT.sub("*", path)


def stops_of(case: Case, exchanges: Iterable[Exchange]) -> list[Stop]:
    committing = {movement.request for movement in case.movements}
    sent: list[str] = []
    stops = []
    for seen in exchanges:
        method, path = seen.request.method, path_glob(seen.request.path)
        sent.append(f"{method} {seen.request.path}")
        # Counted as the proxy will: `/payments/*` takes an earlier `/payments/search` too.
        pattern = "[^/]+".join(map(re.escape, f"{method} {path}".split("*")))
        nth = sum(re.fullmatch(pattern, each) is not None for each in sent)
        aim = RequestFilter(method=method, path=path, nth=nth)
        stops.append(Stop(aim, seen.request.request in committing, seen.ended.delivered_bytes if seen.ended else 0))
    return stops
