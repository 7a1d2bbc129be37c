"""Runs single cases, each on a new stage or first on a warm one, and judges them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from paylab.checks.findings import Finding
from paylab.checks.judge import judge
from paylab.checks.samples import merged
from paylab.errors import LabError, PaylabError
from paylab.faults.table import FAULTS
from paylab.play.baseline import BaselineFacts
from paylab.play.host import Host, own_output
from paylab.play.player import play_on_stage
from paylab.play.warm_host import WarmHost
from paylab.runner.control import control_of, is_same
from paylab.runner.describe import heading
from paylab.runner.hosts import Hosts
from paylab.runner.leaks import leak_trial, sign_of_leak
from paylab.runner.needs import skip_reason
from paylab.runner.plan import Plan
from paylab.runner.turns import Turns
from paylab.runner.warm import WarmStages
from paylab.trace import events as ev
from paylab.trace.app_events import HostUnreached
from paylab.trace.attribution import readings
from paylab.trace.case import Case
from paylab.trace.holds import holds_left
from paylab.trace.order_events import DeliveryEnded, DeliverySent
from paylab.trace.timeline import Timeline
from paylab.trace.vocabulary import PolicyKind
from paylab.trace.writer import Recorder, TraceWriter

Moves = dict[PolicyKind, int]

MOST_ATTEMPTS = 4
# From here on no other case runs meanwhile, since the load may be our own.
FIRST_LONE_ATTEMPT = 3
# A busy machine can cause these. Any other doubt would only come again.
_PASSING_DOUBTS = ("timeout", "unfired")
# A caller that gave up this long before the proxy closed had time to retry in between.
_ROOM_TO_RETRY_MS = 100


@dataclass(frozen=True)
class Played:
    plan: Plan
    case: Case
    finding: Finding


class CaseRunner:
    """Safe to use from several threads."""

    def __init__(
        self,
        hosts: Hosts,
        writer: TraceWriter,
        folder: Path,
        rerun_command: Callable[[Plan], str],
        *,
        label: str = "",
        warm: WarmStages | None = None,
    ) -> None:
        """`label` tells this run's cases from those of other shards."""
        self.hosts, self._warm = hosts, warm
        self.saves_every_log = True
        # Told of a case that is about to be played again on a fresh stage.
        self.on_warm_failure: Callable[[Played], None] = lambda _: None
        self._writer, self._folder = writer, folder
        self._rerun_command, self._label = rerun_command, label
        self._turns = Turns()
        self._controls: dict[tuple[str, str | None, str], Moves | None] = {}

    def run(self, plan: Plan) -> Played:
        if plan.target.agent and plan.target.agent.model and not skip_reason(plan):
            return self._sample(plan, plan.target.agent.model.samples)
        played = self._run(plan)
        is_repeated = plan.is_baseline and plan.target.repeat_baseline and not plan.stands_alone
        if is_repeated and played.finding.verdict == "held":
            # A target that remembers the first would get a wrong verdict in every case that builds on it.
            trial = leak_trial(replace(plan, baseline=BaselineFacts.of(played.case)))
            remembered = sign_of_leak(self._run(trial).case) if trial else None
            again = self._run(replace(plan, repeated=True, remembered=remembered, label=f"{plan.label}.again"))
            if again.finding.verdict != "held":
                return replace(again, plan=plan)
        return played

    def _sample(self, plan: Plan, count: int) -> Played:
        """None is tried again, since that would make more requests than were stated, and would bend the rate."""
        usual_moves, cases = self._usual_moves(plan), []
        for number in range(1, count + 1):
            with self._turns.together():
                sample = replace(plan, sample=number, label=f"{plan.label}.sample-{number}")
                cases.append(self._attempt(sample, 1, None, usual_moves))
        findings = [judge(case) for case in cases]
        held = (case for case, finding in zip(cases, findings, strict=True) if finding.verdict == "held")
        return Played(plan, next(held, cases[0]), merged(findings))

    def _run(self, plan: Plan) -> Played:
        """Try it again, on the record, if the machine's timing got in the way."""
        reason = violated = None
        usual_moves = self._usual_moves(plan)
        if self._warm and not skip_reason(plan):
            with self._turns.together():
                if host := self._warm.take(plan):
                    held = self._play_warm(plan, host, usual_moves)
                    self._release(host, plan)
                    if held:
                        return held
        for attempt in range(1, MOST_ATTEMPTS + 1):
            with self._turns.together() if attempt < FIRST_LONE_ATTEMPT else self._turns.alone():
                case = self._attempt(plan, attempt, reason, usual_moves)
            played = Played(plan, case, judge(case))
            if played.finding.verdict == "violated":
                violated = played
            if not (reason := _rerun_reason(played)):
                break
        return violated or played  # No rerun undoes a proven violation.

    def _play_warm(self, plan: Plan, host: WarmHost, usual_moves: Moves | None) -> Played | None:
        """None unless it stands. Only a fresh stage can show that any other verdict is the scenario's doing."""
        recorder = self._begin(plan, ".warm", {"warm": True, "usual_moves": usual_moves})
        host.take_case(recorder)
        self._play_on(host, plan)
        case = Case(recorder.events)
        played = Played(plan, case, judge(case))
        is_in_doubt = host.has_reused_an_id or case.view(Timeline).unknown_orders or _rerun_reason(played)
        # A step in shrinking a failure gives no finding, and where the steps end is confirmed on a fresh stage.
        only_guides = plan.trial and not plan.is_baseline and played.finding.verdict != "inconclusive"
        if (played.finding.verdict == "held" or only_guides) and not is_in_doubt:
            return played
        self.on_warm_failure(played)
        return None

    def _usual_moves(self, plan: Plan) -> Moves | None:
        """What the target moves by its own policy in the case's control. Many cases share one."""
        if (
            not plan.target.may_move
            or skip_reason(plan)
            or is_same(plan.scenario, control := control_of(plan.scenario))
        ):
            return {}
        key = (plan.target.name, plan.operation, control.model_dump_json(include={"steps", "tries", "same_second"}))
        if key not in self._controls:
            trial = replace(plan, scenario=control, trial=True, is_fresh=True, probe=False)
            played = self._run(replace(trial, label=f"{plan.label}.control"))
            self._controls[key] = _moves_by_policy(played.case) if played.case.is_whole else None
        return self._controls[key]

    def _attempt(self, plan: Plan, attempt: int, reason: str | None, usual_moves: Moves | None) -> Case:
        again = {"attempt": attempt, "rerun_because": reason, "usual_moves": usual_moves}
        recorder = self._begin(plan, f".attempt-{attempt}" if attempt > 1 else "", again)
        if lack := skip_reason(plan):
            recorder.record(ev.CaseSkipped(reason=lack))
            recorder.record(ev.CaseFinished())
        else:
            self._play_on(host := self._new_host(plan, recorder), plan)
            self._release(host, plan)
        return Case(recorder.events)

    def _begin(self, plan: Plan, suffix: str, fields: dict[str, Any]) -> Recorder:
        recorder = Recorder(self._writer, f"{plan.target.name}/{plan.name}{plan.label}{self._label}{suffix}")
        recorder.record(heading(plan).model_copy(update=fields | {"rerun": self._rerun_command(plan)}))
        return recorder

    def _new_host(self, plan: Plan, recorder: Recorder) -> Host:
        if not (self._warm and self._warm.is_for(plan)):
            return self.hosts.new(Host, plan, recorder)
        (host := self.hosts.new(WarmHost, plan, recorder)).claim_keys(plan.scenario.caller_keys)
        return host

    def _play_on(self, host: Host, plan: Plan) -> None:
        """If it raises, the stage has been closed."""
        recorder = host.lab.recorder
        try:
            self._play(plan, host)
        except BaseException as error:
            if isinstance(error, PaylabError):
                with suppress(PaylabError):
                    self._save_logs(recorder.case, host.logs())
                with suppress(PaylabError):
                    recorder.record(ev.CaseAborted(reason=str(error)))
            self.hosts.retire(host, plan)
            raise

    def _release(self, host: Host, plan: Plan) -> None:
        """Keep its stage for later cases, or close it."""
        if not (self._warm and isinstance(host, WarmHost)):
            self.hosts.retire(host, plan)
            return
        if plan.is_baseline and not (plan.trial or plan.repeated or plan.stands_alone):
            if judge(Case(host.lab.recorder.events)).verdict == "held":
                self._warm.try_out(host, plan, lambda trial: bool(self._play_warm(trial, host, {})))
            if host.obstacle:
                self._warm.give_up(plan.target.name, host.obstacle)
        if host.can_go_on:
            self._warm.put(host)
        else:
            self.hosts.retire(host, plan)

    def _play(self, plan: Plan, host: Host) -> None:
        recorder = host.lab.recorder
        play_on_stage(
            host,
            plan.scenario,
            plan.operation,
            plan.baseline,
            watches=plan.watches and not (plan.trial or plan.repeated),
            is_sample=plan.sample is not None,
        )
        host.lab.check()
        for name, clock_ns in host.unreached_hosts():
            recorder.record(HostUnreached(host=name), clock_ns)
        logs = host.logs()
        # Only to decide what is worth keeping. The verdict comes from the finished trace.
        end = ev.CaseFinished(ms=max(event.ms for event in recorder.events))
        may_have_failed = plan.is_baseline or recorder.of(ev.CaseDoubted) or _has_crashed(recorder)
        # No baseline has run that command.
        may_have_failed = may_have_failed or "resume" in plan.scenario.needs
        if self.saves_every_log and not may_have_failed:
            recorder.record(ev.CaseFinished(logs=self._save_logs(recorder.case, logs)))
            return
        held = judge(Case([*recorder.events, end])).verdict == "held"
        saved = self._save_logs(recorder.case, logs) if self.saves_every_log or not held else []
        shows_output = not held and may_have_failed
        recorder.record(ev.CaseFinished(logs=saved, output=own_output(logs) if shows_output else ""))

    def _save_logs(self, case: str, logs: dict[str, str]) -> list[str]:
        paths = {f"logs/{case}/{name}.log": text for name, text in logs.items()}
        try:
            (self._folder / "logs" / case).mkdir(parents=True, exist_ok=True)
            for path, text in paths.items():
                (self._folder / path).write_text(self._writer.redactor.text(text), encoding="utf-8")
        except OSError as error:
            raise LabError(f"A log could not be saved in {self._folder}: {error}") from error
        return sorted(paths)


