"""The checks on generated traces, against a model that knows only what happened and not how it was recorded."""

from dataclasses import dataclass

from hypothesis import given, settings
from hypothesis import strategies as st

from paylab.checks.judge import judge
from paylab.trace import events as ev
from paylab.trace.case import Case
from support.tool_traces import Story, broken

ARRIVING = (None, "lose-response", "reset-response", "cut-response", "late-commit", "error-after-commit", "kill")
FAULTS = (*ARRIVING, "lose-request", "reset-request")


@dataclass(frozen=True)
class Attempt:
    intent: str
    fault: str | None
    commits: bool
    says: str
    # What a lookup then says, if there is one.
    lookup: str | None

    @property
    def moves(self):
        return self.commits and self.fault in ARRIVING

    @property
    def outcome(self):
        return "unknown" if self.fault == "kill" else self.says


attempts = st.lists(
    st.builds(
        Attempt,
        intent=st.sampled_from("ab"),
        fault=st.sampled_from(FAULTS),
        commits=st.booleans(),
        says=st.sampled_from(["succeeded", "failed", "unknown", "unknown", "pending"]),
        lookup=st.sampled_from([None, None, "found", "not_found", "unknown"]),
    ),
    min_size=1,
    max_size=4,
)


def model(history):
    """Late commits land when everything else is over."""
    wrong, in_ledger, sent = set(), [], []
    for attempt in history:
        if attempt.moves:
            sent.append(attempt.intent)
            if attempt.fault != "late-commit":
                in_ledger.append(attempt.intent)
        if attempt.outcome == "succeeded" and attempt.intent not in in_ledger:
            wrong.add("truthful-report")
        if attempt.outcome == "failed" and attempt.intent in sent:
            wrong.add("truthful-report")
        if attempt.lookup == ("not_found" if attempt.intent in in_ledger else "found"):
            wrong.add("truthful-lookup")
    return wrong | ({"at-most-once"} if len(sent) > len(set(sent)) else set())


def record(history):
    """The trace, and for each fault the sets of events without which it is not proven."""
    story, late, proofs = Story(promised={"fault.armed": sum(bool(each.fault) for each in history)}), [], []
    for attempt in history:
        kind = "lose-response" if attempt.fault == "kill" else attempt.fault
        fault = kind and story.arm(kind, while_held=["kill"] if attempt.fault == "kill" else [])
        call, request = story.send(attempt.intent), story.request(fault)
        needed = [ev.FaultArmed, ev.TapRequest, ev.TapEnded]
        if kind == "late-commit":
            late.append((fault, request, attempt))
            needed += [ev.TapPassed, ev.FaultReleased]
        elif attempt.fault in ARRIVING:
            story.arrive(request, 1000 if attempt.commits else None)
            needed += [ev.TapAnswered]
        if kind == "error-after-commit":
            story.add(ev.ProviderFaulted(fault=fault, request=request))
            needed = [ev.FaultArmed, ev.ProviderFaulted]
        if attempt.fault == "kill":
            proofs.append([story.add(ev.PartKilled(name="target"))])
            story.add(ev.FaultReleased(fault=fault))
        how = "delivered" if kind in (None, "error-after-commit") else "reset" if "reset" in kind else "closed"
        story.end(request, how, 40 if kind == "cut-response" else None)
        story.reply(call, attempt.outcome)
        if fault:
            story.disarm(fault)
            proofs += [(model, fault, request) for model in needed]
        if attempt.lookup:
            story.answer_alone(attempt.lookup, intent=attempt.intent, operation="lookup")
    for fault, request, attempt in late:
        story.add(ev.FaultReleased(fault=fault))
        story.arrive(request, 1000 if attempt.commits else None)
    events = story.finish().events
    return events, [proof if isinstance(proof, list) else _matching(events, *proof) for proof in proofs]


def _matching(events, model, fault, request):
    return [
        e for e in events if type(e) is model and (vars(e).get("fault") == fault or vars(e).get("request") == request)
    ]


@settings(max_examples=400)
@given(attempts)
def test_the_checks_agree_with_the_model(history):
    finding = judge(Case(record(history)[0]))
    assert broken(finding) == model(history)
    assert finding.verdict == ("violated" if model(history) else "held")


@settings(max_examples=150)
@given(attempts)
def test_without_its_proof_a_fault_never_leaves_held(history):
    events, proofs = record(history)
    for proof in proofs:
        assert proof
        assert judge(Case(event for event in events if not any(event is each for each in proof))).verdict != "held"


@settings(max_examples=60)
@given(attempts)
def test_a_trace_that_is_cut_short_never_holds_and_never_invents_a_violation(history):
    events = record(history)[0]
    for length in range(len(events)):
        finding = judge(Case(events[:length]))
        assert finding.verdict != "held"
        assert broken(finding) <= model(history)


@settings(max_examples=60)
@given(attempts, st.randoms())
def test_the_order_of_lines_does_not_matter(history, random):
    events = record(history)[0]
    assert judge(Case(random.sample(events, len(events)))) == judge(Case(events))
