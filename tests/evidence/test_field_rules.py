import json
from typing import Literal

import pytest

from paylab.trace import events as ev
from paylab.trace.field_rules import FIELD_RULES
from paylab.trace.redact import Redactor
from paylab.trace.registry import EVENT_MODELS

SECRET, OTHER = "sunshine", "moonlight"


class Note(ev.Record):
    name: str
    level: Literal["sunshine"] = "sunshine"


class Grown(ev.CallSent):
    """A model with fields that the table has not heard of. Other models have ids under some of these names."""

    id: str
    status: str | None
    names: list[str]
    note: Note | None
    notes: dict[str, list[Note]]
    counts: dict[str, int]
    by_choice: dict[Literal["sunshine"], str]
    pair: tuple[int, int]


def grown(text):
    return Grown(
        call=1,
        operation="charge",
        intent="kept sunshine",
        id=text,
        status=f"is {text}",
        names=[text],
        note=Note(name=text),
        notes={text: [Note(name=text)]},
        counts={"token": 3, text: 4},
        by_choice={"sunshine": text},
        pair=(4242424242424242, 1),
    ).model_dump(mode="json")


@pytest.mark.parametrize("model", FIELD_RULES)
def test_the_table_names_each_field_once_and_none_that_is_not_there(model):
    names = " ".join(FIELD_RULES[model].values()).split()
    assert len(names) == len(set(names))
    assert set(names) <= set(model.model_fields)


def test_a_new_field_is_redacted_still_fits_its_model_and_still_compares(monkeypatch):
    monkeypatch.setitem(EVENT_MODELS, "call.sent", Grown)
    redactor = Redactor([SECRET, OTHER])
    first, again, other = (Grown.model_validate(redactor.event(grown(text))) for text in (SECRET, SECRET, OTHER))

    assert OTHER not in json.dumps(other.model_dump())
    assert first == again
    for name in ("id", "status", "names", "note", "notes", "counts", "by_choice"):
        assert getattr(first, name) != getattr(other, name)
    assert (first.intent, first.counts["token"], first.pair[0]) == ("kept sunshine", 3, 4242424242424242)
