"""The tables that tie the engine together have no gaps, and the harness knows no dialect."""

import re
from typing import get_args

from paylab.checks.invariants import INVARIANTS
from paylab.checks.rules import CORRECTIONS
from paylab.config.steps import NEEDS, Step
from paylab.play.steps import HANDLERS
from paylab.trace.vocabulary import Invariant
from support.runs import ROOT


def test_every_step_has_a_handler_and_every_invariant_a_check():
    assert HANDLERS.keys() == {*Step.model_fields, "send"}
    assert NEEDS.keys() <= HANDLERS.keys()
    assert INVARIANTS.keys() == set(get_args(Invariant))


def test_the_manual_lists_every_correction_of_the_rules():
    page = (ROOT / "docs" / "evidence.md").read_text()
    assert re.findall(r"^\| (\d+) \| (.*Before.*) \|$", page, re.M) == [
        (str(n), words) for n, words in CORRECTIONS.values()
    ]


def test_the_player_and_the_explorer_know_no_event_name_id_prefix_or_path_of_a_provider():
    of_a_dialect = re.compile(
        r"payment_intent|\b(charge|refund)\.[a-z]+ed\b|/v1\b|/charges|\b(pi|ch|re|pm|sk|evt|whsec)_"
    )
    sources = [
        path
        for folder in ("play", "runner", "faults", "explore")
        for path in (ROOT / "harness" / "paylab" / folder).rglob("*.py")
    ]
    assert len(sources) > 30
    assert {path.name: found[0] for path in sources if (found := of_a_dialect.search(path.read_text()))} == {}
