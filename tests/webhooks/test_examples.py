"""The examples on dj-stripe, on PostgreSQL and on MariaDB."""

import pytest
import yaml

from support.containers import base_image, image_env
from support.mysql import mysql as mysql
from support.mysql import own_database
from support.postgres import PASSWORD
from support.runs import Run, run
from support.targets import copy_example, python_packages

RACE = "duplicates-at-once"
FORCED = "race-same-event-one-instance.2"
RACE_VERDICTS = {("pg-sound", RACE): "held", ("pg-check-then-act", RACE): "violated"}
MARIADB_VERDICTS = {
    ("maria-sound", "write-fails.1"): "held",
    ("maria-check-then-act", RACE): "violated",
    ("maria-ignores-errors", "write-fails.1"): "violated",
}


@pytest.mark.long
def test_dj_stripe_holds_and_a_naive_handler_is_caught_by_the_late_success(tmp_path):
    site = copy_example("webhooks/djstripe", tmp_path)
    config = yaml.safe_load((site / "paylab.yaml").read_text())
    packages = python_packages(*(site / "requirements.txt").read_text().split())
    for target in config["targets"].values():
        target["env"]["PYTHONPATH"] = str(packages)
    (site / "paylab.yaml").write_text(yaml.safe_dump(config))

    done = run(site, "-c", "paylab.yaml", "--only", "late-success")

    assert done.verdicts == {("django-sound", "late-success"): "held", ("django-naive", "late-success"): "violated"}
    assert done.findings["django-naive", "late-success"]["violations"][0]["cause"] == "late-event-wins"


def on_local_server(tmp_path, url, example="postgres"):
    """With the literal URL in `env` too, as most people would write it."""
    folder = copy_example(f"webhooks/{example}", tmp_path)
    config = yaml.safe_load((folder / "paylab.yaml").read_text())
    for target in config["targets"].values():
        target["database"] = target["env"]["DATABASE_URL"] = url
    (folder / "paylab.yaml").write_text(yaml.safe_dump(config))
    return folder


def test_a_local_server_shows_the_race_and_keeps_the_users_rows(tmp_path, postgres):
    postgres.sql("create database mine", user="shop")
    postgres.sql("create table notes as select 'precious' as text", "mine", "shop")
    before = postgres.databases()

    done = run(on_local_server(tmp_path, postgres.url("mine")), "-c", "paylab.yaml", "--only", RACE)

    assert done.verdicts == RACE_VERDICTS, done.output
    assert "pg-sound: not seen in " in done.output
    assert postgres.databases() == before
    assert postgres.sql("select tablename from pg_tables where schemaname = 'public'", "mine") == [("notes",)]
    assert postgres.sql("select text from notes", "mine") == [("precious",)]
    written = [path.read_bytes() for path in done.folder.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in [*written, done.output.encode()])


def test_a_role_that_may_not_create_databases_is_told_what_it_lacks(tmp_path, postgres):
    postgres.sql(f"create role meek login password '{PASSWORD}'")
    done = run(on_local_server(tmp_path, postgres.url("absent", "meek")), "-c", "paylab.yaml", "--target", "pg-sound")

    assert done.code == 2
    assert "ALTER ROLE meek CREATEDB" in done.output


@pytest.mark.containers
def test_a_compose_service_shows_a_forced_race_from_a_copy_of_one_setup(compose_lab):
    folder = copy_example("webhooks/postgres", compose_lab.folder)
    services = yaml.safe_load((folder / "compose.paylab.yaml").read_text())["services"]
    build = {"context": str(folder), "args": ["PYTHON_IMAGE"]}
    flawed = services["pg-check-then-act"] | {"build": build, "image": f"{compose_lab.env['PAYLAB_IMAGES']}-pg-app"}
    compose_lab.override({"db": services["db"] | {"image": base_image("POSTGRES_IMAGE")}, "pg-check-then-act": flawed})

    config = (folder / "paylab-compose.yaml").relative_to(compose_lab.folder)
    ran = compose_lab.paylab("run", "-c", str(config), "--target", "pg-check-then-act", "--only", FORCED)

    done = Run(ran, compose_lab.folder / "evidence")
    assert done.verdicts == {("pg-check-then-act", FORCED): "violated"}, done.output
    assert len(list(done.folder.glob("logs/*/*/setup.log"))) == 1


@pytest.mark.parametrize(("target", "scenario"), MARIADB_VERDICTS)
def test_a_local_mariadb_gives_the_verdict_and_keeps_the_users_rows(tmp_path, mysql, target, scenario):
    mine = own_database(mysql, "create table notes as select 'precious' as text")
    before = mysql.databases()

    folder = on_local_server(tmp_path, mysql.url(mine), "mariadb")
    done = run(folder, "-c", "paylab.yaml", "--target", target, "--only", scenario)

    assert done.verdicts == {(target, scenario): MARIADB_VERDICTS[target, scenario]}, done.output
    assert mysql.databases() == before
    assert mysql.sql("show tables", mine) + mysql.sql("select text from notes", mine) == [("notes",), ("precious",)]
    written = [path.read_bytes() for path in done.folder.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in [*written, done.output.encode()])


@pytest.mark.long
@pytest.mark.containers
def test_a_mariadb_service_shows_the_lost_write_from_a_copy_of_one_setup(compose_lab):
    folder, target = copy_example("webhooks/mariadb", compose_lab.folder), "maria-ignores-errors"
    services = yaml.safe_load((folder / "compose.paylab.yaml").read_text())["services"]
    own = {"build": {"context": str(folder), "args": ["PYTHON_IMAGE"]}}
    own["image"] = f"{compose_lab.env['PAYLAB_IMAGES']}-maria-app"
    db = services["db"] | {"image": image_env().get("MARIADB_IMAGE", "mariadb:10.11")}
    compose_lab.override({"db": db, target: services[target] | own})

    config = (folder / "paylab-compose.yaml").relative_to(compose_lab.folder)
    ran = compose_lab.paylab("run", "-c", str(config), "--target", target, "--only", "write-fails.1")

    done = Run(ran, compose_lab.folder / "evidence")
    assert done.verdicts == {(target, "write-fails.1"): "violated"}, done.output
    assert len(list(done.folder.glob("logs/*/*/setup.log"))) == 1
