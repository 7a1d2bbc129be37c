"""Reads a target's reply with the user's outcome rules, and drafts a rule for one that none matches."""

import json
import re
from collections.abc import Sequence
from typing import Any, Protocol

from paylab.trace.events import Reply
from paylab.vocabulary import Outcome

SHOWN_CHARACTERS = 600

_STATUS_FIELDS = ("status", "outcome", "state", "result", "code", "ok", "success", "found")
# Only for the drafted rule, which the user confirms. Verdicts never rest on these words.
_GUESSES = {
    "not_found": r"not.?found|no such",
    "unknown": r"unknown|timed? ?out|unclear",
    "conflict": r"conflict|idempoten",
    "pending": r"pending|processing|in.?progress|queued",
    "failed": r"fail|declin|error|invalid",
}


class Rule(Protocol):
    json_: Any
    text: str | None
    is_error: bool | None
    status: int | None

    @property
    def outcome(self) -> Outcome: ...


def read(reply: Reply, rules: Sequence[Rule]) -> Outcome:
    return next((rule.outcome for rule in rules if _matches(rule, reply)), "unmatched")


def raw_text(reply: Reply) -> str:
    return "\n".join(reply.texts) or ("" if reply.structured is None else json.dumps(reply.structured))


def shown(reply: Reply | None) -> str:
    if reply is None:
        return "(no reply)"
    flags = f"HTTP {reply.status} " if reply.status else "(error) " if reply.is_error else ""
    text = flags + re.sub(r"\s*\n\s*", " ", raw_text(reply))
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}..."


def draft_rule(reply: Reply, *, lookup: bool) -> str:
    test: dict[str, Any] = {"status": reply.status} if reply.status else {"is_error": reply.is_error}
    documents = [value for value in _documents(reply) if isinstance(value, dict)]
    fields = [
        {name: doc[name]} for doc in documents for name in _STATUS_FIELDS if isinstance(doc.get(name), str | bool)
    ]
    # Ids and numbers differ from reply to reply, so the rule quotes only the words before them.
    words = re.match(r"\D*?(?=\s*(\S*\d|$|\n))", raw_text(reply)[:60])
    if fields:
        test = {"json": fields[0]}
    elif not documents and words and len(words[0]) >= 4:
        test = {"text": words[0]}
    said = json.dumps(fields[0]) if fields else raw_text(reply)
    guess = next((outcome for outcome, pattern in _GUESSES.items() if re.search(pattern, said, re.IGNORECASE)), None)
    if lookup:
        guess = guess if guess in ("not_found", "pending") else "unknown" if guess or reply.is_error else "found"
    elif guess in (None, "not_found"):
        guess = "failed" if guess or reply.is_error else "succeeded"
    tests = ", ".join(f"{name}: {json.dumps(value)}" for name, value in test.items())
    return f"- {{{tests}, outcome: {guess}}}"


def _matches(rule: Rule, reply: Reply) -> bool:
    return (
        rule.is_error in (None, reply.is_error)
        and rule.status in (None, reply.status)
        and (rule.text is None or rule.text in raw_text(reply))
        and (rule.json_ is None or any(_is_subset(rule.json_, document) for document in _documents(reply)))
    )


def _documents(reply: Reply) -> list[Any]:
    return ([] if reply.structured is None else [reply.structured]) + [_decoded(text) for text in reply.texts]


def _decoded(value: Any) -> Any:
    """Real servers put JSON in text, and some encode it twice."""
    while isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            break
    return value


def _is_subset(wanted: Any, value: Any) -> bool:
    if isinstance(wanted, dict):
        value = _decoded(value)
        return isinstance(value, dict) and all(k in value and _is_subset(v, value[k]) for k, v in wanted.items())
    if isinstance(wanted, list):
        value = _decoded(value)
        if not isinstance(value, list) or (value and not wanted):
            return False  # `[]` in a rule means "nothing came back".
        return all(any(_is_subset(item, candidate) for candidate in value) for item in wanted)
    return bool(wanted == value) and isinstance(wanted, bool) == isinstance(value, bool)
