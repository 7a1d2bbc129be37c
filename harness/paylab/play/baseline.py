"""What a target's baseline showed of it. Faults are aimed by that, and waits are sized by it."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from paylab.config.fault import Fault, OrderFault, RequestPattern
from paylab.errors import NotApplicable
from paylab.play.faults import RequestFilter
from paylab.play.shared_buyer import Rehearsed
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case, Exchange
from paylab.trace.statements import DatabaseFacts
from paylab.trace.vocabulary import Sale

# How long a target that may be waiting for the lab is waited for, in times of its baseline. Nothing is judged on it.
_GRACE_TIMES = 3
_LEAST_GRACE_S, LONGEST_GRACE_S = 0.5, 6
# Ids differ from case to case. An API version does not.
_ID_SEGMENT = re.compile(r"(?<=/)(?!v\d+(?:/|$))(?:[a-z]+_[A-Za-z0-9]{14,}|[^/]*\d[^/]*)(?=/|$)")


@dataclass(frozen=True)
class SeenRequest:
    filter: RequestFilter
    opens: bool
    commits: bool
    answer_bytes: int


@dataclass(frozen=True)
class BaselineFacts:
    # Those of its call, and how long that took.
    requests: tuple[SeenRequest, ...] = ()
    call_s: float = 0
    # Whether an MCP tool's reply came after a question or a task.
    has_dialogue: bool = False
    # Whether the call only authorises, and the handler of an event captures.
    captures_later: bool = False
    # The longest that it took over one delivery, and over one step with its settling.
    delivery_s: float = 0
    step_s: float = 0
    calls_back: int = 0
    # What its order was bought with, and whether that began with a trial.
    sale: Sale | None = None
    has_trial: bool = False
    has_session: bool = False
    checkout_pays: bool = False
    checkout_price: tuple[int, str] | None = None
    # The request of its checkout that pays the payment, or else opens it.
    checkout_commit: RequestFilter | None = None
    database: DatabaseFacts = field(default_factory=DatabaseFacts)
    # From the rehearsal of a scenario whose orders have one buyer.
    rehearsed: Rehearsed = field(default_factory=dict)

    @classmethod
    def of(cls, case: Case) -> "BaselineFacts":
        call = next(iter(case.calls), None)
        called_ms = call.sent.ms if call else -math.inf
        told_ms = next((sent.ms for sent in case.of(oe.DeliverySent) if sent.ms > called_ms), math.inf)
        checkout = [
            request
            for sent, opened in zip(case.of(oe.CheckoutSent)[:1], case.of(oe.OrderOpened), strict=False)
            for request in seen_requests(case, _between(case, sent.ms, opened.ms))
        ]
        commit = [each for each in checkout if each.commits] or [each for each in checkout if each.opens]
        opened_ms = next((opened.ms for opened in case.of(oe.OrderOpened)), -math.inf)
        # Without a call, the first step may have waited for a target that was waiting for its events.
        steps = case.of(ev.StepBegan)[0 if call else 1 :]
        return cls(
            requests=tuple(seen_requests(case, _between(case, called_ms, told_ms))) if call else (),
            captures_later=bool(call) and any(case.first_seen_ms(each) > told_ms for each in case.movements[:1]),
            call_s=(call.ended_ms - called_ms) / 1000 if call else 0,
            has_dialogue=_has_dialogue(case),
            delivery_s=max((ended.elapsed_ms for ended in case.of(oe.DeliveryEnded)), default=0) / 1000,
            step_s=max((later.ms - step.ms for step, later in pairwise(steps)), default=0) / 1000,
            calls_back=len(_between(case, told_ms, math.inf)),
            sale=next((each.sale for each in case.of(oe.OrderOpened) if not each.for_call), None),
            has_session=any(each.session for each in case.of(oe.OrderOpened)),
            has_trial=any(each.status == "trialing" for each in case.final.subscriptions),
            checkout_pays=any(moved.ms <= opened_ms for moved in case.moved_by_target),
            checkout_price=next(((each.amount, each.currency) for each in case.of(oe.OrderOpened)), None),
            checkout_commit=commit[0].filter if commit else None,
            database=DatabaseFacts.of(case),
        )

    @property
    def grace_s(self) -> float:
        return grace_s(self.step_s, _LEAST_GRACE_S)

    def aim(self, fault: Fault) -> tuple[Fault, RequestFilter]:
        """A fault on the provider hop with its sizes worked out, and the requests that it takes.

        Raises NotApplicable if the baseline had no such request.
        """
        seen = next(iter(self.requests), None)
        if fault.kind == "processing" and self.captures_later:
            raise NotApplicable("its call only authorises, and an authorisation is never left processing")
        if fault.request == "any" or fault.type.is_condition:
            taken = RequestFilter()
        elif fault.request == "write":
            # The proxy's word for every method but GET.
            taken = RequestFilter(method="WRITE")
        elif isinstance(fault.request, RequestPattern):
            taken = RequestFilter(**fault.request.model_dump())
            seen = next((each for each in self.requests if each.filter == taken), None)
        elif not isinstance(fault, OrderFault):
            seen = self._request_of_call(fault.request)
            taken = seen.filter
        elif fault.request == "each":
            raise NotApplicable("the target makes no call back to the provider about a payment")
        elif fault.request == "commit":
            taken = self.checkout_commit or RequestFilter(method="POST")
        else:
            taken = RequestFilter(nth=fault.request)
        if fault.keep_bytes < 0:
            keep_bytes = max(1, (seen.answer_bytes if seen else 0) + fault.keep_bytes)
            fault = fault.model_copy(update={"keep_bytes": keep_bytes})
        return fault, taken

    def _request_of_call(self, which: int | str) -> SeenRequest:
        chosen = (
            self.requests[which - 1 : which]
            if isinstance(which, int)
            else [each for each in self.requests if each.commits]
        )
        if which == "commit" and self.captures_later:
            chosen = [each for each in self.requests if each.filter.method == "POST"][-1:]
        if not chosen:
            wanted = f"request {which}" if isinstance(which, int) else "request through the proxy that moves money"
            raise NotApplicable(f"with no fault the target makes no {wanted}")
        return chosen[0]


def grace_s(usual_s: float, least_s: float) -> float:
    return min(max(least_s, _GRACE_TIMES * usual_s), LONGEST_GRACE_S)


def path_glob(path: str) -> str:
    return _ID_SEGMENT.sub("*", path)


def seen_requests(case: Case, exchanges: Iterable[Exchange]) -> list[SeenRequest]:
    opening = {getattr(each, "request", None) for each in case.final.objects}
    committing = {movement.request for movement in case.made_by_target}
    sent: list[str] = []
    found = []
    for seen in exchanges:
        name, method, path = seen.request.request, seen.request.method, path_glob(seen.request.path)
        sent.append(f"{method} {seen.request.path}")
        # Counted as the proxy will: `/payments/*` takes an earlier `/payments/search` too.
        pattern = "[^/]+".join(map(re.escape, f"{method} {path}".split("*")))
        taken = RequestFilter(method=method, path=path, nth=sum(bool(re.fullmatch(pattern, each)) for each in sent))
        found.append(
            SeenRequest(taken, name in opening, name in committing, seen.ended.delivered_bytes if seen.ended else 0)
        )
    return found


def _has_dialogue(case: Case) -> bool:
    methods = [each.message.get("method") for each in case.of(ev.McpMessage)]
    # From revision 2026-07-28 on, the answer to a question is a second `tools/call`.
    return "elicitation/create" in methods or "tasks/get" in methods or methods.count("tools/call") > len(case.calls)


def _between(case: Case, from_ms: float, until_ms: float) -> list[Exchange]:
    return [seen for seen in case.provider_exchanges if from_ms <= seen.request.ms < until_ms]
