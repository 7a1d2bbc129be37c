"""`paylab sequence`: plays a file of deliveries through an adapter, into the same trace and checks as any case."""

import os
import secrets
from collections import abc
from pathlib import Path

from paylab.clients.adapter import Adapter
from paylab.clients.adapter_signing import SECRET_PREFIX, new_secret, sign
from paylab.config.counting import NO_COUNTING_FIELD, counts_something
from paylab.config.sequence import Sequence, load_sequence
from paylab.errors import InputError, PaylabError
from paylab.evidence.source_copies import save_inputs
from paylab.play.adapter_context import AdapterContext
from paylab.play.excerpts import last_lines
from paylab.play.player import play
from paylab.runner.run import recording
from paylab.trace import events as ev
from paylab.trace.local_paths import shell_command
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
        evidence.writer.redactor.paths.add("<config>", [path.parent])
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
        rerun = shell_command(["paylab", "sequence", str(path), "--adapter", *argv])
        recorder.record(
            ev.CaseStarted(
                target=_TARGET, scenario=sequence.name, kind="app", suite="sequence", asks=sequence.asks, rerun=rerun
            )
        )
        context = AdapterContext(recorder, sequence, adapter, secret)
        try:
            play(context, sequence.steps)
        except PaylabError as error:
            recorder.record(ev.CaseAborted(reason=str(error)))
            raise
        output = last_lines(adapter.log.decode(errors="replace")) if recorder.of(ev.CaseDoubted) else ""
        recorder.record(ev.CaseFinished(output=output))
        evidence.finished.coverage = [_SYNTHETIC if context.is_synthetic else _NOT_CERTIFIED, _SEQUENTIAL]
    return evidence.exit_code


def _secret(sequence: Sequence) -> str:
    secret = os.environ.get(SECRET_VARIABLE) or new_secret()
    try:
        sign({"id": ""}, secret, 0, scheme=sequence.signature)
    except ValueError:
        if sequence.signature != "both":
            message = f"Standard Webhooks needs {SECRET_VARIABLE} to be base64, after any `{SECRET_PREFIX}`."
            raise InputError(message) from None
        sequence.signature = "stripe"
    return secret
