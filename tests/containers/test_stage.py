"""What a user's own service gets from a stage. One run of project/inside_the_harness.py feeds every test."""

import ipaddress
import json
import os
import shutil
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest

from paylab import limits
from paylab.stages.base import worker_name
from support.containers import ComposeLab, base_image, belongings, docker

pytestmark = pytest.mark.containers

TARGET_UID = 4321


@pytest.fixture(scope="module")
def seen(tmp_path_factory, request):
    with ComposeLab(tmp_path_factory.mktemp("stage")) as lab:
        shutil.copytree(Path(__file__).with_name("project"), lab.folder, dirs_exist_ok=True)
        if os.getuid() == 0:
            os.chown(lab.folder, 1234, 1234)
        # A stand-in: the refusal goes by the name, so no container is ever given the real socket.
        (lab.folder / "docker.sock").touch()
        python = {"image": base_image("PYTHON_IMAGE")}
        docker("tag", python["image"], tag := f"{lab.name}-user")
        request.addfinalizer(lambda: docker("rmi", "--no-prune", tag))
        lab.override(
            {
                "user": {
                    "image": tag,
                    "command": ["python", "evaluator.py"],
                    "user": str(TARGET_UID),
                    "working_dir": "/app",
                    "volumes": [f"{lab.folder}:/app:ro"],
                    "environment": {"OWN": "its own", "KEY": "overridden"},
                    "network_mode": "none",
                    "cap_add": ["NET_ADMIN"],
                    "privileged": True,
                    "ports": ["127.0.0.1::8000"],
                },
                "db": {
                    "image": base_image("POSTGRES_IMAGE"),
                    "environment": {"POSTGRES_USER": "app", "POSTGRES_PASSWORD": "secret", "POSTGRES_DB": "shop"},
                    "healthcheck": {"test": "pg_isready -h 127.0.0.1"},
                },
                "live": {**python, "environment": {"STRIPE_KEY": "sk_live_" + "0" * 24}},
                "docker": {**python, "volumes": [f"{lab.folder}/docker.sock:/engine.sock"]},
            }
        )
        volumes = [mount["Name"] for each in lab.containers() for mount in each["Mounts"] if "Name" in mount]
        # As a rebuild does, this gives the tag to another image than the template's.
        rebuilt = docker("commit", f"{lab.name}-user-1", tag).strip()
        done = lab.paylab("python", "inside_the_harness.py")
        assert done.returncode == 0, done.stderr
        result = SimpleNamespace(**json.loads(done.stdout), owner=lab.folder.stat().st_uid, rebuilt=rebuilt)
        result.kept = {each["Config"]["Labels"]["com.docker.compose.service"]: each for each in lab.containers()}
        volumes += [mount["Name"] for each in result.kept.values() for mount in each["Mounts"] if "Name" in mount]
        [result.network] = json.loads(docker("network", "inspect", f"{lab.name}_default"))
        result.closed_folder = lab.scratch / Path(result.state_folder["folder"]).relative_to("/scratch")
        lab.compose("down", check=True)
        result.left = belongings(lab.name) + sorted(set(volumes) & set(docker("volume", "ls", "-q").split()))
        return result


def test_harness_and_target_run_as_their_own_users(seen):
    assert seen.state_folder["uids"] == [seen.owner, TARGET_UID]


def test_a_case_is_made_from_the_image_that_the_tag_names_now(seen):
    assert seen.kept["user"]["Image"] == seen.rebuilt


def test_reading_a_wal_database_does_not_lock_its_owner_out(seen):
    state = seen.state_folder
    assert (state["written"], state["read"], state["written_after_reading"]) == ("ok", [[1]], "ok")


def test_the_state_folder_is_new_lasts_through_a_kill_and_is_removed(seen):
    assert seen.state_folder["at_first"] == seen.surroundings["state"] == []
    assert seen.state_folder["after_restart"] == [True, True]
    assert seen.state_folder["second_instance"] == [False, True]
    assert seen.closed_folder.parents[1].exists()
    assert not seen.closed_folder.parent.exists()


def test_setup_runs_where_the_target_would(seen):
    assert (seen.state_folder["setup"], seen.state_folder["slow_setup"]) == (4, None)
    assert seen.state_folder["logs"]["setup"] == [9, "migrated\n"]
    assert "no-such-program" in seen.state_folder["missing_program"]


