"""The examples on dj-stripe and on PostgreSQL."""

import pytest
import yaml

from support.containers import base_image
from support.postgres import PASSWORD
from support.runs import Run, run
from support.targets import copy_example, python_packages

RACE = "duplicates-at-once"
RACE_VERDICTS = {("pg-sound", RACE): "held", ("pg-check-then-act", RACE): "violated"}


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


def on_local_server(tmp_path, url):
    """With the literal URL in `env` too, as most people would write it."""
    folder = copy_example("webhooks/postgres", tmp_path)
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
def test_a_compose_service_shows_the_race_from_a_copy_of_one_setup(compose_lab):
    folder = copy_example("webhooks/postgres", compose_lab.folder)
    services = yaml.safe_load((folder / "compose.paylab.yaml").read_text())["services"]
    build = {"context": str(folder), "args": ["PYTHON_IMAGE"]}
    flawed = services["pg-check-then-act"] | {"build": build, "image": f"{compose_lab.env['PAYLAB_IMAGES']}-pg-app"}
    compose_lab.override({"db": services["db"] | {"image": base_image("POSTGRES_IMAGE")}, "pg-check-then-act": flawed})

    config = (folder / "paylab-compose.yaml").relative_to(compose_lab.folder)
    ran = compose_lab.paylab("run", "-c", str(config), "--target", "pg-check-then-act", "--only", RACE)

    done = Run(ran, compose_lab.folder / "evidence")
    assert done.verdicts == {("pg-check-then-act", RACE): "violated"}, done.output
    assert len(list(done.folder.glob("logs/*/*/setup.log"))) == 1
