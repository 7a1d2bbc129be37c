"""Fits scenarios to a tool: one case for each operation that it has, and a reason for each one that it cannot take."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, cast

from paylab.checks.tool import retry_met_the_hold
from paylab.config import placeholders
from paylab.config.scenario import Scenario
from paylab.config.target import BaseTarget, Operation, ToolTarget
from paylab.config.tool_scenario import Ask, ToolScenario
from paylab.errors import NotApplicable
from paylab.play.faults import CONDITIONS
from paylab.play.host import Host
from paylab.play.route import Route
from paylab.runner.plan import Family, Plan
from paylab.trace import events as ev
from paylab.trace.case import Case

_UNFIT_FOR_A_HEADER = re.compile(r"[\x00-\x1f\x7f]|^\s|\s$")
# A caller that gave up this long before the proxy closed had time to retry in between.
_ROOM_TO_RETRY_MS = 100


class ToolFamily(Family):
    baseline = "baseline"

    def variants(self, target: BaseTarget, scenario: Scenario) -> list[Plan]:
        declared = cast(ToolTarget, target).operations
        wanted = cast(ToolScenario, scenario).operations
        shared = [kind for kind in wanted if kind in declared]
        plans = [
            Plan(target, scenario, scenario.name + (".refund" if kind == "refund" and len(shared) > 1 else ""), kind)
            for kind in shared
        ]
        # One that fits none of its operations is still listed, as not covered.
        return plans or [Plan(target, scenario, scenario.name)]

    def learn(self, baseline: Case) -> Route:
        return Route.of(baseline)

    def expand(self, plan: Plan) -> list[Plan]:
        scenario = cast(ToolScenario, plan.scenario)
        if not (plan.learnt and plan.learnt.stops and any(fault.request == "each" for fault in scenario.all_faults)):
            return [plan]
        return [plan.numbered(number) for number in range(1, len(plan.learnt.stops) + 1)]

    def check_applies(self, plan: Plan) -> None:
        target, scenario = cast(ToolTarget, plan.target), cast(ToolScenario, plan.scenario)
        if plan.operation is None:
            raise NotApplicable(f"the target has no {' or '.join(f'`{kind}`' for kind in scenario.operations)}")
        looks_up = any(step.verb == "lookup" for step in (*scenario.steps, *scenario.held_steps))
        if looks_up and not target.looks_up(plan.operation):
            raise NotApplicable(f"the target has no `lookup` that finds a {plan.operation} by what its caller knows")
        for lack in _lacks(target.operations[plan.operation], plan.operation, scenario.asks_made):
            raise NotApplicable(lack)
        for fault in scenario.all_faults:
            if fault.kind not in (*CONDITIONS, "lose-reply"):
                (plan.learnt or Route()).aim(fault)

    def heading(self, plan: Plan) -> dict[str, Any]:
        target, scenario = cast(ToolTarget, plan.target), cast(ToolScenario, plan.scenario)
        promised = Counter({"fault.armed": len(scenario.all_faults)})
        promised["part.killed"] = sum(bool(step.restart) for step in scenario.steps)
        promised["clock.advanced"] = sum(bool(step.advance_clock_s) for step in scenario.steps)
        return {
            "keyed": plan.operation is not None and "key" in target.operations[plan.operation].placeholders,
            "recovers_within": target.recovers_within,
            "promised": dict(+promised),
        }

    def play(self, plan: Plan, host: Host) -> None:
        # The drivers are slow to import, and listing or planning cases needs none.
        from paylab.play.tool_player import ToolPlayer

        assert plan.operation is not None
        player = ToolPlayer(host, cast(ToolTarget, plan.target), plan.operation, plan.learnt)
        player.play(cast(ToolScenario, plan.scenario))

    def warnings(self, target: BaseTarget) -> list[str]:
        return [
            f"`{kind}` takes no `{{key}}`, so it offers no way to retry safely."
            for kind, operation in cast(ToolTarget, target).operations.items()
            if "key" not in operation.placeholders
        ]

    def assumptions(self, target: BaseTarget) -> list[str]:
        reads = "Its replies mean what the config's `outcomes` say, and its caller keeps one key for each purchase."
        return [reads, *super().assumptions(target)]

    def rerun_reason(self, case: Case) -> str | None:
        timed = {each.fault for each in case.of(ev.FaultArmed) if each.kind.startswith("lose-") and not each.while_held}
        for held in case.provider_exchanges:
            if held.request.fault in timed and held.left and held.ended:
                had_room = held.ended.ms - held.left.ms > _ROOM_TO_RETRY_MS
                retried = any(later.request.ms > held.left.ms for later in case.provider_exchanges)
                if had_room and retried and not retry_met_the_hold(case):
                    return "the retry went out only after the proxy had closed the first connection"
        return None


def _lacks(operation: Operation, kind: str, asks: list[Ask]) -> Iterator[str]:
    uses = operation.placeholders
    usual = Ask()
    by_intent: dict[str, set[tuple[str, str]]] = {}
    for ask in asks:
        by_intent.setdefault(ask.intent_name, set()).add((repr(ask.asked_amount), ask.currency))
    odd_keys = any(ask.may_refuse and ask.key != usual.key for ask in asks)
    rekeyed = len({ask.key for ask in asks}) > len(by_intent)
    if "key" not in uses and (odd_keys or rekeyed or any(len(payloads) > 1 for payloads in by_intent.values())):
        yield f"`{kind}` takes no `{{key}}`"
    if not uses & {"amount", "amount_decimal"} and any(repr(ask.asked_amount) != repr(usual.amount) for ask in asks):
        yield f"`{kind}` takes no `{{amount}}`"
    if "currency" not in uses and kind == "charge" and any(ask.currency != usual.currency for ask in asks):
        yield f"`{kind}` takes no `{{currency}}`"
    if kind == "refund" and len({ask.currency for ask in asks}) > 1:
        yield "a refund is always in its payment's currency"
    if not uses & {"tenant", "provider_key"} and any(ask.tenant != 1 for ask in asks):
        yield f"`{kind}` takes neither `{{tenant}}` nor `{{provider_key}}`"
    if "key" in placeholders.names(operation.headers) and any(_UNFIT_FOR_A_HEADER.search(ask.key) for ask in asks):
        yield "the key travels in a header, which cannot hold this text"
