"""How distinct problems and known findings are put into words, the same in every report."""

from collections.abc import Iterator

from paylab.checks.known import EntryStatus, State
from paylab.checks.problems import Problem
from paylab.checks.summary import Summary
from paylab.reports.phrases import at_most, plural

_MOST_NAMED = 6
LABELS: dict[State, str] = {
    "known": "KNOWN",
    "fixed": "FIXED",
    "expired": "OUT OF DATE",
    "obsolete": "OUT OF DATE",
    "not seen": "NOT SEEN",
}


def count(summary: Summary) -> str:
    """`3 distinct problems, in 11 cases`. Empty if there is none."""
    problems = summary.problems
    cases = {id(finding) for problem in problems for finding, _ in problem.cases}
    which = "new problem" if summary.known else "distinct problem"
    return f"{plural(len(problems), which)}, in {plural(len(cases), 'case')}" if problems else ""


def line(problem: Problem) -> str:
    more = f" and {plural(len(problem.others), 'more case')}" if problem.others else ""
    return f"{problem.target}: {problem.title} ({problem.smallest.scenario}{more})"


def known_lines(summary: Summary) -> Iterator[tuple[str, str]]:
    """A label and a sentence for each entry that the run says something of."""
    for status in summary.known:
        if status.state in LABELS:
            yield (
                LABELS[status.state],
                f"{status.target}: {status.entry.problem or 'a finding'}. {_state_words(status)}",
            )


def _state_words(status: EntryStatus) -> str:
    entry = status.entry
    if status.state == "fixed":
        return "Its cases no longer show it. `paylab accept` removes the entry."
    if status.state == "expired":
        return f"It was accepted until {entry.until}, and no longer counts."
    if status.state == "obsolete":
        return "None of its cases is played any more. Remove the entry."
    if status.state == "not seen":
        return "It is a race that can only be sampled, so this is no proof of a fix."
    sentences = [f"{plural(len(status.shown_by), 'case')} still show{'s' * (len(status.shown_by) == 1)} it."]
    sentences += [f"Reason: {entry.reason.rstrip('.')}."] if entry.reason else []
    sentences += [f"Accepted until {entry.until}."] if entry.until else []
    if stale := [*status.holding, *entry.gone]:
        sentences.append(f"No longer shown by {', '.join(at_most(stale, _MOST_NAMED))}.")
    return " ".join(sentences)
