"""The fault table: what each fault takes, and the faults of the webhook hop."""

import json
import re
import warnings

import pytest

from paylab.config.catalogue import built_in_entries, load_scenarios
from paylab.errors import InputError, InputWarning
from paylab.faults.table import FAULTS
from paylab_provider.core.faults import KINDS
from support.runs import ROOT, paylab, run

ON_WEBHOOKS = [kind for kind, each in FAULTS.items() if "webhook" in each.hops]


def scenario(folder, *steps, name="mine"):
    (folder / f"{name}.yaml").write_text("steps:\n" + "".join(f"  - {json.dumps(step)}\n" for step in steps))
    return folder / f"{name}.yaml"


def test_the_table_the_provider_and_the_manual_have_the_same_faults():
    assert {kind for kind, each in FAULTS.items() if each.stops == "provider"} == set(KINDS)
    page = (ROOT / "docs" / "scenarios.md").read_text().partition("| Kind |")[2].partition("| Setting |")[0]
    assert {kind for row in re.findall(r"^\|([^|]*)", page, re.M) for kind in re.findall("`(.*?)`", row)} == set(FAULTS)


def test_each_fault_of_the_webhook_hop_fires_and_only_a_repeat_harms_an_app(tmp_path):
    for kind in ON_WEBHOOKS:
        held = {"while_held": ["redeliver"]} if FAULTS[kind].holds == "must" else {}
        delivery = {"reverse": True, "faults": [{"kind": kind, "hop": "webhook", **held}]}
        scenario(tmp_path, "open", "deliver", "pay", {"deliver": delivery}, name=kind)
    done = run(tmp_path, "--scenario", tmp_path, "--target", "shop-fixed", "--target", "shop-flaw-no-duplicate-check")

    assert len(ON_WEBHOOKS) == 6
    for kind in ON_WEBHOOKS:
        comes_twice = kind not in ("lose-request", "reset-request")
        assert done.verdicts["shop-fixed", kind] == "held", done.output
        assert done.verdicts["shop-flaw-no-duplicate-check", kind] == ("violated" if comes_twice else "held"), kind
        armed = done.events("shop-fixed", kind, "fault.armed")
        assert len(armed) == (1 if kind.startswith("hold") else 3)
        assert all(each["toxics"] and each["selector"]["hop"] == "app" for each in armed)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"kind": "decline", "hold_ms": 100}, "decline takes no `hold_ms`"),
        ({"kind": "decline", "request": "any"}, "decline takes no `request`"),
        ({"kind": "lose-response", "status": 429}, "lose-response takes no `status`"),
        ({"kind": "lose-response", "while_held": ["kill"], "attempts": 2}, "as a hold takes no `attempts`"),
        ({"kind": "lose-reply", "hold_ms": 100}, "lose-reply takes no `hold_ms`"),
    ],
)
def test_a_setting_that_does_not_apply_warns_in_a_released_form_and_is_refused_in_a_new_one(tmp_path, fault, words):
    with pytest.warns(InputWarning, match=f"mine.yaml, line 3: .*{words}"):
        assert load_scenarios(scenario(tmp_path, "call", {"call": {"faults": [fault]}}))
    with pytest.raises(InputError, match=f"line 3: .*{words}"):
        load_scenarios(
            scenario(tmp_path, "call", {"call": {"faults": [fault | {"hop": FAULTS[fault["kind"]].hops[0]}]}})
        )


def test_the_command_warns_once_and_in_plain_words(tmp_path):
    path = scenario(tmp_path, {"call": {"faults": [{"kind": "decline", "status": 429}]}})
    done = paylab("run", path, "--target", "hardened", "--only", "mine", "--out", tmp_path / "evidence")
    assert done.returncode == 0
    assert done.stderr == f"WARNING  {path}, line 2: decline takes no `status`, so it is ignored. Remove it.\n"


def test_no_built_in_scenario_has_a_setting_that_does_not_apply():
    with warnings.catch_warnings(action="error"):
        assert all(load_scenarios(entry.path) for entry in built_in_entries())


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"deliver": {"faults": [{"kind": "rollback", "hop": "webhook"}]}}, "webhook hop cannot suffer rollback"),
        ({"call": {"faults": [{"kind": "lose-request", "hop": "webhook"}]}}, "belongs to a `deliver`"),
        (
            {"deliver": {"faults": [{"kind": "lose-request", "hop": "webhook", "request": "each"}]}},
            "number of a delivery",
        ),
        ({"deliver": {"faults": [{"kind": "lose-request", "hop": "webhook", "attempts": 2}]}}, "takes no `attempts`"),
        ({"deliver": {"together": True, "faults": [{"kind": "lose-request", "hop": "webhook"}]}}, "`together` cannot"),
        ({"deliver": {"faults": [{"kind": "lose-request", "hop": "webhook"}] * 2}}, "takes one fault"),
        ({"deliver": {"faults": ["lose-reply"]}}, "`lose-reply` belongs in the `faults` of a call"),
        ({"deliver": {"faults": [{"kind": "hold-request", "while_held": ["cancel"]}]}}, "`cancel` belongs"),
    ],
)
def test_a_fault_on_a_hop_or_step_that_cannot_have_it_is_refused(tmp_path, step, words):
    with pytest.raises(InputError, match=f"line 3: .*{words}"):
        load_scenarios(scenario(tmp_path, "pay", step))
