"""The example with a web process, a Redis queue, a worker and a receipt."""

import shutil

import pytest
import yaml

from support.containers import base_image, skip_outside_ci
from support.runs import Run, paylab, run
from support.targets import causes, copy_example

FLAWS = {
    "mails-each-event": ("baseline-payment", "effect-repeated"),
    "forgets-unfinished": ("worker-killed-at-write.1", "job-lost-with-worker"),
    "credits-with-receipt": ("worker-killed-as-it-sends.1", "job-applied-again"),
    "trusts-return": ("return-unpaid-untried", "return-trusted"),
    "counts-own-refund": ("own-change-part-refund", "action-misrecorded"),
    "job-credits-again": ("job-before-events", "job-counted"),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_scenario_tells_the_flawed_shop_from_the_sound_one(tmp_path, flaw):
    if not shutil.which("redis-server"):
        skip_outside_ci("redis-server is not installed")
    folder, (scenario, cause) = copy_example("worker-shop", tmp_path), FLAWS[flaw]
    config = yaml.safe_load((folder / "paylab.yaml").read_text())
    targets = {name: config["targets"][name] | {"repeat_baseline": False} for name in ("sound", flaw)}
    (folder / "paylab.yaml").write_text(yaml.safe_dump({"targets": targets}))

    done = run(folder, "-c", "paylab.yaml", "--only", scenario)

    assert done.verdicts == {("sound", scenario): "held", (flaw, scenario): "violated"}, done.output
    assert causes(done.findings[flaw, scenario]) == {("expected-state", cause)}
    if flaw == "credits-with-receipt":
        assert "`receipts` of order-1 was sent again after a kill" in str(done.findings["sound", scenario]["notes"])
        assert paylab("verify", done.folder).returncode == 0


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