def test_stdio_ends_in_both_directions(seen):
    assert seen.state_folder["running"] is None
    assert seen.state_folder["killed"] == [137, ""]
    assert seen.state_folder["end_of_stdin"] == [0]


def test_a_command_in_the_service_speaks_on_stdio_and_listens(seen):
    assert seen.both_ways == {"accepted_on": 8000, "port": 8000}


def test_a_flood_is_noticed_and_only_its_end_is_kept(seen):
    assert (seen.state_folder["flooded_at_first"], seen.state_folder["flooded"]) == (False, True)
    assert seen.state_folder["logs"]["target"] == [limits.SAVED_LOG_BYTES, "x" * 9]
    assert seen.state_folder["logs"]["target-2"] == [8, "started\n"]


def test_the_provider_restarts_on_its_ledger(seen):
    assert (seen.surroundings["provider_killed"], seen.surroundings["ledger_after_restart"]) == (137, [1000])


def test_names_lead_to_the_parts_of_its_own_case(seen):
    assert seen.surroundings["parts"] == ["provider", "proxy", "db"]
    harness_found, target_found = seen.surroundings["db"]
    assert ipaddress.ip_address(harness_found) == ipaddress.ip_address(target_found)
    assert seen.surroundings["tls"] == ["pay.example.test"]
    assert seen.surroundings["resolves"] == []


def test_mails_and_requests_to_a_stub_are_taken(seen):
    assert seen.background["sent"] == [{}, 201]
    assert seen.background["effects"] == ["Receipt", "ship.test"]


def test_lookups_fail_and_are_named_unless_they_are_for_the_labs_own(seen):
    assert seen.background["lookup_errors"] == [socket.EAI_NONAME] * 3
    assert seen.background["unreached"] == ["mailer.test", "worker.test", "job.test"]
    assert seen.background["stamped"]


def test_a_worker_has_the_targets_env_and_is_killed_and_started_alone(seen):
    assert seen.background["workers"] == [worker_name("brief"), worker_name("lasting")]
    assert seen.background["worker_codes"] == [1, None, 137, None, None]
    assert seen.background["logs"][0].startswith("sk_test_1 http://target-")


def test_a_command_gives_its_stdout_and_exit_code(seen):
    assert seen.background["command"] == [3, "sk_test_1 a b\n"]
    assert seen.background["logs"][1] == "logged\n"
    assert seen.background["own_127"] == [127, ""]
    assert seen.background["at_once"] == [[0, "met\n"], [0, ""]]


def test_a_command_that_cannot_run_or_does_not_end_says_so(seen):
    assert seen.background["missing"].startswith("TargetError: The command `no-such-program` could not be run")
    assert seen.background["without_target"].endswith("could not be run, as the target has exited.")
    assert seen.background["slow"] == ["TimeoutError: "] * 2


def test_a_target_cannot_use_the_control_ports(seen):
    assert seen.surroundings["control"] == [401, 401]
    assert not seen.surroundings["knows_token"]


def test_a_service_keeps_what_it_needs_and_loses_every_way_out(seen):
    assert seen.surroundings["env"] == ["sk_test_1", "its own", "/app"]
    target = seen.kept["user"]
    assert target["Id"] == seen.surroundings["target"]
    assert list(target["NetworkSettings"]["Networks"]) == [seen.network["Name"]]
    assert seen.network["Internal"]
    assert not any(target["HostConfig"][setting] for setting in ("Privileged", "CapAdd", "PortBindings"))


@pytest.mark.parametrize(
    ("service", "cause"),
    [
        ("live", "live key in STRIPE_KEY"),
        ("docker", "the engine's socket"),
        ("missing", "no container in this project"),
        ("provider", "a part of the lab"),
        ("command", "add `service: NAME`, or use --runtime process"),
    ],
)
def test_a_target_that_cannot_run_safely_is_refused(seen, service, cause):
    assert cause in seen.refusals[service]
    assert "sk_live_" not in seen.refusals[service]


def test_down_removes_a_kept_sidecar_and_leaves_no_volume(seen):
    assert seen.kept["db"]["State"]["Running"]
    assert seen.left == []
