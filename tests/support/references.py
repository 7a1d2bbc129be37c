"""Runs suite `database` on a config of reference targets, and compares the findings with each target's `reference`."""

import yaml

from support.runs import run


def references(folder):
    targets = yaml.safe_load((folder / "paylab.yaml").read_text())["targets"]
    return {name: target["reference"] for name, target in targets.items()}


def aim_at(folder, postgres):
    """Rewrites the config in a copy of its folder, for the tests' own server."""
    config = folder / "paylab.yaml"
    targets = yaml.safe_load(config.read_text())["targets"]
    aimed = {name: target | {"database": postgres.url("shop")} for name, target in targets.items()}
    config.write_text(yaml.safe_dump({"targets": aimed}))
    return config


def play(folder, config, name, *selection):
    return run(folder, "-c", config, "--runtime", "process", "--jobs", 2, "--target", name, *selection)


def assert_as_referenced(done, reference):
    """paylab itself exits with 1 if a sound target is blamed, or a scenario under `caught_by` misses the flaw."""
    assert done.code == 0, done.output
    played = [finding for finding in done.findings.values() if finding["verdict"] != "skipped"]
    assert any(finding["suite"] == "database" for finding in played), done.output
    assert not any(finding["doubts"] for finding in played), done.output
    violated = {finding["scenario"]: finding for finding in played if finding["verdict"] == "violated"}
    assert bool(violated) == reference.get("flawed", False), done.output
    for scenario in reference.get("caught_by", ()):
        assert scenario in violated, done.output
        assert violated[scenario]["violations"][0]["cause"] in reference["causes"], done.output
