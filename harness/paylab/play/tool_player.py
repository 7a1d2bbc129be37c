"""Takes a tool through a scenario's steps."""

import itertools
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from typing import Any, Literal

from paylab.checks.proof import lab_gaps
from paylab.config.placeholders import as_text
from paylab.config.scenario import Fault
from paylab.config.target import Request, ToolTarget
from paylab.config.tool_scenario import Ask, Call, CallFault, HeldStep, ToolScenario, ToolStep
from paylab.errors import NotApplicable, TargetError
from paylab.money import decimal_text, is_number
from paylab.play.caller import Caller, OpenCall, caller_hop
from paylab.play.faults import CONDITIONS, Armed, Faults, RequestFilter
from paylab.play.host import Host
from paylab.play.lab import PAYMENT_METHOD
from paylab.play.route import Route
from paylab.play.waiting import polls
from paylab.trace import events as ev
from paylab.trace.attribution import readings
from paylab.trace.case import Case
from paylab.trace.intent_status import standing
from paylab.trace.replies import Rule
from paylab.trace.vocabulary import MoneyKind

# Ten times the usual refund. A full refund would hide a repeat behind the provider's cap.
SEEDED_PAYMENT = 10_000
# A caller that is told "unknown" asks again a few times. After that the doubt is lasting.
_RETRY_PAUSES_S = (0.05, 0.2, 0.5)
_HOLD_POLL_S = 0.02
_CALL_POLL_S = 0.25
# How long an overlapping call or a cancellation gets to act on a hold, in calls without faults.
_GRACE_CALLS = 3
_LEAST_OVERLAP_GRACE_S = 0.3
_LEAST_CANCEL_GRACE_S = 0.1
# Once the overlapping call is at the provider, it gets the time of an SDK's back-off for its next request.
_BACK_OFF_S = 2.5
_LONGEST_GRACE_S = 6
# A background worker that has made this many more requests than usual is waiting for the faults to stop.
_LOOPING_REQUESTS = 3


