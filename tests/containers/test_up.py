"""The way in that the README gives, and looking around afterwards. The tests share one project, in this order."""

import json
import os

import pytest

from support.background import printed
from support.containers import ComposeLab, belongings
from support.runs import Run

pytestmark = pytest.mark.containers

LAB_SERVICES = {"provider": "provider", "proxy": "proxy", "target": "tool"}
AMOUNTS = {
    "baseline": {"seeded": ("held", [1000]), "fixed": ("held", [1000])},
    "lost-after-commit": {"seeded": ("violated", [1000, 1000]), "fixed": ("held", [1000])},
    "lost-before-commit": {"seeded": ("held", [1000]), "fixed": ("held", [1000])},
    "changed-amount": {"seeded": ("violated", [1000, 1500]), "fixed": ("held", [1000])},
    "status-after-loss": {"seeded": ("violated", [1000]), "fixed": ("held", [1000])},
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with ComposeLab(tmp_path_factory.mktemp("up")) as lab:
        if os.getuid() == 0:
            os.chown(lab.folder, 1234, 2345)
        yield lab


@pytest.fixture(scope="module")
def core(lab):
    core = Run(lab.shell("docker compose up --exit-code-from harness harness"), lab.folder / "evidence")
    assert core.code == 0, core.output
    assert core.findings and core.trace, "read now, since a later run moves them aside"
    return core


def parts(run, target, scenario):
    return {LAB_SERVICES[part["name"]]: part["id"] for part in run.events(target, scenario, "part.started")}


def running(lab):
    listed = lab.shell("docker compose ps --no-trunc --format json").stdout.splitlines()
    return {each["Service"]: each["ID"] for each in map(json.loads, listed)}


def test_it_gives_the_ten_verdicts(core):
    got = {key: (each["verdict"], [move["amount"] for move in each["ledger"]]) for key, each in core.findings.items()}
    assert got == {(target, scenario): row[target] for scenario, row in AMOUNTS.items() for target in row}


def test_the_ten_cases_used_thirty_containers(core):
    assert len({container for case in core.findings for container in parts(core, *case).values()}) == 30


def test_the_evidence_belongs_to_the_owner_of_the_folder(lab, core):
    owners = {(path.stat().st_uid, path.stat().st_gid) for path in [lab.folder, *lab.folder.rglob("*")]}
    assert len(owners) == 1


def test_ps_logs_and_exec_show_the_last_case(lab, core):
    assert running(lab) == parts(core, "fixed", "status-after-loss")
    assert "GET '/charges'" in lab.shell("docker compose logs provider").stdout
    assert lab.shell("docker compose exec tool id -u").stdout == "10001\n"
    assert "timeout, downstream" in lab.shell("docker compose exec proxy python -m paylab_proxy toxics").stdout


def test_the_printed_rerun_command_works_and_keep_leaves_that_case(lab, core):
    again = Run(lab.shell(f"{printed(core.output, 'rerun')} --keep"), core.folder)
    assert again.code == 0, again.output
    assert again.verdicts["seeded", "lost-after-commit"] == "violated"
    assert running(lab) == parts(again, "seeded", "lost-after-commit")
    assert len(json.loads(lab.shell(printed(again.output, "ledger")).stdout)["movements"]) == 2


def test_paylab_up_is_refused_there_with_the_reason(lab):
    refused = lab.shell("docker compose run --rm --no-deps -T harness up --forward-to localhost:3000/hook")
    assert (refused.returncode, "does not run under Compose" in refused.stderr) == (2, True), refused.stderr


def test_down_leaves_nothing(lab, core):
    assert belongings(lab.name)
    lab.compose("down", check=True)
    assert belongings(lab.name) == []


def test_the_provider_runs_alone(lab):
    lab.compose("down", check=True)
    lab.compose("up", "--wait", "provider", check=True)
    assert list(running(lab)) == ["provider"]
    ledger = lab.shell("docker compose exec provider python -m paylab_provider ledger")
    assert json.loads(ledger.stdout)["movements"] == []
