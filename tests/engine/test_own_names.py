"""A user's scenario keeps working, whatever we come to name a built-in one."""

import pytest

from paylab.config.catalogue import load_catalogue
from paylab.errors import InputError
from support.runs import run


@pytest.mark.parametrize("name", ["lost-once", "baseline"])
def test_theirs_keeps_its_name_and_ours_runs_beside_it(tmp_path, name):
    (tmp_path / f"{name}.yaml").write_text("asks: Mine.\noperations: [charge]\nsteps: [call, call, call]\n")
    chosen = ["--scenario", f"{name}.yaml", "--target", "hardened"]

    both = run(tmp_path, *chosen, "--suite", "all", "--only", name, "--only", f"{name}.built-in")
    assert both.verdicts == {("hardened", name): "held", ("hardened", f"{name}.built-in"): "held"}, both.output
    assert [len(both.findings["hardened", each]["outcomes"]) for each in (name, f"{name}.built-in")] == [3, 1]
    assert f"--scenario {name}.yaml" in both.findings["hardened", f"{name}.built-in"]["rerun"]
    assert {case: each["asks"] for case, each in run(tmp_path, *chosen).findings.items()} == {
        ("hardened", name): "Mine."
    }


def test_two_of_their_own_may_not_share_a_name(tmp_path):
    for file in ("one.yaml", "two.yaml"):
        (tmp_path / file).write_text("name: mine\nsteps: [call]\n")
    with pytest.raises(InputError, match=r"two.yaml: the name `mine` is taken by .*one.yaml"):
        load_catalogue([tmp_path])
