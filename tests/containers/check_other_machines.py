"""`make other-machines`. The tests share one clone of the last commit, made with autocrlf, in this order."""

import json
import secrets
import subprocess
from types import SimpleNamespace

import pytest

from support.background import GATED_RUN, PAYLAB, Gate, shell
from support.containers import OWN_SERVICES, ROOT, TIMEOUT_S, base_image, belongings, docker, image_env
from support.engine_relay import Relay
from support.runs import Run
from support.windows import as_on_windows

pytestmark = pytest.mark.containers

ONE_CASE = "run --only baseline --target fixed"
# Only the harness asks the engine for a container with this label.
FROM_THE_HARNESS = b'"paylab.template"'


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    name, parent = f"paylab-test-{secrets.token_hex(4)}", tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "clone", "-q", "-c", "core.autocrlf=true", ROOT, parent / name], check=True, timeout=60)
    # The build cache would otherwise give it the very images that other projects use.
    own_images = {service: {"build": {"labels": {"paylab.test": name}}} for service in OWN_SERVICES}
    (parent / name / "compose.override.yaml").write_text(json.dumps({"services": own_images}))
    (parent / "scratch").mkdir()
    env = {**image_env(), "PAYLAB_SCRATCH": str(parent / "scratch")}

    def run(line, **more):
        options = {"cwd": parent / name, "env": env | more, "stdin": subprocess.DEVNULL, "timeout": 2 * TIMEOUT_S}
        done = subprocess.run(line, shell=True, capture_output=True, text=True, **options)
        return Run(done, parent / name / "evidence")

    yield SimpleNamespace(name=name, run=run)
    shell(f"docker compose -p {name} down --timeout 0", check=True)
    if made := docker("images", "--format", "{{.Repository}}", f"{name}-*").split():
        docker("rmi", "--no-prune", *made)


@pytest.fixture
def relay(tmp_path_factory):
    """The engine, at a socket of this test's own. A socket's path must be short."""
    path = tmp_path_factory.mktemp("s") / "docker.sock"
    relay = Relay(path)
    yield SimpleNamespace(folder=str(path.parent), host=f"unix://{path}", carried=relay.carried)
    relay.cut()


def up(clone, options=""):
    """The ids of the images that its cases were made from."""
    run = clone.run(f"docker compose up {options} --exit-code-from harness harness")
    assert run.code == 0, run.output
    assert sorted(run.verdicts.values()) == ["held"] * 7 + ["violated"] * 3
    return {image for each in json.loads((run.folder / "sha256.json").read_text())["images"].values() for image in each}


def test_up_passes_again_after_its_images_were_removed_and_built_again(clone):
    first = up(clone)
    containers = belongings(clone.name)
    assert clone.run("docker compose stop --timeout 0").code == 0
    docker("rmi", "--force", "--no-prune", *(f"{clone.name}-{service}" for service in OWN_SERVICES))
    assert first.isdisjoint(docker("images", "--all", "--quiet", "--no-trunc").split())
    assert belongings(clone.name) == containers
    # With the containerd image store, Compose 5.4 and later keep the containers unasked.
    second = up(clone, "--no-recreate")
    assert (len(first), len(second), first & second) == (3, 3, set())


def test_compose_follows_docker_host_to_the_socket_of_a_rootless_engine(clone, relay):
    run = clone.run(
        f"docker compose run --rm --no-deps -T harness {ONE_CASE}", DOCKER_HOST=relay.host, XDG_RUNTIME_DIR=relay.folder
    )
    assert run.code == 0, run.output
    assert FROM_THE_HARNESS in relay.carried


def test_a_socket_that_leads_to_no_engine_is_named_as_the_cause(clone, tmp_path):
    run = clone.run(f"docker compose run --rm --no-deps -T harness {ONE_CASE}", PAYLAB_DOCKER_SOCKET=str(tmp_path))
    assert (run.code, "set PAYLAB_DOCKER_SOCKET" in run.output) == (2, True), run.output


def test_a_network_on_which_the_host_has_an_address_is_refused(clone):
    # What podman-compose would read.
    compose = f"docker compose -p {clone.name}-open -f compose.yaml -f podman-compose.yaml"
    try:
        run = clone.run(f"{compose} run --rm --no-deps -T harness {ONE_CASE}", PAYLAB_IMAGES=f"{clone.name}-open")
    finally:
        clone.run(f"{compose} down")
    assert (run.code, "could reach the host's services" in run.output) == (2, True), run.output


@pytest.fixture
def project(clone, tmp_path):
    gate = Gate(tmp_path / "project")
    gate.open()
    services = gate.services(base_image("PYTHON_IMAGE"))
    (gate.folder / "compose.paylab.yaml").write_text(json.dumps({"services": services}))
    env = {**image_env(), "XDG_CACHE_HOME": str(tmp_path / "cache"), "PAYLAB_IMAGES": f"{clone.name}-launched"}
    yield SimpleNamespace(folder=gate.folder, env=env, argv=[*GATED_RUN, "--runtime", "compose"])
    assert Run(None, gate.folder / "evidence").verdicts == {("gated", "baseline"): "held"}
    assert list(tmp_path.glob("cache/paylab/runs/*")) == []


def test_the_launcher_follows_docker_host_to_any_socket(project, relay):
    env = project.env | {"DOCKER_HOST": relay.host}
    subprocess.run([*PAYLAB, *project.argv], cwd=project.folder, env=env, check=True, timeout=2 * TIMEOUT_S)
    assert FROM_THE_HARNESS in relay.carried


def test_the_launcher_needs_nothing_that_windows_lacks(project):
    [(code, output)] = as_on_windows([" ".join(project.argv)], project.folder, project.env).values()
    assert code == 0, output
