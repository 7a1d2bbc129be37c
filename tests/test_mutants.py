"""The bookkeeping of `make mutants`. No mutant is made or played here."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

FOLDER = Path(__file__).parents[1] / "scripts" / "mutants"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    modules = {name: importlib.import_module(name) for name in ("sample", "results", "figures")}
    yield SimpleNamespace(**modules)
    for name in modules:
        del sys.modules[name]


def mutant(script, id):
    return script.sample.Mutant(id, "tool", "tool.py", [1], "a", "b", "")


def result(script, verdict, case=""):
    return script.results.Result(verdict, "lab", 1, case)


def test_a_survivor_needs_a_reading(script):
    results = {"m": result(script, "survived")}
    assert script.figures.problems(results, []) == ["m survived, and has no reading"]
    assert script.figures.problems(results, [script.figures.Reading("harmless", "", {"m": ""})]) == []


@pytest.mark.parametrize("kind", ["flawed", "sound", "wording", "harmless"])
def test_only_a_flawed_mutant_may_be_caught(script, kind):
    readings = [script.figures.Reading(kind, "", {"m": ""})]
    assert bool(script.figures.problems({"m": result(script, "violated", "duplicate")}, readings)) == (kind != "flawed")


def test_each_share_counts_its_own_kinds_as_missed_and_is_rounded_down(script):
    kinds = ["flawed", "sound", "wording", "harmless"]
    results = {id: result(script, "survived") for id in [*kinds, "unread"]}
    results |= {"v": result(script, "violated", "duplicate"), "i": result(script, "inconclusive", "baseline")}
    readings = [script.figures.Reading(kind, "", {kind: ""}) for kind in kinds]
    text = script.figures.markdown([mutant(script, id) for id in results], results, readings)
    assert [line.strip("| ").split(" | ")[1:] for line in text.split("\n\n")[1].splitlines()[2:]] == [
        ["2 of 4, 50.0%", "2 of 5, 40.0%", "2 of 6, 33.3%"],
        ["1 of 4, 25.0%", "1 of 5, 20.0%", "1 of 6, 16.6%"],
        ["1 of 3, 33.3%", "1 of 4, 25.0%", "1 of 5, 20.0%"],
        ["1 of 3, 33.3%", "1 of 4, 25.0%", "1 of 5, 20.0%"],
    ]


def test_a_later_run_tries_first_what_caught_the_mutant_and_then_what_caught_most(script, tmp_path):
    earlier = script.results.Results(tmp_path / "results.jsonl")
    earlier.add("a", result(script, "survived"))
    for id, case in {"a": "own", "b": "often", "c": "often", "d": "once"}.items():
        earlier.add(id, result(script, "violated", case))
    later = script.results.Results(tmp_path / "results.jsonl")
    assert [case for case, _ in later.case_scores("a").most_common()] == ["own", "often", "once"]


def test_the_sample_follows_the_seed_and_not_the_order_of_the_source(script):
    mutants = [mutant(script, f"m{number}") for number in range(50)]
    assert script.sample.draw(mutants, 1, 10) == script.sample.draw(mutants[::-1], 1, 10)
    assert script.sample.draw(mutants, 1, 10) != script.sample.draw(mutants, 2, 10)


def test_leaving_out_a_definition_spares_one_with_a_longer_name(script):
    assert mutant(script, "tool.providers.Native.search-1").is_in(["tool.providers.Native"])
    assert not mutant(script, "tool.providers.Native.search_by_key-1").is_in(["tool.providers.Native.search"])


def test_no_mutant_has_two_readings(script):
    ids = [id for reading in script.figures.load_readings(FOLDER / "readings.yaml") for id in reading.mutants]
    assert len(ids) == len(set(ids))
