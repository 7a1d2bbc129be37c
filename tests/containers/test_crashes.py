"""Kills and overlaps do to containers what they do to processes."""

import pytest

from support.runs import Run

pytestmark = pytest.mark.containers

# One for each way in which a stage takes part. The others differ only in what the tap does.
KILLS = {"killed-after-commit": "target", "killed-request-lands": "target", "provider-restart": "provider"}
OVERLAPS = ["overlap-in-provider", "overlap-two-instances"]


@pytest.mark.long
def test_hardened_holds_through_crashes_and_overlaps(compose_lab):
    only = [word for scenario in (*KILLS, *OVERLAPS) for word in ("--only", scenario)]
    run = Run(compose_lab.paylab("run", "--target", "hardened", *only), compose_lab.folder / "evidence")
    assert run.code == 0, run.output
    assert {run.verdicts["hardened", scenario] for scenario in (*KILLS, *OVERLAPS)} == {"held"}
    for scenario, part in KILLS.items():
        assert [event["name"] for event in run.events("hardened", scenario, "part.killed")] == [part]
    for scenario in OVERLAPS:
        calls = [event["type"] for event in run.events("hardened", scenario, "call.sent", "call.ended")]
        assert calls[:2] == ["call.sent", "call.sent"]
