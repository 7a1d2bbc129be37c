"""From a wheel, in folders that hold no copy of the repository."""

import json
import os
import secrets
import signal
import subprocess

import pytest

from support import wheel
from support.background import GATED_RUN, Gate, assert_unjudged, living, printed, shell, started, until
from support.containers import base_image, belongings, docker, image_env
from support.runs import Run

IN_CONTAINERS = ["--runtime", "compose"]


@pytest.fixture(scope="module")
def paylab(tmp_path_factory):
    return wheel.install(tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def launcher_env(tmp_path):
    """Afterwards it removes what the launcher made: the images, and any project that a failed test left."""
    images = f"paylab-test-{secrets.token_hex(4)}"
    yield {**image_env(), "XDG_CACHE_HOME": str(tmp_path / "cache"), "PAYLAB_IMAGES": images}
    for project in projects(tmp_path):
        docker("compose", "-p", project, "down", "--remove-orphans", "--timeout", "0")
    if made := docker("images", "--format", "{{.Repository}}", f"{images}-*").split():
        docker("rmi", "--no-prune", *made)


def projects(tmp_path):
    return {folder.name for folder in tmp_path.glob("cache/paylab/runs/paylab-*")}


def running(project):
    return docker("ps", "-q", "--filter", f"label=com.docker.compose.project={project}").split()


def test_the_wheel_gives_the_ten_verdicts_and_a_pack_that_verifies(paylab, tmp_path):
    where = [
        paylab.with_name("python"),
        "-c",
        "import paylab, paylab_tool; print(paylab.__file__, paylab_tool.__file__)",
    ]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).count(str(paylab.parents[1])) == 2
    result = Run(shell(f"'{paylab}' run && '{paylab}' verify evidence", cwd=tmp_path), tmp_path / "evidence")
    assert result.code == 0, result.output
    assert sorted(result.verdicts.values()) == ["held"] * 7 + ["violated"] * 3


@pytest.mark.long
@pytest.mark.containers
def test_the_launcher_keeps_what_it_is_asked_to_and_clears_only_what_a_killed_run_left(paylab, tmp_path, launcher_env):
    (empty := tmp_path / "mon café").mkdir()
    chosen = ["--only", "lost-after-commit", "--target", "seeded", "--keep"]
    with started([paylab, "run", *IN_CONTAINERS, *chosen], empty, launcher_env) as run:
        code, output = run.finish()
    assert code == 0, output
    assert Run(None, empty / "evidence").verdicts["seeded", "lost-after-commit"] == "violated"
    [kept] = projects(tmp_path)
    before = running(kept)

    gate = Gate(tmp_path / "project")
    (gate.folder / "compose.paylab.yaml").write_text(
        json.dumps({"services": gate.services(base_image("PYTHON_IMAGE"))})
    )
    with started([paylab, *GATED_RUN, *IN_CONTAINERS], gate.folder, launcher_env) as run:
        gate.await_calls(1, run)
        [killed] = projects(tmp_path) - {kept}
        children = run.descendants()
        run.kill()
        until(lambda: not living(children))
    assert running(killed) == []
    assert belongings(killed)

    with started([paylab, *GATED_RUN, *IN_CONTAINERS], gate.folder, launcher_env) as run:
        gate.await_calls(2, run)
        [interrupted] = projects(tmp_path) - {kept}
        assert belongings(killed) == []
        children = run.descendants()
        os.killpg(run.pid, signal.SIGINT)
        assert run.finish()[0] == 128 + signal.SIGINT
    assert (belongings(interrupted), living(children)) == ([], [])
    assert_unjudged(gate.folder / "evidence")

    assert running(kept) == before
    assert len(json.loads(shell(printed(output, "ledger"), cwd=empty).stdout)["movements"]) == 2
    shell(printed(output, "end it"), cwd=empty, check=True)
    assert belongings(kept) == []
