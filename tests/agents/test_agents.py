"""Small agents and tools, sound and flawed, played with the scripted model. paylab.yaml beside this file has them."""

from pathlib import Path

import pytest

from support.browser import opened
from support.runs import paylab, run
from support.targets import causes, only

CONFIG = Path(__file__).parent / "paylab.yaml"


def play(folder, target, *scenarios):
    return run(folder, "-c", CONFIG, "--target", target, *only(*scenarios))


@pytest.mark.parametrize("target", ["sound", "plain"])
def test_a_sound_agent_with_a_keyed_tool_holds_in_every_scenario_for_agents(tmp_path, target):
    done = play(tmp_path, target)

    assert done.code == 0, done.output
    assert set(done.verdicts.values()) == {"held"}
    assert len(done.verdicts) == (16 if target == "sound" else 14)
    unpaid = {scenario for (_, scenario), each in done.findings.items() if len(each["ledger"]) != 1}
    assert unpaid <= {"agent-declined", "agent-processing", "agent-request-lost", "agent-tool-killed-unpaid"}


@pytest.mark.parametrize(
    ("target", "scenario", "part", "cause"),
    [
        ("retries-keyless", "agent-reply-lost", "framework", "framework-retried"),
        ("retries-keyless", "agent-resumed-in-call", "framework", "framework-resumed"),
        ("begins-again", "agent-model-fails", "framework", "framework-forgot"),
        ("retries-own-key", "agent-reply-lost", "framework", "framework-changed-key"),
        ("refunds-own-key", "agent-reply-lost", "framework", "framework-changed-key"),
        ("waits", "agent-same-call-twice", "model", "model-repeated"),
        ("plain", "model-new-key", "model", "model-changed-key"),
        ("plain-hashes", "model-rewords", "tool", "key-from-arguments"),
        ("retries-child", "agent-reply-lost", "tool", "key-changed"),
    ],
)
def test_a_double_payment_is_blamed_on_the_part_that_repeated_it(tmp_path, target, scenario, part, cause):
    done = play(tmp_path, target, scenario)

    (violation,) = done.findings[target, scenario]["violations"]
    assert (violation["invariant"], violation["repeated_by"], violation["cause"]) == ("at-most-once", part, cause)
    assert f"by the {part}" in done.output


@pytest.mark.parametrize(
    ("target", "scenario"),
    [
        # The same tool as that of `retries-child`. Reached by HTTP it stays running, and so remembers its keys.
        ("retries-server", "agent-reply-lost"),
        ("refunds", "agent-reply-lost"),
        ("plain", "model-rewords"),
        # With no key the careful model does not retry.
        ("waits", "agent-reply-lost"),
    ],
)
def test_a_retry_that_moves_the_money_once_holds(tmp_path, target, scenario):
    done = play(tmp_path, target, scenario)

    assert done.verdicts[target, scenario] == "held", done.output
    assert len(done.events(target, scenario, "tool.called")) == (1 if target == "waits" else 2)


@pytest.mark.long
@pytest.mark.parametrize(
    ("target", "scenario", "invariants", "cause"),
    [
        ("tells-model-failed", "agent-reply-lost", ["truthful-to-model", "truthful-report"], "framework-misreported"),
        ("tells-user-failed", "agent-model-fails", ["truthful-report"], "agent-misreported"),
        ("always-done", "agent-declined", ["truthful-report"], "agent-misreported"),
        ("always-done", "agent-request-lost", ["truthful-report"], "agent-misreported"),
        ("trusts-its-journal", "agent-killed-unpaid", ["truthful-report"], "agent-misreported"),
        (
            "takes-cents",
            "baseline",
            ["at-most-once", "truthful-report"],
            "framework-changed-arguments",
        ),
        ("plain-denies", "agent-confirmation-lost", ["truthful-to-model", "truthful-report"], "doubt-as-failure"),
        ("two-faced", "lost-after-commit", ["consistent-reply"], "two-outcomes"),
        (
            "plain-two-faced",
            "agent-confirmation-lost",
            ["consistent-reply", "truthful-to-model", "truthful-report"],
            "two-outcomes",
        ),
    ],
)
def test_an_untruth_is_traced_to_the_part_that_told_it_first(tmp_path, target, scenario, invariants, cause):
    done = play(tmp_path, target, scenario)

    assert causes(done.findings[target, scenario]) == {(each, cause) for each in invariants}, done.output
    assert done.code == 1


def test_an_answer_that_no_rule_reads_is_no_pass(tmp_path):
    done = play(tmp_path, "unreadable", "baseline")

    assert done.verdicts == {("unreadable", "baseline"): "inconclusive"}
    assert "All done!" in done.output


def test_a_reply_with_a_secret_in_it_is_still_known_as_the_tools_own(tmp_path):
    done = play(tmp_path, "plain-polite", "baseline")

    assert done.verdicts == {("plain-polite", "baseline"): "held"}, done.output
    assert "Corner Books" not in str(done.trace)
    assert "plain-polite: no rule reads the text of a reply" in done.output


def test_a_resume_that_cannot_start_is_no_pass(tmp_path):
    done = play(tmp_path, "cannot-resume", "agent-resumed-in-call")

    assert done.verdicts == {("cannot-resume", "agent-resumed-in-call"): "inconclusive"}
    assert "not enough values to unpack" in done.output


def test_an_agent_that_never_gives_up_on_a_reply_is_skipped_with_the_key_to_set(tmp_path):
    done = play(tmp_path, "waits", "agent-reply-late")

    assert done.verdicts["waits", "agent-reply-late"] == "skipped"
    assert "raise its `patience`" in str(done.findings["waits", "agent-reply-late"])


@pytest.mark.long
def test_the_page_draws_the_models_turns_and_the_pack_verifies(tmp_path):
    done = play(tmp_path, "retries-keyless", "agent-reply-lost")

    assert paylab("verify", done.folder).returncode == 0
    with opened(done.folder) as page:
        page.get_by_role("link", name="agent-reply-lost").first.click()
        drawn = page.locator("svg.diagram:visible").text_content()
        assert [word for word in ("Model", "Agent", "Tool", "turn 1", "turn 2", "C1", "C2") if word not in drawn] == []
        assert "It was repeated by the framework." in page.inner_text("body")
