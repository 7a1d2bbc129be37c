"""Answers the questions that an MCP tool asks during a call (elicitation), as a user who means to pay once."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from paylab.config.operations import ElicitationRule
from paylab.config.placeholders import as_text, fill

# The params of `elicitation/create`, as they are on the wire.
Question = Mapping[str, Any]

_YES = re.compile(r"y|yes|ok|true|accept|approve|confirm|continue|pay|proceed", re.IGNORECASE)
_SHOWN_CHARACTERS = 200


class Answer(NamedTuple):
    result: dict[str, Any]
    # Why it is a refusal that the user did not ask for.
    doubt: str = ""


@dataclass(eq=False)
class Dialogue:
    """What passes between one call and its reply."""

    operation: str
    rules: Sequence[ElicitationRule]
    values: Mapping[str, Any]
    # The time in the trace.
    now_ms: Callable[[], float]
    # What earlier calls of its intent said yes to, if one of them may have paid.
    asked_before: frozenset[str] | None = None
    # Whether the proxy lost the answer to an earlier call that had asked nothing of the provider yet.
    follows_early_loss: bool = False
    asked: set[str] = field(default_factory=set)
    accepted: set[str] = field(default_factory=set)
    is_task: bool = False
    # The first question that paylab had no answer to, and when it came.
    doubt: str = ""
    doubt_ms: float = 0

    @property
    def took_place(self) -> bool:
        return bool(self.asked) or self.is_task

    def note_doubt(self, doubt: str) -> None:
        if doubt and not self.doubt:
            self.doubt, self.doubt_ms = doubt, self.now_ms()

    def wording(self, question: Question) -> str:
        """The same for two questions that differ only in their amounts, ids and the call's own values."""
        own = {as_text(value).lower() for value in self.values.values()}
        words = re.findall(r"\w[\w-]*", question["message"].lower())
        kept = [word for word in words if word.isalpha() and word not in own]
        return " ".join([*kept, *question.get("requestedSchema", {}).get("properties", {})])

    def answer_to(self, question: Question) -> Answer:
        rule = next((each for each in self.rules if each.matches(question["message"], question.get("url"))), None)
        if rule and (rule.action != "accept" or "url" in question):
            return Answer({"action": rule.action})
        if "url" in question:
            return self.url_refusal(question)
        # A yes to "Pay a second time?" would make the second payment the lab's doing.
        is_new = self.asked_before is not None and self.wording(question) not in self.asked_before
        if is_new and not (rule and rule.message):
            why = "asks this only on a retry, where a yes may pay twice"
            return self.refusal(question, why, 'message: "...", action: decline')
        schema = question["requestedSchema"]
        content = _filled(schema.get("properties", {}), fill(rule.form, self.values) if rule else {})
        if missing := [name for name in schema.get("required") or [] if name not in content]:
            example = ", ".join(f'{name}: "..."' for name in missing)
            return self.refusal(question, f"needs a value for `{'`, `'.join(missing)}`", f"form: {{{example}}}")
        return Answer({"action": "accept", "content": content})

    def url_refusal(self, question: Question) -> Answer:
        return self.refusal(question, "wants a page opened, which paylab does not do", 'url: "...", action: accept')

    def refusal(self, question: Question, why: str, example: str) -> Answer:
        return Answer(
            {"action": "decline"},
            f'the tool said "{question["message"][:_SHOWN_CHARACTERS]}", and {why}. '
            f"Give the answer in `{self.operation}`, as `elicitation: [{{{example}}}]`",
        )


def answer(question: Question, open_calls: Sequence[Dialogue]) -> dict[str, Any]:
    """Before revision 2026-07-28 a question does not name its call, so it may be from any open one."""
    if not open_calls:
        return {"action": "cancel"}
    askers = [each for each in open_calls if each.wording(question) not in each.asked] or open_calls
    answers = [each.answer_to(question) for each in askers]
    if any(each.result != answers[0].result for each in answers):
        why = "paylab cannot tell which of several open calls it is for"
        refusal = askers[0].refusal(question, why, 'message: "...", action: decline')
        answers = [each if each.doubt else refusal for each in answers]
    askers[0].asked.add(wording := askers[0].wording(question))
    if answers[0].result["action"] == "accept":
        askers[0].accepted.add(wording)
    for asker, each in zip(askers, answers, strict=True):
        asker.note_doubt(each.doubt)
    return answers[0].result


def _filled(fields: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    content = {}
    for name, described in fields.items():
        value = given[name] if name in given else _consent(described)
        if value is not None:
            content[name] = as_text(value) if described.get("type") == "string" else value
    return content


def _consent(described: Mapping[str, Any]) -> Any:
    """A yes goes before the default, which a careful tool sets to no."""
    if described.get("type") == "boolean":
        return True
    choices = described.get("enum") or [each.get("const") for each in described.get("oneOf") or []]
    yes = [each for each in choices if _YES.fullmatch(as_text(each))]
    return yes[0] if len(yes) == 1 else described.get("default")
