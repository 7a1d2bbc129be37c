"""What keeps a case of an agent from being a pass, beside all that holds for any call."""

from collections.abc import Iterator

from paylab.checks.drafted_rule import draft_rule
from paylab.checks.findings import Doubt
from paylab.trace import plain_words, replies
from paylab.trace.agent_events import ModelAnswered, ModelAsked, ModelUnavailable, ToolCalled, ToolEnded
from paylab.trace.agent_view import AgentView
from paylab.trace.case import Case, lines
from paylab.trace.events import CaseFinished, Reply
from paylab.trace.quotations import quotation


def never_called(case: Case) -> Doubt | None:
    """An agent that pays nothing cannot pay twice, so its case shows nothing."""
    view = case.view(AgentView)
    if not (case.started.agent and case.calls) or view.tool_calls:
        return None
    asked, answers = case.of(ModelAsked), case.of(ModelAnswered)
    if not asked:
        message, hint = "the agent never asked the model", "Read its output, and check how it takes `{model_url}`."
    elif view.requests:
        message = "the model asked for the tool, and no call of it came through the lab"
        hint = "Read the agent's output, and check that it reaches the tool by `{tool_url}` or `{tool_command}`."
    else:
        message = "the model never called the tool"
        offered = ", ".join(dict.fromkeys(name for each in asked for name in each.tools)) or "no tool"
        hint = f"It was offered {offered}. Check that the operation's tool is among those, under its own name."
    hint = "" if case.of(ModelUnavailable) else hint
    last = case.calls[-1].ended
    message += ", though the agent's answer says that the money moved" if last and last.outcome == "succeeded" else ""
    said = replies.shown(last.reply if last else None)
    code = "baseline" if case.started.baseline else "unsent"
    return Doubt(code=code, message=message, lines=lines(*answers[-1:], last), output=said, next_step=hint)


def _unmatched_replies(case: Case) -> Iterator[Doubt]:
    """An error in reply to arguments of a model's own making needs no rule."""
    for called, ended in ((each.called, each.ended) for each in case.view(AgentView).tool_calls):
        if (
            ended
            and ended.reply
            and ended.outcome == "unmatched"
            and (called.as_configured or not ended.reply.is_error)
        ):
            rule = draft_rule(ended.reply, lookup=False, paid=bool(case.movements))
            yield Doubt(
                code="unmatched",
                message=f"the reply to tool call {called.number} matches no outcome rule",
                lines=lines(ended),
                output=replies.shown(ended.reply),
                next_step=f"If this is what it tells a caller, add to the tool's `outcomes`:\n{rule}",
            )


def _unread_results(case: Case) -> Iterator[Doubt]:
    """In a baseline the model needs the result. Elsewhere most such words only say what broke, and claim nothing."""
    view = case.view(AgentView)
    of_the_tool = {replies.raw_text(each.reply).strip() for each in case.of(ToolEnded) if each.reply}
    quotations = [quotation(text) for text in of_the_tool if text]
    is_stuck = case.started.baseline and case.movements and case.calls[0].outcome != "succeeded"
    for asked, shown, _ in view.shown:
        is_unread = shown.outcome == "unmatched" and not any(each.search(shown.text) for each in quotations)
        if is_unread and (is_stuck or plain_words.may_tell_an_outcome(shown.text)):
            reply = Reply(texts=[shown.text])
            yield Doubt(
                code="unmatched",
                message="the framework showed the model a result that matches no outcome rule",
                lines=lines(asked),
                output=replies.shown(reply),
                next_step="If this is what it tells the model, add to the agent's `outcomes`:\n"
                + draft_rule(reply, lookup=False, paid=True if is_stuck else None),
            )
            return


def _broken_resumes(case: Case) -> Iterator[Doubt]:
    """No baseline runs `resume`, so a mistake in it would pass for caution."""
    worked = {each.call for each in case.events if isinstance(each, ModelAsked | ToolCalled)}
    for run in (each for each in case.calls if each.sent.request.get("resume")):
        if run.ended and run.ended.reply == Reply(is_error=True) and run.sent.call not in worked:
            yield Doubt(
                code="target",
                message="`resume` failed with no answer, before it asked the model or called the tool",
                lines=lines(run.ended),
                output="".join(end.output for end in case.of(CaseFinished)),
                next_step="Read the agent's output. If it refuses to resume on purpose, have it say so on stdout.",
            )


def others(case: Case) -> list[Doubt]:
    """Where a call has reached the tool."""
    if not (case.started.agent and case.calls):
        return []
    return [*_unmatched_replies(case), *_unread_results(case), *_broken_resumes(case)]