class ToolPlayer:
    def __init__(self, host: Host, target: ToolTarget, operation: MoneyKind, route: Route | None) -> None:
        """Without a route this is the baseline."""
        self._host, self._lab, self._recorder = host, host.lab, host.lab.recorder
        self._target, self._operation = target, operation
        self._is_baseline, self._route = route is None, route or Route()
        self._caller = Caller(host, target)
        self._faults = Faults(host.lab)
        self._payments: dict[int, dict[str, Any]] = {}
        self._calls: list[OpenCall] = []
        self._resolved = 0

    def play(self, scenario: ToolScenario) -> None:
        self._host.open()
        try:
            for instance in sorted({1, *(ask.instance for ask in scenario.asks_made)}):
                self._caller.connect(instance)
            if self._operation == "refund":
                self._seed_payments(scenario)
            for fault in scenario.faults:
                self._arm(fault, 1)
            for step in scenario.steps:
                self._take(step)
            self._finish()
        except TargetError:
            for call in self._calls:
                call.give_up("deadline")
            self._host.break_off(self._faults)
            raise
        finally:
            self._caller.close()

    def _take(self, step: ToolStep) -> None:
        if step.call:
            self._call(step.call, self._operation)
        elif step.retry:
            self._retry(step.retry.model_copy(update={"must_complete": True}))
        elif step.lookup:
            self._call(step.lookup, "lookup")
        else:
            self._change_the_world(step)
            self._let_work_settle()
            self._lab.dump("step")

    def _change_the_world(self, step: ToolStep) -> None:
        if step.release:
            self._faults.release_all()
            self._lab.drain()
        elif step.resolve:
            self._resolve(step.resolve)
        elif step.advance_clock_s:
            self._lab.advance_clock(step.advance_clock_s)
        elif step.restart == "target":
            self._caller.connect()
            self._host.kill()
            self._caller.connect()
        else:
            self._faults.drain_unheld()
            self._lab.kill("provider")
            self._lab.restart_provider()

    def _retry(self, call: Call) -> None:
        self._call(call, self._operation)
        for pause_s in self._retry_pauses():
            if not self._is_worth_retrying(call):
                return
            time.sleep(pause_s)
            self._lab.sync()
            if self._is_worth_retrying(call):
                self._call(call.model_copy(update={"faults": []}), self._operation)

    def _retry_pauses(self) -> Iterator[float]:
        if self._target.recovers_within is None:
            yield from _RETRY_PAUSES_S
            return
        deadline = time.monotonic() + self._target.recovers_within
        pause_s = max(_RETRY_PAUSES_S[-1], self._target.recovers_within / 20)
        for pause in itertools.chain(_RETRY_PAUSES_S, itertools.repeat(pause_s)):
            if self._calls[-1].began > deadline:
                return
            yield min(pause, max(deadline - time.monotonic(), 0) + 0.01)

    def _is_worth_retrying(self, ask: Ask) -> bool:
        case = Case(self._recorder.events)
        last = case.intents[ask.intent_name][-1]
        # After a timeout of the lab's own making, one more call could only double a payment that is on its way.
        if last.outcome in ("succeeded", "unmatched") or lab_gaps(case):
            return False
        state = standing(next(readings(case)), ask.intent_name).state
        return state in ("in-doubt", "faulted") or (state == "stuck" and last.outcome == "failed")

    def _call(self, call: Call, operation: Literal[MoneyKind, "lookup"]) -> None:
        self._caller.connect(call.instance)
        armed = [self._arm(fault, call.instance) for fault in call.faults]
        lost_to = next((each.id for each in armed if each.fault.kind == "lose-reply" and not each.lane), None)
        first = self._send(call, operation, lost_to)
        self._attend(first, [each for each in armed if _waits(each.fault) and not each.disarmed])
        if first.ended.result().how == "no-reply" and self._is_baseline:
            for _ in polls(1):
                self._host.check_alive(call.instance, "during the call")
            raise TargetError("with no fault, the target closed the connection without a reply")
        self._let_work_settle(first)
        for each in armed:
            self._faults.disarm(each)
        if armed:
            self._let_work_settle()
        self._lab.dump("step")

    def _arm(self, fault: Fault, instance: int) -> Armed:
        verbs = [step.verb for step in fault.while_held] if isinstance(fault, CallFault) and _waits(fault) else None
        if fault.kind == "lose-reply":
            if self._target.stdio:
                return self._faults.arm_without_proxy(fault)
            method = "POST" if self._target.kind == "mcp" else None
            return self._faults.arm(fault, RequestFilter(hop=caller_hop(instance), method=method), verbs)
        if fault.kind in CONDITIONS:
            return self._faults.arm(fault, RequestFilter())
        return self._faults.arm(*self._route.aim(fault), verbs)

    def _send(self, ask: Ask, operation: Literal[MoneyKind, "lookup"], lost_to: str | None = None) -> OpenCall:
        moving = self._target.operations[self._operation]
        request: Request = moving
        rules: Sequence[Rule] = [*moving.outcomes, *self._target.outcomes]
        if operation == "lookup" and self._target.lookup:
            request, rules = self._target.lookup, self._target.lookup.outcomes
        uses = moving.placeholders
        sent = ev.CallSent(
            call=len(self._calls) + 1,
            operation=operation,
            intent=ask.intent_name,
            key=ask.key if "key" in uses else None,
            amount=ask.asked_amount if uses & {"amount", "amount_decimal"} else None,
            currency=ask.currency if "currency" in uses or self._operation == "refund" else None,
            instance=ask.instance,
            must_complete=ask.must_complete,
            may_refuse=ask.may_refuse,
        )
        self._calls.append(self._caller.send(sent, request, self._values(ask), rules, lost_to))
        return self._calls[-1]

    def _values(self, ask: Ask) -> dict[str, Any]:
        amount, payment = ask.asked_amount, self._payments.get(ask.tenant, {})
        ids = ("charge", "charge") if self._target.provider == "native" else ("id", "charge_id")
        return {
            "key": ask.key,
            "amount": amount,
            "amount_decimal": decimal_text(amount, ask.currency) if is_number(amount) else as_text(amount),
            "currency": ask.currency,
            "payment_method": PAYMENT_METHOD,
            "tenant": f"tenant-{ask.tenant}",
            "provider_key": self._lab.keys[ask.tenant],
            "provider_url": self._lab.stage.values["provider_url"],
            "payment_id": payment.get(ids[0], ""),
            "charge_id": payment.get(ids[1], ""),
        }

    def _seed_payments(self, scenario: ToolScenario) -> None:
        own_accounts = "provider_key" in self._target.operations["refund"].placeholders
        for ask in scenario.asks_made:
            if ask.tenant not in self._payments:
                amount = max(SEEDED_PAYMENT, *(10 * each.amount for each in scenario.asks_made))
                account = f"tenant-{ask.tenant if own_accounts else 1}"
                seed = {"amount": amount, "currency": ask.currency, "account": account, "outcome": "succeeded"}
                self._payments[ask.tenant] = self._lab.ask_provider("POST", "/payments", seed)

    def _attend(self, first: OpenCall, holds: list[Armed]) -> None:
        """Wait for the call and for those that overlap it, taking each hold's steps as it is reached."""
        while True:
            if reached := next((each for each in holds if self._faults.is_holding(each)), None):
                holds.remove(reached)
                for step in reached.fault.while_held if isinstance(reached.fault, CallFault) else []:
                    self._take_held(step, first, reached, holds)
                self._faults.release(reached)
            calls = self._calls[first.sent.call - 1 :]
            still_open = [call for call in calls if not call.ended.done()]
            if not still_open and not (holds and self._has_work_left(first)):
                break
            self._check_deadlines(still_open)
            if holds or self._lab.expects_crash:
                self._lab.sync(_HOLD_POLL_S)
            elif not wait([call.ended for call in still_open], _CALL_POLL_S).done:
                self._lab.sync()
        for call in calls:
            call.ended.result()
        if first.ended.result().how == "cancelled":
            self._faults.drain_unheld()

    def _has_work_left(self, call: OpenCall) -> bool:
        overdue = time.monotonic() > call.began + self._target.timeout
        return not overdue and not self._host.is_settled()

    def _check_deadlines(self, calls: list[OpenCall]) -> None:
        self._host.check_output()
        if any(time.monotonic() > call.began + self._target.timeout for call in calls):
            raise TargetError(f"the target gave no reply within {self._target.timeout:g} s (`timeout`)")

    def _take_held(self, step: HeldStep, first: OpenCall, hold: Armed, later_holds: list[Armed]) -> None:
        if step.kill:
            self._host.kill(first.sent.instance)
            self._await_hang_up(hold, _LEAST_CANCEL_GRACE_S)
        elif step.cancel:
            if first.ended.done() and self._target.settled:
                raise NotApplicable("the target replies before it reaches the provider, so no call is left to cancel")
            first.give_up("cancelled")
            self._await_hang_up(hold, self._grace_s(_LEAST_CANCEL_GRACE_S))
        elif ask := step.call or step.lookup:
            self._caller.connect(ask.instance)
            self._await_overlap(self._send(ask, self._operation if step.call else "lookup"), later_holds)

    def _await_hang_up(self, hold: Armed, grace_s: float) -> None:
        deadline = time.monotonic() + grace_s
        while time.monotonic() < deadline:
            if any(left.request in self._faults.taken(hold) for left in self._recorder.of(ev.TapLeft)):
                return
            self._lab.sync(_HOLD_POLL_S)

    def _await_overlap(self, second: OpenCall, later_holds: list[Armed]) -> None:
        """A server that runs one call at a time shows no sign of the second, and is not waited for."""
        deadline = second.began + self._grace_s(_LEAST_OVERLAP_GRACE_S)
        requests = len(self._provider_requests(second))
        while time.monotonic() < min(deadline, second.began + _LONGEST_GRACE_S):
            if wait([second.ended], _HOLD_POLL_S).done or any(map(self._faults.is_holding, later_holds)):
                return
            self._lab.sync()
            if requests < (requests := len(self._provider_requests(second))):
                deadline = time.monotonic() + _BACK_OFF_S

    def _grace_s(self, least_s: float) -> float:
        return min(max(least_s, _GRACE_CALLS * self._route.call_s), _LONGEST_GRACE_S)

    def _provider_requests(self, since: OpenCall) -> list[ev.TapRequest]:
        return [
            seen for seen in self._recorder.of(ev.TapRequest) if seen.hop == "provider" and seen.ms >= since.sent.ms
        ]

    def _let_work_settle(self, faulted: OpenCall | None = None) -> None:
        """Wait for a target that works in the background, unless it is the one that waits for the scenario."""
        if not self._target.settled:
            return
        self._caller.connect()
        for _ in polls(self._target.timeout):
            if self._host.is_settled():
                self._recorder.record(ev.TargetSettled())
                return
            self._host.check_output()
            self._lab.sync()
            if self._is_waiting_for_the_lab(faulted):
                return
        raise TargetError(f"`settled` was still not true after {self._target.timeout:g} s")

    def _is_waiting_for_the_lab(self, faulted: OpenCall | None) -> bool:
        if len(self._left_processing()) > self._resolved:
            return True
        if faulted and any(not each.disarmed for each in self._faults.armed):
            return len(self._provider_requests(faulted)) > len(self._route.stops) + _LOOPING_REQUESTS
        return False

    def _left_processing(self) -> list[ev.ProviderFaulted]:
        faults = {each.id for each in self._faults.armed if each.fault.kind == "processing"}
        return [event for event in self._recorder.of(ev.ProviderFaulted) if event.fault in faults]

    def _resolve(self, outcome: str) -> None:
        self._resolved = len(self._left_processing())
        self._lab.resolve(outcome)

    def _finish(self) -> None:
        self._faults.end_all()
        self._lab.drain()
        self._resolve("succeeded")
        self._let_work_settle()
        # A cancelled call may still be making requests.
        for _ in polls(self._target.timeout):
            final = self._lab.dump("final")
            if len(final.movements) == len(self._recorder.of(ev.ProviderMoved)):
                return
            self._lab.drain()


def _waits(fault: Fault) -> bool:
    """Whether it keeps its request until the player lets go."""
    return fault.kind == "lose-reply" or bool(isinstance(fault, CallFault) and fault.while_held)
