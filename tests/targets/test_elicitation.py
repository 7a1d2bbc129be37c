"""Tools that ask for confirmation, or run as tasks. check_elicitation.py has every SDK, revision and transport."""

import pytest
from pydantic import ValidationError

from paylab.clients.mcp_questions import Dialogue, answer
from paylab.config.operations import Operation
from support.asking import methods, node, python
from support.targets import run_servers


def dialogue(*rules, asked_before=None, **values):
    return Dialogue("charge", Operation(tool="pay", elicitation=list(rules)).elicitation, values, float, asked_before)


def form(message="Pay?", **fields):
    return {"message": message, "requestedSchema": {"properties": fields, "required": list(fields)}}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ({"type": "boolean", "default": False}, True),
        ({"type": "integer", "default": 0}, 0),
        ({"type": "string", "enum": ["No", "Yes"], "default": "No"}, "Yes"),
        ({"type": "string", "oneOf": [{"const": "abort"}, {"const": "confirm"}]}, "confirm"),
        ({"type": "string", "enum": ["card", "bank"], "default": "bank"}, "bank"),
        ({"type": "string", "enum": ["card", "bank"]}, None),
        ({"type": "string", "enum": ["yes, twice", "no"]}, None),
        ({"type": "string"}, None),
    ],
)
def test_with_no_rule_it_says_yes_and_makes_nothing_up(field, value):
    call = dialogue()
    said = answer(form(sure=field), [call])
    assert said == ({"action": "decline"} if value is None else {"action": "accept", "content": {"sure": value}})
    assert ('`elicitation: [{form: {sure: "..."}}]`' in call.doubt) == (value is None)


def test_a_rule_fills_a_field_in_the_type_that_it_has():
    call = dialogue(
        {"message": "Refund", "action": "cancel"}, {"form": {"a": "{amount}", "b": "{amount}", "c": False}}, amount=7
    )
    asked = form(a={"type": "string"}, b={"type": "integer"}, c={"type": "boolean"}, d={"type": "boolean"})
    assert answer(asked, [call])["content"] == {"a": "7", "b": 7, "c": False, "d": True}
    assert answer(form("Refund?"), [call]) == {"action": "cancel"}
    assert not call.doubt


def test_a_retry_says_yes_only_to_what_the_first_call_did():
    first = dialogue(currency="usd")
    answer(form("Pay 10.00 USD, quote q7?"), [first])
    retry = dialogue(asked_before=frozenset(first.accepted), currency="eur")
    assert answer(form("Pay 15.00 EUR, quote q8?"), [retry])["action"] == "accept"
    assert not retry.doubt
    assert answer(form("Pay a second time?"), [retry])["action"] == "decline"
    assert "only on a retry" in retry.doubt


def test_one_call_never_gets_the_values_of_another():
    asked = form(typed={"type": "integer"})
    first, second, third = (dialogue({"form": {"typed": "{amount}"}}, amount=amount) for amount in (1, 2, 3))
    assert answer(asked, [first])["content"] == {"typed": 1}
    assert answer(asked, [second, third]) == {"action": "decline"}
    assert "cannot tell which" in third.doubt
    assert answer(asked, [first, third])["content"] == {"typed": 3}
    assert answer(asked, []) == {"action": "cancel"}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"path": "/pay", "elicitation": []}, "is for a `tool`"),
        ({"tool": "pay", "elicitation": [{"action": "decline", "form": {"a": 1}}]}, "only with `action: accept`"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(settings, words):
    with pytest.raises(ValidationError, match=words):
        Operation(**settings)


def test_a_task_that_asks_is_followed_to_its_end_and_can_be_cancelled(tmp_path):
    done = run_servers(tmp_path, {"sound": node("task"), "flawed": node("task", "fresh-key")}, "cancelled")
    assert done.verdicts == {("sound", "cancelled"): "held", ("flawed", "cancelled"): "violated"}, done.output
    assert {"elicitation/create", "tasks/get", "tasks/result", "tasks/cancel"} <= methods(done, "sound", "cancelled")


def test_on_the_newest_revision_it_confirms_and_a_question_with_no_answer_names_the_key(tmp_path):
    done = run_servers(tmp_path, {"newest": python(discover=True), "typed": node("typed")}, "baseline")
    assert done.verdicts == {("newest", "baseline"): "held", ("typed", "baseline"): "inconclusive"}, done.output
    assert 'elicitation: [{form: {typed: "..."}}]' in " ".join(done.output.split())
