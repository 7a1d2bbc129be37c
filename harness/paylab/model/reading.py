"""Reads what an agent's program tells its model and its user. It may wrap a reply in any way, or replace it."""

import ast
import html
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import click

from paylab.model.conversation import Message
from paylab.trace import plain_words, replies
from paylab.trace.events import ReadReply, Reply
from paylab.trace.quotations import quotation
from paylab.trace.vocabulary import Outcome

_DEEPEST = 6
# Python's parser is not made for longer input from a stranger.
_LONGEST_LITERAL = 20_000


def text_of(reply: Reply) -> str:
    """A plain HTTP reply with no body says it all by its status."""
    return "\n".join(reply.texts).strip() or (f"HTTP {reply.status}" if reply.status else "")


def read_shown(shown: Message, operation: str, rules: Sequence[replies.Rule], given: Sequence[ReadReply]) -> Outcome:
    """`given` are the replies that the tool has really given. They supply the error flag, which few APIs can show."""
    outermost = _decoded(shown.text)
    parts = [*_parts(outermost, _DEEPEST), *_parts(_decoded(html.unescape(shown.text)), _DEEPEST)]
    texts = [each for each in parts if isinstance(each, str)]
    quotes = sorted((block for each in given if each.reply for block in _blocks(each.reply)), key=len, reverse=True)
    around = (reduce(lambda text, quote: quotation(quote).sub("\n", text), quotes, each) for each in texts)
    around = (rest for rest, whole in zip(around, texts, strict=True) if rest != whole)
    added, plain = (
        next(filter(None, (plain_words.read(text, operation) for text in each)), None) for each in (around, texts)
    )
    on_json = [each for each in rules if each.json_ is not None]
    # A rule for "failed" was not written for the "Tool call failed" of a framework.
    own_words = {each.text for each in rules}
    worded = [each for each in map(_as_text, parts) if plain_words.names_a_payment(each) or each in own_words]

    def by_rules(values: Sequence[Any], own: Sequence[replies.Rule]) -> Outcome | None:
        asked = (Reply(texts=[_as_text(each)], is_error=bool(shown.is_error)) for each in values)
        return next(filter(None, (replies.read_content(each, own) for each in asked)), None)

    # What a framework says around a reply goes before the reply, as it would for any reader.
    return (
        _of_given([outermost], given, exactly=True)
        or by_rules([outermost], on_json)
        or (added if added in ("succeeded", "failed") else None)
        or _of_given(parts, given, exactly=False)
        or by_rules(parts, on_json)
        or (plain if plain == "unknown" else by_rules(worded, rules) or plain)
        or "unmatched"
    )


def read_answer(answer: Reply, operation: str, rules: Sequence[replies.Rule], given: Sequence[ReadReply]) -> Outcome:
    """What an agent printed. It may be in colour, come after lines of a log, or be the tool's reply itself."""
    text = click.unstyle(replies.raw_text(answer))
    last = text.strip().rpartition("\n")[2]
    # Each text is a document of its own to a rule on JSON.
    answer = answer.model_copy(update={"texts": [text, last]})
    # A rule that matches every answer goes after the words that paylab knows.
    telling = [rule for rule in rules if (rule.json_, rule.text, rule.is_error) != (None, None, None)]
    readings: list[Outcome | None] = [
        replies.read(answer, telling),
        plain_words.read(text, operation),
        _of_given([_decoded(text), _decoded(last)], given, exactly=True),
        replies.read(answer, rules),
        "unknown" if answer.is_error and not plain_words.may_tell_an_outcome(text) else None,
    ]
    return next((each for each in readings if each and each != "unmatched"), "unmatched")


def _blocks(reply: Reply) -> list[str]:
    return [*filter(None, map(str.strip, reply.texts))] or [*filter(None, [text_of(reply)])]


def _of_given(parts: Sequence[Any], given: Sequence[ReadReply], *, exactly: bool) -> Outcome | None:
    for each in reversed(given):
        if each.reply is None:
            continue
        text, structured = text_of(each.reply), each.reply.structured
        # A framework may join the blocks of a reply in any way, or keep them apart.
        texts = [part for part in parts if isinstance(part, str) and not exactly]
        is_quoted = all(any(map(quotation(block).search, texts)) for block in _blocks(each.reply))
        if text and (_decoded(text) in parts or is_quoted):
            return each.forms.get("text", each.outcome)
        # The SDKs put a value that is no object under `result`, and a framework may take it out again.
        bare = structured.get("result", structured) if isinstance(structured, dict) else structured
        if structured is not None and (structured in parts or _decoded(bare) in parts):
            return each.forms.get("structured", each.outcome)
    return None


def _parts(value: Any, depth: int) -> Iterator[Any]:
    """The value, and all that is nested or quoted in it."""
    yield value
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else _quoted(value)
    for each in inner if depth else []:
        if isinstance(each, str | dict | list):
            yield from _parts(_decoded(each), depth - 1)


def _quoted(value: Any) -> list[Any]:
    """The first object in a text that has words around it."""
    if not isinstance(value, str) or "{" not in value:
        return []
    with suppress(ValueError, RecursionError):
        return [json.JSONDecoder().raw_decode(value, value.index("{"))[0]]
    spans = (value[value.find(first) : value.rfind(last) + 1] for first, last in ("{}", '""'))
    return [each for each in map(_decoded, spans) if isinstance(each, dict)][:1]


def _decoded(value: Any) -> Any:
    """A program in Python may show `str()` of what it got."""
    value = replies.decoded(value)
    if isinstance(value, str) and value.startswith(("{", "[")) and len(value) < _LONGEST_LITERAL:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(value)))
    return value.strip() if isinstance(value, str) else value


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
