"""`paylab sequence`: plays a file of deliveries through an adapter, into the same trace and checks as any case."""

import itertools
import os
import secrets
import shlex
import time
from collections import abc
from pathlib import Path
from typing import get_args

from paylab.checks.app_rules import NO_COUNTING_FIELD, counts_something
from paylab.clients.adapter import Adapter
from paylab.clients.adapter_signing import sign
from paylab.config.sequence import Sequence, SequenceStep, load_sequence
from paylab.errors import InputError, PaylabError, TargetError
from paylab.evidence.pack import save_inputs
from paylab.play.lab import last_lines
from paylab.play.setup import new_webhook_secret
from paylab.play.waiting import polls
from paylab.runner.run import recording
from paylab.trace import app_events as app
from paylab.trace import events as ev
from paylab.trace.timeline import MOST_REFUSALS
from paylab.trace.writer import Recorder

SECRET_VARIABLE = "PAYLAB_WEBHOOK_SECRET"
RUN_VARIABLE = "PAYLAB_RUN_ID"
_TARGET = "adapter"
_ASSUMPTIONS = [
    "The adapter hands each delivery to the real handler, and reads its snapshots from storage alone.",
    "Its `settled` is a real barrier, and the file's expectations are the product's rules.",
]
_SEQUENTIAL = "Deliveries came one at a time, with no provider: races, crashes and a provider's sandbox were not run."
_SYNTHETIC = "The adapter is synthetic, so a pass is a self-test of paylab, and no certification of any app."
_NOT_CERTIFIED = "A pass is no certification. With a synthetic adapter it is only a self-test."


def run_sequence(path: Path, out: Path, argv: abc.Sequence[str]) -> int:
    sequence = load_sequence(path)
    secret = _secret(sequence)
    env = {**os.environ, SECRET_VARIABLE: secret, RUN_VARIABLE: secrets.token_hex(8)}
    adapter = Adapter(argv, env, sequence.timeout)
    with recording(out, ev.RunStarted(command="sequence"), [secret]) as evidence:
        counts = any(counts_something(each) for step in sequence.steps for each in step.expect.values())
        evidence.writer.write(
            ev.TargetDescribed(
                name=_TARGET,
                kind="adapter",
                config={"command": list(argv)},
                warnings=[] if counts else [NO_COUNTING_FIELD],
                assumptions=_ASSUMPTIONS,
                planned=[sequence.name],
            )
        )
        save_inputs(evidence.folder, None, [path], evidence.writer.redactor)
        recorder = Recorder(evidence.writer, f"{_TARGET}/{sequence.name}")
        rerun = shlex.join(["paylab", "sequence", str(path), "--adapter", *argv])
        recorder.record(
            ev.CaseStarted(
                target=_TARGET, scenario=sequence.name, kind="app", suite="sequence", asks=sequence.asks, rerun=rerun
            )
        )
        player = _Player(sequence, adapter, recorder, secret)
        player.play()
        evidence.finished.coverage = [_SYNTHETIC if player.is_synthetic else _NOT_CERTIFIED, _SEQUENTIAL]
    return evidence.exit_code


def _secret(sequence: Sequence) -> str:
    secret = os.environ.get(SECRET_VARIABLE) or new_webhook_secret()
    try:
        sign({"id": ""}, secret, 0, scheme=sequence.signature)
    except ValueError:
        if sequence.signature != "both":
            raise InputError(f"Standard Webhooks needs {SECRET_VARIABLE} to be base64, after any `whsec_`.") from None
        sequence.signature = "stripe"
    return secret


class _Player:
    def __init__(self, sequence: Sequence, adapter: Adapter, recorder: Recorder, secret: str) -> None:
        self._sequence, self._adapter, self._recorder, self._secret = sequence, adapter, recorder, secret
        self.is_synthetic = False
        self._queries: dict[str, str] = {}
        self._numbers = itertools.count(1)
        self._caused: set[str] = set()

    def play(self) -> None:
        output = ""
        try:
            for number, step in enumerate(self._sequence.steps, 1):
                self._take(number, step)
        except TargetError as error:
            self._recorder.record(ev.CaseDoubted(reason=str(error)))
            output = last_lines(self._adapter.log.decode(errors="replace"))
        except PaylabError as error:
            self._recorder.record(ev.CaseAborted(reason=str(error)))
            raise
        self._recorder.record(app.RulesDeclared(queries=self._queries))
        self._recorder.record(ev.CaseFinished(output=output))

    def _take(self, number: int, step: SequenceStep) -> None:
        self._recorder.record(app.StepBegan(step=number, label=step.name))
        if step.signing in get_args(app.Forgery):
            self._read(number, step, judged=False)
            self._deliver(step, "forged")
        elif step.event:
            self._deliver_until_taken(step, step.event["id"])
        self._read(number, step, judged=True)

    def _deliver_until_taken(self, step: SequenceStep, event_id: str) -> None:
        is_new = event_id not in self._caused
        if is_new:
            self._caused.add(event_id)
            caused = app.WebhookCaused(event=event_id, event_type=_type(step), order=str(step.order), change=step.name)
            self._recorder.record(caused)
        acknowledged = self._deliver(step, "first" if is_new else "duplicate")
        for _ in range(MOST_REFUSALS - 1 if is_new else 0):
            acknowledged = acknowledged or self._deliver(step, "retry")

    def _deliver(self, step: SequenceStep, why: app.Why) -> bool:
        assert step.event is not None
        sent = app.DeliverySent(
            delivery=next(self._numbers),
            event=step.event["id"],
            event_type=_type(step),
            order=str(step.order),
            signing=step.signing,
            why=why,
        )
        self._recorder.record(sent)
        began = time.monotonic()
        signed = sign(step.event, self._secret, int(time.time()), step.signing, self._sequence.signature)
        status = self._adapter.deliver(*signed).status
        elapsed_ms = round((time.monotonic() - began) * 1000, 3)
        ended = app.DeliveryEnded(delivery=sent.delivery, status=status, elapsed_ms=elapsed_ms)
        return self._recorder.record(ended).acknowledged

    def _read(self, number: int, step: SequenceStep, *, judged: bool) -> None:
        for _ in polls(self._sequence.settle_timeout):
            if (snapshot := self._adapter.snapshot(str(step.order))).settled:
                break
        self._queries |= snapshot.queries
        self.is_synthetic |= snapshot.synthetic
        self._recorder.record(
            app.StateRead(
                step=number,
                order=str(step.order),
                settled=snapshot.settled,
                state=snapshot.state,
                expected=step.expect if judged else None,
            )
        )
        if not snapshot.settled:
            limit_s = self._sequence.settle_timeout
            raise TargetError(f"the state was still not settled after {limit_s:g} s (`settle_timeout`)")


def _type(step: SequenceStep) -> str:
    return str((step.event or {}).get("type", "event"))
