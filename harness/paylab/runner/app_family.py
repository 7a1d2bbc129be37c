"""Fits scenarios to an app, with a reason for each one that it cannot take."""

from itertools import pairwise
from typing import Any, cast

from paylab.checks.app_rules import NO_COUNTING_FIELD, counts_something
from paylab.config.app_scenario import AppScenario
from paylab.config.app_target import AppTarget
from paylab.config.scenario import Scenario
from paylab.config.target import BaseTarget
from paylab.errors import NotApplicable
from paylab.play.app_dispatch import Habits
from paylab.play.app_player import AppPlayer
from paylab.play.host import Host
from paylab.play.route import stops_of
from paylab.runner.plan import Family, Plan
from paylab.trace import app_events as app
from paylab.trace import events as ev
from paylab.trace.case import Case

# An app that syncs whole object trees repeats itself well before this.
_MOST_CALLS_FAULTED = 8
_MAKES_PAYMENTS = ("/v1/payment_intents", "/v1/charges", "/charges")


class AppFamily(Family):
    baseline = "baseline-payment"

    def variants(self, target: BaseTarget, scenario: Scenario) -> list[Plan]:
        return [Plan(target, scenario, scenario.name)]

    def learn(self, baseline: Case) -> Habits:
        opened_ms = baseline.of(app.OrderOpened)[0].ms
        asked_ms = baseline.of(app.StepBegan)[0].ms
        checkout = [seen for seen in baseline.provider_exchanges if asked_ms <= seen.request.ms <= opened_ms]
        paying = {moved.request for moved in baseline.of(ev.ProviderMoved) if moved.ms <= opened_ms}
        stops = stops_of(baseline, checkout)
        making = [stop for stop in stops if stop.aim.method == "POST" and stop.aim.path in _MAKES_PAYMENTS]
        commit = next(iter([stop for stop in stops if stop.commits] or making), None)
        return Habits(
            delivery_s=max(ended.elapsed_ms for ended in baseline.of(app.DeliveryEnded)) / 1000,
            step_s=max(later.ms - step.ms for step, later in pairwise(baseline.of(app.StepBegan)[1:])) / 1000,
            calls_back=sum(seen.request.ms > opened_ms for seen in baseline.provider_exchanges),
            checkout_pays=bool(paying),
            checkout_commit=commit.aim if commit else None,
        )

    def expand(self, plan: Plan) -> list[Plan]:
        scenario, fields = cast(AppScenario, plan.scenario), list(cast(AppTarget, plan.target).state)
        by_request = any(fault.request == "each" for fault in scenario.all_faults)
        by_field = any(delivery.fail_writes == "each" for delivery in scenario.deliveries)
        calls = min(plan.learnt.calls_back, _MOST_CALLS_FAULTED) if by_request else 0
        plans = [plan.numbered(number) for number in range(1, max(calls, len(fields) if by_field else 0) + 1)]
        for index, each in enumerate(plans):
            for delivery in cast(AppScenario, each.scenario).deliveries:
                if delivery.fail_writes == "each":
                    delivery.fail_writes = fields[index % len(fields)]
        return plans or [plan]

    def check_applies(self, plan: Plan) -> None:
        target, scenario = cast(AppTarget, plan.target), cast(AppScenario, plan.scenario)
        for standing in scenario.rules_needed():
            if standing not in target.expect.declared:
                raise NotApplicable(f"`expect` has no rule for `{standing}`")
        if scenario.order_count > 1 and target.shared_fields:
            raise NotApplicable(f"the query of `{target.shared_fields[0]}` does not tell one order from another")
        if not target.checkout and any(step.pay and step.faults for step in scenario.steps):
            raise NotApplicable("the app has no `checkout`")
        if any(fault.request == "each" for fault in scenario.all_faults):
            raise NotApplicable("the app makes no call back to the provider about a payment")
        for delivery in scenario.deliveries:
            if delivery.fail_writes and delivery.fail_writes not in target.state:
                raise NotApplicable(f"`state` has no field `{delivery.fail_writes}`")

    def heading(self, plan: Plan) -> dict[str, Any]:
        scenario = cast(AppScenario, plan.scenario)
        kills = sum(bool(step.restart or (step.delivery and step.delivery.kill_on_ack)) for step in scenario.steps)
        promised = {"fault.armed": len(scenario.all_faults), "part.killed": kills}
        return {
            "recovers_within": cast(AppTarget, plan.target).recovers_within,
            "promised": {name: count for name, count in promised.items() if count},
        }

    def play(self, plan: Plan, host: Host) -> None:
        AppPlayer(host, cast(AppTarget, plan.target), cast(AppScenario, plan.scenario), plan.learnt or Habits()).play()

    def warnings(self, target: BaseTarget) -> list[str]:
        own = cast(AppTarget, target)
        ruled = {name for rule in own.expect.declared.values() for name in rule}
        warnings = [f"No rule names `{name}`, so only forgeries are judged by it." for name in own.state.keys() - ruled]
        if not any(map(counts_something, own.expect.paid.values())):
            warnings.append(NO_COUNTING_FIELD)
        if not own.is_told_the_secret:
            warnings.append("Nothing gives it `{webhook_secret}`, so it cannot tell a genuine event from a forged one.")
        return sorted(warnings)

    def assumptions(self, target: BaseTarget) -> list[str]:
        rules = "The config's `expect` is the product's rules, and its `state` queries read all that matters."
        return [rules, *super().assumptions(target)]
