"""Each flawed example is caught for the right reason, and each sound one holds."""

import shutil

import pytest
import yaml

from support.containers import base_image
from support.runs import Run, run
from support.targets import EXAMPLES, causes, copy_example, node_modules, only

FALSE_FAILURE = ("truthful-report", "doubt-as-failure")


def run_example(example, parent, *scenarios):
    return run(copy_example(example, parent), "-c", "paylab.yaml", *only(*scenarios))


def assert_stripes_server_is_caught(done):
    assert done.verdicts["stripe-mcp", "baseline"] == "held", done.output
    finding = done.findings["stripe-mcp", "lost-after-commit"]
    assert causes(finding) == {("at-most-once", "keyless-operation"), FALSE_FAILURE}
    assert finding["outcomes"] == ["failed", "succeeded"]
    assert [(entry["kind"], entry["amount"]) for entry in finding["ledger"]] == [("refund", 1000)] * 2
    assert "Failed to create refund" in done.output
    assert "offers no way to retry safely" in done.output


def test_python_on_stripes_sdk_through_intercept(tmp_path):
    done = run_example("python-stripe", tmp_path, "lost-after-commit")
    assert done.code == 1, done.output
    assert causes(done.findings["flawed", "lost-after-commit"]) == {("at-most-once", "key-changed"), FALSE_FAILURE}
    sound = done.findings["sound", "lost-after-commit"]
    assert (sound["verdict"], sound["outcomes"], len(sound["ledger"])) == ("held", ["unknown", "succeeded"], 1)


def test_a_node_checkout_that_creates_and_then_confirms(tmp_path):
    expected = {
        "lost-after-commit": set(),
        "killed-after-commit": {("at-most-once", "key-changed-on-restart")},
        "processing-fails.refund": {("truthful-report", "pending-as-final")},
        "changed-amount-after-success": set(),
    }
    done = run_example("node-stripe", tmp_path, *expected)
    assert done.code == 1, done.output
    assert {name: causes(done.findings["flawed", name]) for name in expected} == expected
    assert [done.verdicts["sound", name] for name in expected] == ["held"] * len(expected)
    [faulted] = [event for event in done.events("sound", "killed-after-commit", "tap.request") if event["fault"]]
    assert faulted["path"].endswith("/confirm")


def test_stripes_own_server(tmp_path):
    assert_stripes_server_is_caught(run_example("stripe-mcp", tmp_path, "baseline", "lost-after-commit"))


@pytest.mark.long
@pytest.mark.containers
def test_stripes_own_server_and_the_node_checkout_as_compose_services(compose_lab, tmp_path):
    targets, services = {}, {}
    for example, name in (("stripe-mcp", "stripe-mcp"), ("node-stripe", "sound")):
        folder = copy_example(example, tmp_path)
        # A link would lead out of the mount.
        (folder / "node_modules").unlink()
        shutil.copytree(node_modules(example), folder / "node_modules", symlinks=True)
        targets[name] = yaml.safe_load((EXAMPLES / example / "paylab.yaml").read_text())["targets"][name]
        service = yaml.safe_load((EXAMPLES / example / "compose.paylab.yaml").read_text())["services"][name]
        volumes = [volume.replace(".", str(folder), 1) for volume in service["volumes"]]
        services[name] = service | {"image": base_image("NODE_IMAGE"), "volumes": volumes}
    del targets["sound"]["refund"]
    compose_lab.override(services)
    (compose_lab.folder / "paylab.yaml").write_text(yaml.safe_dump({"targets": targets}))
    ended = compose_lab.paylab("run", "-c", "paylab.yaml", *only("baseline", "lost-after-commit"))
    done = Run(ended, compose_lab.folder / "evidence")
    assert done.code == 1, done.output
    assert_stripes_server_is_caught(done)
    assert done.verdicts["sound", "lost-after-commit"] == "held"
