"""The stories of one order that a target is searched on: a refund's, and the longest of those in the catalogue."""

from collections.abc import Iterator

from paylab.config.catalogue import built_in_entries
from paylab.config.changes import LATER_CHANGES, TRIES
from paylab.config.order_steps import numbered_changes
from paylab.config.steps import Step
from paylab.config.target import Target
from paylab.explore.schedule import Part
from paylab.play.baseline import BaselineFacts
from paylab.runner.needs import skip_reason
from paylab.runner.plan import Plan

Story = tuple[Part, ...]
_NOUNS = {"open": "the opening", **TRIES, **{verb: change.noun for verb, change in LATER_CHANGES.items()}}


def stories(target: Target, facts: BaselineFacts) -> list[Story]:
    scenarios = (entry.scenario for entry in built_in_entries() if entry.scenario.story)
    playable = [each.story for each in scenarios if not skip_reason(Plan(target, each, each.name, baseline=facts))]
    longest = [each for each in playable if not any(other[: len(each)] == each != other for other in playable)]
    own = [tuple(_parts(steps)) for steps in longest]
    return own if facts.sale == "subscription" and own else [of_a_refund(target), *own]


def of_a_refund(target: Target) -> Story:
    rules = target.expect.declared if target.expect else {}
    story = [Part("open", "open", _NOUNS["open"]), Part("pay", "pay", _NOUNS["pay"])]
    story += [Part("refund", "refund-1", "the partial refund", (("percent", 30),))] * ("part_refunded" in rules)
    story += [Part("refund", f"refund-{len(story) - 1}", "the final refund")] * ("refunded" in rules)
    return tuple(story)


def _parts(steps: list[Step]) -> Iterator[Part]:
    for step, change in zip(steps, numbered_changes(steps), strict=True):
        words = _NOUNS.get(step.change, f"the {step.change}")
        words = words if change.endswith("-1") else words.replace("the", "the second", 1)
        yield Part(step.verb, change, words, tuple(step.settings.model_dump(exclude_unset=True).items()))
