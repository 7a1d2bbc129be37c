"""`drop` and `job`: events never come, and the target's own jobs must make up for them."""

from paylab.config.steps import Job
from paylab.errors import NotApplicable, TargetError
from paylab.play.stage_context import StageContext
from paylab.play.state import has_changed
from paylab.play.steps.flows import Played, play_recorded, visitor_for
from paylab.trace import app_events as ae
from paylab.trace import events as ev
from paylab.trace.case import Case
from paylab.trace.timeline import Timeline


def drop(context: StageContext, _: str) -> None:
    if not context.queue.withheld:
        raise NotApplicable(f"step {context.step} finds no event to drop")
    for event in context.queue.withheld:
        context.feed.events.remove(event)
        context.recorder.record(ae.WebhookDropped(event=event.id))


def job(context: StageContext, settings: Job) -> None:
    is_uninformed = Timeline(Case(context.recorder.events)).awaits_a_job
    asked_before = _reads(context)
    context.feed.clock.catch_up()
    for name in [settings.name] if settings.name else context.target.jobs:
        played = _run(context, name, settings.copies)
        # Each copy may have failed on a lock that the other held. The scheduler then runs it again.
        if settings.copies > 1 and not played.best.succeeded:
            played = _run(context, name, 1)
        # A rival may lose its race.
        if not (played.best.succeeded or context.race):
            raise TargetError(played.failure)
    if is_uninformed:
        context.settle()
        if _reads(context) == asked_before and not has_changed(context):
            raise NotApplicable(
                "its `jobs` read nothing from the provider here, so they cannot make up for these events"
            )


def _reads(context: StageContext) -> int:
    context.lab.sync()
    return sum(each.method == "GET" for each in context.recorder.of(ev.ProviderReceived))


def _run(context: StageContext, name: str, copies: int) -> Played:
    visitor = visitor_for(context, {"now": context.lab.ledger().now})
    sent = ae.FlowSent(flow=0, purpose="job", name=name)
    return play_recorded(context, sent, visitor, context.target.jobs[name], f"jobs.{name}", copies)
