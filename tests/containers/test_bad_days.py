"""Bad days in containers, through the command. The launcher's are in test_installed.py."""

import re

import pytest

from support.background import GATED_RUN, Gate, assert_unjudged, started
from support.containers import base_image, docker
from support.engine_relay import Relay
from support.runs import Run

pytestmark = pytest.mark.containers


@pytest.fixture
def gate(compose_lab):
    gate = Gate(compose_lab.folder)
    compose_lab.override(gate.services(base_image("PYTHON_IMAGE")))
    return gate


def start(lab, *options):
    return started(lab.command(*lab.harness_arguments(*GATED_RUN, options=options)), env=lab.env)


def case_containers(lab):
    labels = ["--filter", f"label=com.docker.compose.project={lab.name}", "--filter", "label=paylab.run"]
    return set(docker("ps", "-aq", *labels).split())


def test_a_provider_that_will_not_start_blames_the_lab(compose_lab):
    compose_lab.override({"provider": {"command": ["python", "-c", "exit('a broken image')"]}})
    run = Run(compose_lab.paylab("run", "--only", "baseline", "--target", "fixed"), compose_lab.folder / "evidence")
    assert run.code == 2
    assert re.search(r"LAB ERROR +The lab's provider exited .* not tested.*a broken image", run.output, re.DOTALL)
    assert_unjudged(run.folder)


def test_a_lost_engine_gives_no_verdict(compose_lab, gate, tmp_path_factory, request):
    # A socket's path must be short.
    relay = Relay(path := tmp_path_factory.mktemp("s") / "relay")
    request.addfinalizer(relay.cut)
    compose_lab.env["PAYLAB_DOCKER_SOCKET"] = str(path)
    with start(compose_lab) as run:
        gate.await_calls(1, run)
        relay.cut()
        gate.open()
        code, output = run.finish()
    assert code == 2
    assert re.search("LAB ERROR +The Docker engine did not answer", output)
    assert_unjudged(gate.folder / "evidence")


@pytest.mark.long
def test_the_next_run_clears_a_killed_run_and_spares_a_live_one(compose_lab, gate):
    with start(compose_lab) as live:
        gate.await_calls(1, live)
        spared = case_containers(compose_lab)
        with start(compose_lab, "--name", f"{compose_lab.name}-doomed") as doomed:
            gate.await_calls(2, live, doomed)
            left = case_containers(compose_lab) - spared
            docker("kill", f"{compose_lab.name}-doomed")
            doomed.finish()
        assert (len(spared), len(left)) == (3, 3)
        with start(compose_lab) as following:
            gate.await_calls(3, live, following)
            assert spared <= case_containers(compose_lab)
            gate.open()
            assert (live.finish()[0], following.finish()[0]) == (0, 0)
    assert not left & case_containers(compose_lab)
    assert Run(None, gate.folder / "evidence").verdicts == {("gated", "baseline"): "held"}
