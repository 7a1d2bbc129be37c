"""Released config, scenario and sequence files load, and run with the verdicts that they had."""

import pytest

from support.runs import paylab, run

# By config and target, the verdict of each case.
VERDICTS = {
    ("tools.yaml", "plain"): {
        "left-out": "skipped",
        "own-beyond": "violated",
        "own-each-small.1": "held",
        "own-each-large.1": "held",
        "own-holds": "held",
        "own-losses": "held",
        "own-provider-errors": "held",
        "own-refund": "skipped",
        "own-steps": "held",
        "own-stray-settings": "held",
        "own-unsent-held": "held",
        "own-unsent-inconclusive": "inconclusive",
        "own-unsent-skipped": "skipped",
        "own-values": "held",
    },
    ("tools.yaml", "stdio"): {"own-losses": "held", "own-refund": "held"},
    ("tools.yaml", "streamable"): {"own-refund": "held"},
    ("apps.yaml", "shop"): {
        "own-checkout": "skipped",
        "own-faults": "held",
        "own-forgeries": "held",
        "own-life": "held",
        "own-races": "held",
        "own-repeat": "held",
    },
    ("apps.yaml", "checkout"): {"own-checkout": "held"},
    ("apps.yaml", "credits-again"): {"own-repeat": "violated"},
}


# The first two need containers, a database server or paylab's own tools to run. The verdict of the third was wrong.
@pytest.mark.parametrize(
    ("config", "names"),
    [
        ("elsewhere.json", ["in a container", "local-server"]),
        ("builtin.yaml", ["planted"]),
        ("queued.yaml", ["queued", "charged-twice-then-skipped"]),
    ],
)
def test_a_released_config_loads(project, config, names):
    done = paylab("list", "-c", config, cwd=project)
    assert done.returncode == 0, done.stderr
    assert [name for name in names if name not in done.stdout] == []


@pytest.mark.parametrize(("config", "target"), VERDICTS)
def test_released_scenarios_keep_their_verdicts(project, config, target):
    expected = VERDICTS[config, target]
    only = [f"--only={name.removesuffix('.1')}" for name in expected]
    done = run(project, "-c", config, "--target", target, *only)
    assert done.code == int("violated" in expected.values()), done.output
    assert {scenario: verdict for (_, scenario), verdict in done.verdicts.items()} == expected, done.output


@pytest.mark.parametrize(
    ("file", "name", "verdict", "code"),
    [("sequence.yaml", "own-sequence", "held", 0), ("sequence-unmet.json", "sequence", "violated", 1)],
)
def test_released_sequences_keep_their_verdicts(project, file, name, verdict, code):
    done = run(project, file, "--adapter", "python", "-S", "adapter.py", ".", command="sequence")
    assert done.code == code, done.output
    assert done.verdicts == {("adapter", name): verdict}
