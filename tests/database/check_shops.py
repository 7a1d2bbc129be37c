"""Suite `database` spares every sound shop of examples/database, and catches every flawed one.

That takes minutes, so this file's name keeps it out of a plain `pytest` run. It needs PostgreSQL. To run it:

    make races
    make races REPEATS=20    # also plays the cases that catch each flaw twenty times, each in a run of its own
"""

import os

import pytest

from support.postgres import local_server
from support.references import aim_at, assert_as_referenced, play, references
from support.targets import EXAMPLES, copy_example, only

REFERENCES = references(EXAMPLES / "database")
FLAWED = [name for name, reference in REFERENCES.items() if reference.get("flawed")]
REPEATS = int(os.environ.get("REPEATS", "1"))


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    with local_server() as postgres:
        yield aim_at(copy_example("database", tmp_path_factory.mktemp("shops")), postgres)


@pytest.mark.parametrize("name", REFERENCES)
def test_the_suite_gives_the_verdict_of_its_reference(tmp_path, config, name):
    assert_as_referenced(play(tmp_path, config, name, "--suite", "database"), REFERENCES[name])


@pytest.mark.parametrize("name", FLAWED)
@pytest.mark.parametrize("repeat", range(REPEATS))
def test_the_flaw_is_caught_again_by_its_own_cases(tmp_path, config, name, repeat):
    reference = REFERENCES[name]
    assert_as_referenced(play(tmp_path, config, name, *only(*reference["caught_by"])), reference)
