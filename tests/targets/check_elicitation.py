"""Confirmation and tasks under faults, on each SDK, revision and transport. Too long for `make test`."""

import pytest

from support.asking import methods, node, python
from support.targets import run_servers

FAULTS = ("lost-after-commit", "reply-lost", "cancelled", "killed-after-commit", "overlap-after-commit")
WAYS = {
    "node": (node, [], {}),
    "node-task": (node, ["task"], {}),
    "python": (python, [], {"preload": ["mcp.server"]}),
    "python-newest": (python, [], {"discover": True, "preload": ["mcp.server"]}),
    "python-task": (python, ["task"], {"discover": True, "preload": ["mcp.server"]}),
}


@pytest.mark.parametrize("http", [False, True], ids=["stdio", "http"])
@pytest.mark.parametrize("way", WAYS)
def test_each_fault_spares_the_sound_tool_and_catches_the_flawed_one(tmp_path, way, http):
    make, quirks, settings = WAYS[way]
    targets = {
        "sound": make(*quirks, http=http, **settings),
        "flawed": make(*quirks, "fresh-key", http=http, **settings),
    }
    done = run_servers(tmp_path, targets, *FAULTS)
    verdicts = {"sound": "held", "flawed": "violated"}
    expected = {(name, fault): verdict for name, verdict in verdicts.items() for fault in FAULTS}
    assert done.verdicts == expected, done.output
    for fault in ("lost-after-commit", "reply-lost"):
        assert done.findings["sound", fault]["outcomes"] == ["unknown", "succeeded"]
    assert ("tasks/cancel" in methods(done, "sound", "cancelled")) == bool(quirks)


def test_what_it_cannot_answer_is_inconclusive_until_the_key_gives_the_answer(tmp_path):
    page = [{"url": "pay.example"}]
    held = {
        "typed": node("typed", elicitation=[{"form": {"typed": "{amount}"}}]),
        "page": node("page", elicitation=page),
        "python-page": python(tool="pay_on_page", elicitation=page),
        "optional": node("optional"),
        "not-offered": node("optional", elicitation=False),
    }
    doubted = {
        "no-page": (node("page"), "elicitation: [{url:"),
        "no-python-page": (python(tool="pay_on_page"), "elicitation: [{url:"),
        "older": (python("task"), "discover: true"),
        "again": (node("offers-again"), "elicitation: [{message:"),
    }
    targets = held | {name: target for name, (target, _) in doubted.items()}
    done = run_servers(tmp_path, targets, "baseline", "lost-after-commit")
    for name in held:
        assert done.verdicts[name, "lost-after-commit"] == "held", done.output
    for name, (_, words) in doubted.items():
        finding = done.findings[name, "lost-after-commit" if name == "again" else "baseline"]
        assert finding["verdict"] == "inconclusive", done.output
        assert words in str(finding), done.output
    assert "elicitation/create" in methods(done, "optional", "baseline") - methods(done, "not-offered", "baseline")
