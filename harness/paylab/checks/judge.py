"""One case's events in, one finding out."""

from collections.abc import Callable

from paylab.checks.app import judge_app
from paylab.checks.findings import Finding, Judgement
from paylab.checks.proof import judge_proof
from paylab.checks.tool import judge_tool
from paylab.trace import events as ev
from paylab.trace.app_events import StateRead
from paylab.trace.case import Case

JUDGES: dict[str, Callable[[Case], Judgement]] = {"tool": judge_tool, "app": judge_app}


def judge(case: Case) -> Finding:
    started = case.started
    heading = started.model_dump(
        include={"target", "scenario", "kind", "operation", "suite", "asks", "assumes", "rerun"}
    )
    heading |= {"case": started.case or "", "attempts": started.attempt}
    # A step that turns out not to apply does not undo what an app had stored by then.
    if (skipped := case.of(ev.CaseSkipped)) and not (case.of(StateRead) and judge_app(case).violations):
        return Finding(verdict="skipped", skipped_because=skipped[0].reason, **heading)
    proof, own = judge_proof(case), JUDGES[started.kind](case)
    finding = Finding(
        verdict="held",
        violations=own.violations,
        doubts=proof.doubts + own.doubts,
        notes=proof.notes + own.notes,
        output="".join(end.output for end in case.of(ev.CaseFinished)),
        **heading | proof.details | own.details,
    )
    if finding.violations:
        finding.verdict, finding.skipped_because = "violated", None
    elif finding.doubts:
        finding.verdict, finding.skipped_because = "inconclusive", None
    elif finding.skipped_because:
        finding.verdict = "skipped"
    return finding