def _has_crashed(recorder: Recorder) -> bool:
    """Whether a genuine event got a 5xx with no fault to explain it."""
    plain = {each.delivery for each in recorder.of(DeliverySent) if not each.faulted and each.why != "forged"}
    return any(each.delivery in plain and (each.status or 0) >= 500 for each in recorder.of(DeliveryEnded))


def _moves_by_policy(case: Case) -> Moves:
    reading = next(readings(case))
    kinds = [moved.kind for moved in reading.by_policy()]
    moves: Moves = {kind: kinds.count(kind) for kind in case.started.may_move}
    return moves | {"hold": len(list(holds_left(reading)))} if "charge" in moves else moves


def _rerun_reason(played: Played) -> str | None:
    passing = next((doubt for doubt in played.finding.doubts if doubt.code in _PASSING_DOUBTS), None)
    if passing:
        return passing.message
    case = played.case
    timed = {each.fault for each in case.of(ev.FaultArmed) if FAULTS[each.kind].holds == "may" and not each.while_held}
    for held in case.provider_exchanges if case.calls else []:
        if held.request.fault in timed and held.left and held.ended:
            had_room = held.ended.ms - held.left.ms > _ROOM_TO_RETRY_MS
            retried = any(later.request.ms > held.left.ms for later in case.provider_exchanges)
            if had_room and retried and not case.retry_during_hold():
                return "the retry went out only after the proxy had closed the first connection"
    return None
