"""The example with a web process, a Redis queue, a worker and a receipt."""

import shutil

import pytest
import yaml

from support.containers import base_image, skip_outside_ci
from support.runs import Run, paylab, run
from support.targets import causes, copy_example, only

FLAWS = {
    "mails-each-event": ("baseline-payment", "effect-repeated"),
    "forgets-unfinished": ("worker-killed-at-write.1", "job-lost-with-worker"),
    "credits-with-receipt": ("worker-killed-as-it-sends.1", "job-applied-again"),
    "trusts-return": ("return-unpaid-untried", "return-trusted"),
    "counts-own-refund": ("own-change-part-refund", "action-misrecorded"),
    "job-credits-again": ("job-before-events", "job-counted"),
}


def run_shop(parent, name, *scenarios):
    if not shutil.which("redis-server"):
        skip_outside_ci("redis-server is not installed")
    folder = copy_example("worker-shop", parent)
    target = yaml.safe_load((folder / "paylab.yaml").read_text())["targets"][name] | {"repeat_baseline": False}
    (folder / "paylab.yaml").write_text(yaml.safe_dump({"targets": {name: target}}))
    return run(folder, "-c", "paylab.yaml", *only(*scenarios))


@pytest.mark.long
def test_the_sound_shop_holds_wherever_a_flawed_one_is_caught(tmp_path):
    scenarios = [scenario for scenario, _ in FLAWS.values()]
    done = run_shop(tmp_path, "sound", *scenarios)

    assert done.verdicts == {("sound", scenario): "held" for scenario in scenarios}, done.output
    notes = done.findings["sound", "worker-killed-as-it-sends.1"]["notes"]
    assert "`receipts` of order-1 was sent again after a kill" in str(notes)
    assert paylab("verify", done.folder).returncode == 0


@pytest.mark.long
@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flawed_shop_is_caught_for_its_cause(tmp_path, flaw):
    scenario, cause = FLAWS[flaw]
    done = run_shop(tmp_path, flaw, scenario)

    assert done.verdicts == {(flaw, scenario): "violated"}, done.output
    assert causes(done.findings[flaw, scenario]) == {("expected-state", cause)}
    if flaw == "credits-with-receipt":
        assert paylab("verify", done.folder).returncode == 0


@pytest.mark.long
@pytest.mark.containers
def test_a_worker_is_killed_in_its_own_container(compose_lab):
    folder, flaw = copy_example("worker-shop", compose_lab.folder), "credits-with-receipt"
    build = {"context": str(folder), "args": ["PYTHON_IMAGE"]}
    shop = {"build": build, "image": f"{compose_lab.env['PAYLAB_IMAGES']}-worker-shop"}
    compose_lab.override({"redis": {"image": base_image("REDIS_IMAGE")}, "worker-shop": shop})
    scenario, cause = FLAWS[flaw]

    ran = compose_lab.paylab("run", "-c", "worker-shop/paylab.yaml", "--target", flaw, "--only", scenario)

    done = Run(ran, compose_lab.folder / "evidence")
    assert causes(done.findings[flaw, scenario]) == {("expected-state", cause)}, done.output
