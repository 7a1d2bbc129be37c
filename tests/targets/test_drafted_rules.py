"""The rule that paylab offers for an unmatched reply can be pasted, and tells that reply from its opposite."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from paylab.checks.drafted_rule import draft_rule
from paylab.config.operations import LookupRule, OutcomeRule
from paylab.trace.events import Reply
from paylab.trace.replies import read
from support.runs import run
from support.targets import bare, run_servers

FIRST_ID, SECOND_ID = "pi_3Nq8xKAbCdEfGhIjKlMn", "pi_ZyXwVuTsRqPoNmLkJiHg"


def pasted(reply, model=OutcomeRule):
    return [model.model_validate(rule) for rule in yaml.safe_load(draft_rule(reply, lookup=model is LookupRule))]


def text(value):
    return Reply(texts=[value if isinstance(value, str) else json.dumps(value)])


def wrapped(value):
    """As the Python SDK sends a tool's text."""
    return Reply(texts=[value], structured={"result": value})


@pytest.mark.parametrize(
    "reply",
    [
        lambda id, word: text({"id": id, "status": word}),
        lambda id, word: text(json.dumps(json.dumps({"id": id, "status": word}))),
        lambda id, word: text({"ok": True, "payment": {"id": id, "status": word}}),
        lambda id, word: text({"data": [{"id": id, "state": word}]}),
        lambda id, word: text({"id": id, "ok": word == "succeeded"}),
        lambda id, word: text(f"💳 Payment {id} {word}."),
        lambda id, word: text(json.dumps(f'{id}: "payment {word}"\nThank you')),
        lambda id, word: wrapped(json.dumps({"id": id, "status": word})),
        lambda id, word: wrapped(f"Payment {id} {word}"),
        lambda id, word: Reply(texts=[f"<p>{id} {word}</p>"], status=200),
    ],
)
@pytest.mark.parametrize(("word", "opposite"), [("succeeded", "failed"), ("failed", "succeeded")])
def test_it_matches_the_same_reply_about_another_payment_and_not_its_opposite(reply, word, opposite):
    rules = pasted(reply(FIRST_ID, word))
    assert read(reply(SECOND_ID, word), rules) == word
    assert read(reply(SECOND_ID, opposite), rules) == "unmatched"


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [({"status": "succeeded"}, "found"), ({"found": False}, "not_found"), ("No such order", "not_found")],
)
def test_a_lookup_gets_a_lookups_outcome(reply, outcome):
    assert read(text(reply), pasted(text(reply), LookupRule)) == outcome


NAMES = st.sampled_from(["status", "ok", "result", "data"]) | st.text(max_size=5)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from(["no", "failed", "null"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3) | inner.map(json.dumps),
    max_leaves=6,
)


@given(st.lists(st.text() | VALUES.map(json.dumps), max_size=2), VALUES, st.booleans(), st.sampled_from([None, 502]))
def test_it_always_loads_and_matches_its_own_reply(texts, structured, is_error, status):
    reply = Reply(texts=texts, structured=structured, is_error=is_error, status=status)
    for model in (OutcomeRule, LookupRule):
        assert read(reply, pasted(reply, model)) != "unmatched"


def test_pasting_what_the_terminal_shows_leads_to_a_verdict(tmp_path):
    config = bare("prose")
    del config["outcomes"]
    done = run_servers(tmp_path, {"prose": config}, "baseline")
    assert done.code == 3
    assert "💳 Payment C1 succeeded." in done.output
    [rule] = [line.strip() for line in done.output.splitlines() if line.strip().startswith("- {")]
    file = tmp_path / "paylab.yaml"
    file.write_text(yaml.safe_dump({"targets": {"prose": config}}) + f"    outcomes:\n      {rule}\n")
    assert run(tmp_path, "-c", file, "--only", "baseline").verdicts == {("prose", "baseline"): "held"}
