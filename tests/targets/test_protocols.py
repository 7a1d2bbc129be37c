"""Sound servers hold, whichever SDK, revision and transport they use."""

import pytest

from support.targets import bare, node_modules, python_packages, run_servers, server


def methods_sent(done, target):
    messages = done.events(target, "lost-after-commit", "mcp.message")
    return [event["message"].get("method") for event in messages if event["direction"] == "sent"]


def test_servers_without_an_sdk(tmp_path):
    targets = {quirk: bare(quirk) for quirk in ("plain", "modern-only", "noisy", "doubly-encoded")}
    done = run_servers(tmp_path, targets, "lost-after-commit")
    assert done.verdicts == {(name, "lost-after-commit"): "held" for name in targets}, done.output
    assert all(finding["outcomes"] == ["unknown", "succeeded"] for finding in done.findings.values())
    assert "server/discover" not in methods_sent(done, "plain")
    assert methods_sent(done, "modern-only")[:3] == ["initialize", "server/discover", "tools/list"]


def test_a_key_that_no_header_can_hold_may_stay_unpaid_and_a_serial_server_may_overlap(tmp_path):
    done = run_servers(tmp_path, {"bare": bare()}, "key-unicode", "overlap-in-provider")
    assert done.code == 0, done.output
    assert done.findings["bare", "key-unicode"]["ledger"] == []
    assert done.findings["bare", "key-unicode"]["notes"]
    assert len(done.findings["bare", "overlap-in-provider"]["ledger"]) == 1


@pytest.mark.long
def test_sdks_of_version_1_over_stdio_and_http(tmp_path):
    # This version stops serving for good after a method that it does not know.
    python = {"PYTHONPATH": str(python_packages("mcp==1.9.4", "pydantic==2.11.7"))}
    node = {"NODE_PATH": str(node_modules("stripe-mcp"))}
    targets = {
        "python": server("python", "on_sdk_1.py", env=python),
        "python-http": server("python", "on_sdk_1.py", "{port}", env=python, transport="http"),
        "node-http": server("node", "on_sdk_1.cjs", "{port}", env=node, transport="http"),
    }
    done = run_servers(tmp_path, targets, "reply-lost")
    assert done.verdicts == {(name, "reply-lost"): "held" for name in targets}, done.output
    assert all(finding["outcomes"] == ["unknown", "succeeded"] for finding in done.findings.values())
    calls = [event for event in done.events("python-http", "reply-lost", "tap.request") if event["fault"]]
    assert [event["path"] for event in calls] == ["/mcp/"]
