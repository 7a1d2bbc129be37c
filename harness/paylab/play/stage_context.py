"""A case on a stage: the parts that its steps act on, and the waits that all of them share."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, NamedTuple

from paylab.clients.storage import Unreadable
from paylab.config.fault import Fault, StatementPattern
from paylab.config.scenario import Scenario
from paylab.config.target import Target
from paylab.errors import NotApplicable, TargetError
from paylab.play.baseline import LONGEST_GRACE_S, BaselineFacts
from paylab.play.caller import Caller, caller_hop
from paylab.play.change_clock import ChangeClock
from paylab.play.context import Context
from paylab.play.deliveries import DeliveryQueue
from paylab.play.effects import Effects
from paylab.play.event_feed import EventFeed
from paylab.play.faults import Armed, Faults, RequestFilter, StatementFilter
from paylab.play.host import Host
from paylab.play.order import Order
from paylab.play.orders import Orders
from paylab.play.race import Race
from paylab.play.settling import Settling
from paylab.play.state import read_state
from paylab.play.waiting import polls
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.case import Case
from paylab.trace.database_events import DatabaseUnfollowed, DatabaseWatched, Statement
from paylab.trace.timeline import Timeline
from paylab.trace.vocabulary import WEBHOOK_HOP, MoneyKind

POLL_S = 0.02
_WATCH_S = 0.25
_MOST_AT_ONCE = 32
# A background worker that has made this many more requests than usual is waiting for the faults to stop.
_LOOPING_REQUESTS = 3
# A target may answer an event with a call that causes another, as a capture does. It must not do so for ever.
_MOST_ROUNDS = 5
# Long enough to see a poller twice. One that works off a queue matters more, and is often slower.
_AT_REST_S, _AT_REST_WITH_QUEUE_S = 0.3, 1.2


class Hold(NamedTuple):
    armed: Armed
    # Takes the steps of `while_held`, and returns what they have left running.
    take_steps: Callable[[], list[Future[Any]]]


class StageContext(Context):
    def __init__(
        self,
        host: Host,
        scenario: Scenario,
        operation: MoneyKind | None,
        baseline: BaselineFacts | None,
        *,
        is_sample: bool = False,
    ) -> None:
        """Without `baseline`, this is the baseline. A sample is played with an agent's real model."""
        super().__init__(host.lab.recorder)
        self.host, self.lab = host, host.lab
        self.target: Target = host.target
        self.scenario, self.operation, self.is_sample = scenario, operation, is_sample
        self.is_baseline, self.baseline = baseline is None, baseline or BaselineFacts()
        self.pool = ThreadPoolExecutor(_MOST_AT_ONCE, "request")
        self.faults = Faults(host.lab)
        self.caller = self.new_caller()
        clock = ChangeClock(host.lab, self.target, scenario, refunds=operation == "refund")
        self.orders = Orders(host.lab, self.target)
        self.feed = EventFeed(
            host.lab, self.orders, clock, is_heard=bool(self.target.webhook), same_second=scenario.same_second
        )
        self.queue = DeliveryQueue(self)
        self.effects = Effects(host.lab, self.target)
        self._settling = Settling(host, self.effects)
        # Those that no request has reached yet.
        self.holds: list[Hold] = []
        # By intent.
        self.order_of_ask: dict[str, Order] = {}
        # Set while the rivals of a held statement are taking their steps.
        self.race: Race | None = None
        self.watches = False
        self._has_begun = False
        self.lab.background = self.baseline.database.background

    def new_caller(self) -> Caller:
        return Caller(self.host)

    def new_order(self, number: int, amount: int, currency: str, **settings: Any) -> Order:
        return Order(number, amount, currency, renamed=self.host.renamed, **settings)

    def open(self) -> None:
        if (target := self.target).has_orders:
            expect = target.expect.declared if target.expect else {}
            self.recorder.record(
                oe.RulesDeclared(
                    queries={name: str(source) for name, source in target.state.items()},
                    effects=list(target.effects),
                    settled=str(target.settled) if target.settled else None,
                    expect=expect,
                    checkout=bool(target.checkout),
                    webhook=bool(target.webhook),
                )
            )
        self.host.open(self.feed.clock.behind_s)
        self._has_begun = True
        for instance in sorted(self.scenario.instances):
            self.ensure_ready(instance)
        self.host.begin_case()

    def tries(self) -> Iterator[None]:
        count = 1 if self.target.shared_fields else self.scenario.tries
        for number in range(1, count + 1):
            self.try_number = number if self.scenario.tries > 1 else None
            # Each try has orders of its own.
            self.orders.offset = (number - 1) * self.scenario.order_count
            yield
            if not self.faults.any_armed:
                self._deliver_the_rest()
            timeline = Timeline(Case(self.recorder.events)) if number < count else None
            if timeline and (timeline.first_mismatch() or (timeline.has_rows_beforehand and timeline.unknown_orders)):
                return

    def observe(self, *, patience_s: float | None = None, every_order: bool = False) -> None:
        settled = self.settle(patience_s)
        # A ledger after each step of many tries would be most of the trace.
        ledger = self.lab.dump(recorded=self.try_number is None)
        for unsupported in self.recorder.of(ev.FaultUnsupported):
            raise NotApplicable(unsupported.detail)
        self.orders.follow(ledger)
        if self.lab.last_webhook_seq > self.feed.seen:
            self.feed.collect()
        if self.target.fields and not self.race:
            # A target may make its tables only when it first has something to store.
            confirmed = any(each.outcome == "succeeded" for each in self.recorder.of(ev.CallEnded))
            is_early = self.queue.owed or (self.scenario.has_calls and not confirmed and not self.feed.events)
            orders = self.orders.all if every_order else self.orders.of_this_try
            read_state(self, orders, ledger, settled, may_lack_tables=is_early)

    def finish(self) -> None:
        self.faults.end_all()
        self.lab.drain()
        if self.scenario.has_calls:
            self.faults.resolve("succeeded")
        if self.target.has_orders:
            self.begin_step("end")
            self.observe(every_order=True)
            self._deliver_the_rest()
            if self.is_baseline and any(order.sale != "payment" for order in self.orders.all):
                self._try_a_second_round()
        else:
            self.settle()
        self._await_end_of_holds()
        if self.watches:
            self._watch_database()
        # A cancelled call may still be making requests.
        for _ in polls(self.target.timeout):
            if len(self.lab.final_dump().movements) == len(self.recorder.of(ev.ProviderMoved)):
                return
            self.lab.drain()

    def break_off(self, *, is_skipped: bool) -> None:
        if not self._has_begun:
            return
        # A warm case that is skipped counts for nothing, so an idle target is left running for the next.
        is_idle = is_skipped and not (self.faults.armed or self.caller.calls or self.race)
        self.caller.give_up()
        for instance in [] if is_idle and self.host.is_warm else list(self.host.running):
            self.host.kill(instance)
        self.faults.end_all()
        with suppress(TargetError):
            self.lab.drain()
        self.lab.final_dump()

    def close(self) -> None:
        # Requests that are still open end with the target.
        self.pool.shutdown(cancel_futures=True, wait=False)
        self.caller.close()

    def ensure_ready(self, instance: int = 1) -> None:
        """Start it if it is not running, as a supervisor would."""
        self.host.ensure_started(instance)
        # A server on stdio may do nothing at all before its handshake.
        if self.target.stdio or self.scenario.has_calls:
            self.caller.connect(instance)
        self.host.await_listening(instance)
        # Only now, since the app may make the tables that they need.
        self.host.workers.ensure_started(self.host.values)

    def arm(self, fault: Fault, instance: int = 1) -> Armed:
        if fault.on_hop == "provider":
            return self.faults.arm(*self.baseline.aim(fault))
        if fault.on_hop == "webhook":
            return self.faults.arm(fault, RequestFilter(WEBHOOK_HOP))
        if isinstance(fault.statement, StatementPattern):
            return self.faults.arm(
                fault.model_copy(update={"attempts": 1}), StatementFilter(**fault.statement.model_dump())
            )
        # The proxy would lose a dialogue's first message, which is not the reply.
        if self.target.stdio or self.baseline.has_dialogue:
            return self.faults.arm_without_proxy(fault)
        return self.faults.arm(
            fault, RequestFilter(caller_hop(instance), "POST" if self.target.kind == "mcp" else None)
        )

    def kill(self, instance: int = 1, worker: str | None = None) -> None:
        if worker:
            self.host.workers.kill(worker)
        elif instance in self.host.running:
            self.host.kill(instance)
        self.queue.excuse_refusals()

    def restart(self) -> None:
        self.kill()
        if not self.holds:
            self.faults.drain_unheld()
        self.ensure_ready()

    def attend(self, futures: list[Future[Any]]) -> None:
        """Wait for requests to the target, and take each hold's steps as it is reached."""
        began = time.monotonic()
        while True:
            if reached := next((each for each in self.holds if self.faults.is_holding(each.armed)), None):
                self.holds.remove(reached)
                futures = futures + reached.take_steps()
                self.faults.release(reached.armed)
                began = time.monotonic()
            watching = bool(self.holds or self.race) or self.lab.expects_crash
            if self.has_ended(futures, 0 if watching else _WATCH_S):
                break
            self.host.check_output()
            self.caller.check_deadlines()
            self.lab.sync(POLL_S if watching else 0)
            if self.race:
                self.race.watch()
            if time.monotonic() > began + self.caller.timeout_s + LONGEST_GRACE_S:
                raise TargetError(f"the target did not finish its reply within {self.caller.timeout_s:g} s (`timeout`)")
        for future in futures:
            future.result()

    def has_ended(self, futures: list[Future[Any]], wait_s: float) -> bool:
        return not wait(futures, wait_s).not_done

    def settle(self, patience_s: float | None = None) -> bool:
        """Whether its background work has ended. By default it has until `timeout`, unless it waits for the lab."""
        if self.race or not self.target.settled:
            return not self.race
        owed_since = None
        for _ in polls(self.target.timeout + self.queue.excused_for_s if patience_s is None else patience_s):
            self.ensure_ready()
            if self.holds:
                self.lab.sync()
                self.attend([])
                # A hold's steps may have killed it.
                self.ensure_ready()
            # A target may make its tables only when its first event comes.
            with suppress(*([Unreadable] if self.queue.withheld else [])):
                if self._settling.has_ended():
                    self.recorder.record(ev.TargetSettled())
                    return True
            self.host.check_output()
            if patience_s is None:
                self.lab.sync()
                self.feed.collect()
                owed_since = owed_since or (time.monotonic() if self.queue.owed or self.queue.writes_fail else None)
                if self._is_waiting_for_the_lab(owed_since):
                    return False
        if patience_s is None and not (self.faults.any_armed or self.queue.owed or self.queue.writes_fail):
            said = self._settling.last_answer
            raise TargetError(f"`settled` was still not true after {self.target.timeout:g} s (`timeout`){said}")
        return False

    def _is_waiting_for_the_lab(self, owed_since: float | None) -> bool:
        """For an event, for a payment that is processing, or for a fault or a failing write to stop."""
        # A call's baseline must show the request that moves the money, and nothing is yet known of how long that takes.
        is_learning = self.is_baseline and self.caller.calls and not Case(self.recorder.events).movements
        grace_s = LONGEST_GRACE_S if is_learning else self.baseline.grace_s
        if self.faults.left_processing or (owed_since and time.monotonic() > owed_since + grace_s):
            return True
        if self.holds or not (self.caller.calls and self.faults.any_armed):
            return False
        since_ms = max(self.caller.calls[-1].sent.ms, self.recorder.of(ev.FaultArmed)[-1].ms)
        return self.lab.requests_since(since_ms) > len(self.baseline.requests) + _LOOPING_REQUESTS

    def _await_end_of_holds(self) -> None:
        """A target with no `settled` has `linger` to cancel a spare authorisation."""
        for _ in polls(0 if self.target.settled else self.target.linger):
            made = [each for each in self.lab.ledger().payments if each.held or each.paid]
            if len(made) < 2 or not any(each.held for each in made):
                return

    def _watch_database(self) -> None:
        """The lab's own questions are put meanwhile too, since the app may answer them from its database."""
        assert self.host.database is not None
        # What follows a reply at once, such as a commit, is still a part of its request.
        time.sleep(_AT_REST_S / 3)
        self.recorder.record(DatabaseWatched(isolation=self.host.database.default_isolation()))
        time.sleep(_AT_REST_WITH_QUEUE_S if self.target.settled else _AT_REST_S)
        self.observe()
        has_stored = self.target.queries and not self.scenario.has_calls
        if has_stored and not any(isinstance(each, Statement | DatabaseUnfollowed) for each in self.recorder.events):
            self.recorder.record(DatabaseUnfollowed(reason="they go round it, so give the target `{database_url}`"))

    def _try_a_second_round(self) -> None:
        """Wrong storage in a baseline may come from the config, from late work, or from the order of sibling events.

        Only in the last case does it stay while we wait, and change when the same events come again under new ids.
        """
        timeline = Timeline(Case(self.recorder.events))
        if self.scenario.has_calls or timeline.refused_for_good or not timeline.first_mismatch():
            return
        self.begin_step("linger")
        time.sleep(0 if self.target.settled else self.target.linger)
        self.observe()
        for event in list(self.feed.events):
            self.feed.twin(event)
        self._deliver_the_rest()

    def _deliver_the_rest(self) -> None:
        for _ in range(_MOST_ROUNDS):
            if not self.queue.owed:
                return
            self.begin_step("deliver the rest")
            self.queue.deliver_the_rest()
            self.observe(every_order=self.try_number is None)
        raise TargetError("the target's own calls keep causing new events")
