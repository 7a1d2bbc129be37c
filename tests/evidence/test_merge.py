import json
import shutil

import pytest

from paylab.evidence.pack import write_pack
from support.packs import command, files_of, saved_events, write_trace
from support.runs import Run, run

SELECTION = ["--only", "baseline", "--only", "reset-after-commit", "--only", "two-purchases", "--target", "seeded"]


@pytest.mark.long
def test_real_shards_merge_to_the_verdicts_of_the_whole_run(tmp_path):
    runs = []
    for name, shard in (("whole", []), ("one", ["--shard", "1/2"]), ("two", ["--shard", "2/2"])):
        (tmp_path / name).mkdir()
        # Each in a new Python, as on a machine of its own.
        runs.append(run(tmp_path / name, *SELECTION, *shard, env={}))
    whole, one, two = runs
    result = command("merge", two.folder / "pack.zip", one.folder, "--out", tmp_path / "merged")
    assert result.exit_code == whole.code == 0, result.output
    merged = Run(None, tmp_path / "merged")
    assert list(merged.verdicts.items()) == list(whole.verdicts.items())
    assert set(whole.verdicts.values()) == {"held", "violated"}
    assert command("verify", merged.folder).exit_code == 0
    assert "not reached" not in (merged.folder / "boundary.txt").read_text()
    assert all((merged.folder / path).is_file() for event in merged.trace for path in event.get("logs", []))
    assert "no --shard" in command("merge", whole.folder, "--out", tmp_path / "no").output
    assert "already merged" in command("merge", merged.folder, "--out", tmp_path / "no").output


def shard(parent, number, count=2, change=lambda event: event, files=None):
    """The saved run's baseline of `fixed`, as a probe in every shard but the first, and one case of its own."""
    own = ["baseline"] if number == 1 else ["baseline", "lost-after-commit"]
    judged = [each["case"] for each in saved_events() if each["type"] == "case.started" and each["target"] == "fixed"]
    events = []
    for event in saved_events():
        if event["type"] == "run.started":
            event["shard"] = [number, count]
        elif event["type"] == "target.described" and event["name"] == "fixed":
            event["planned"] = own[-1:]
        elif event["case"] in judged and event["case"].split("/")[1].split(".")[0] in own:
            event["probe"] = number > 1 and event.get("baseline", False)
            event["case"] += f".shard-{number}"
        elif event["type"] != "run.finished":
            continue
        events += filter(None, [change(event)])
    folder = write_trace(parent / f"shard-{len(list(parent.iterdir()))}", events)
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    write_pack(folder, in_haste=True)
    return folder


def changing(event_type, **fields):
    return lambda event: event | fields if event["type"] == event_type else event


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (None, "Missing: 2/2."),
        ({"number": 1}, "Shard 1/2 is repeated"),
        ({"count": 3}, "number of shards"),
        ({"change": changing("run.started", selection={"seed": 7})}, "differ in their options"),
        ({"change": changing("run.started", command="explore")}, "differ in their command"),
        ({"change": changing("run.started", runtime="compose")}, "differ in their runtime"),
        ({"change": changing("run.started", versions={"paylab": "9"})}, "differ in their version of paylab"),
        ({"change": changing("target.described", not_run={"mine": "why"})}, "differ in their scenarios"),
        ({"change": changing("target.described", planned=["a", "b", "c"])}, "did not split the same list"),
        ({"change": changing("target.described", commit="abc")}, "git commits"),
        ({"change": changing("target.described", config={})}, "differ in their config"),
        ({"change": changing("target.described", planned=["baseline"])}, "did not split the same list"),
        ({"change": changing("run.finished", type="run.failed", reason="Ctrl-C")}, "incomplete"),
        ({"files": {"ran/source/paylab/new.py": ""}}, "source of paylab"),
    ],
)
def test_missing_repeated_and_mismatched_shards_are_refused(tmp_path, second, words):
    shards = [shard(tmp_path, 1), *([shard(tmp_path, **{"number": 2} | second)] if second else [])]
    result = command("merge", *shards, "--out", tmp_path / "merged")
    assert (result.exit_code, words in result.output) == (2, True), result.output
    assert not (tmp_path / "merged").exists()


def test_a_public_pack_is_no_shard(tmp_path):
    one, two = (shard(tmp_path, number, files={"logs/target.log": "a line"}) for number in (1, 2))
    assert command("report", two).exit_code == 0
    result = command("merge", one, two / "public.zip", "--out", tmp_path / "merged")
    assert (result.exit_code, "is a public pack" in result.output) == (2, True), result.output


def test_a_shard_under_one_of_the_merged_pack_s_names_is_left_alone(tmp_path):
    (tmp_path / "logs").mkdir()
    shards = [shard(tmp_path / "logs", number) for number in (1, 2)]
    result = command("merge", *shards, "--out", tmp_path)
    assert (result.exit_code, "would take the place of the shard" in result.output) == (2, True), result.output


def test_a_tampered_shard_is_refused_and_no_shard_is_overwritten(tmp_path):
    one, two = shard(tmp_path, 1), shard(tmp_path, 2)
    before = files_of(one)
    assert command("merge", one, two, "--out", one).exit_code == 2
    assert files_of(one) == before
    shutil.copy(one / "boundary.txt", two)
    result = command("merge", one, two, "--out", tmp_path / "merged")
    assert (result.exit_code, "boundary.txt: changed" in result.output) == (1, True)


@pytest.mark.parametrize("doubted", [1, 2])
def test_a_baseline_in_doubt_in_any_shard_is_never_a_pass(tmp_path, doubted):
    def lose_the_ledger(event):
        return None if event["type"] == "ledger" and "baseline" in event["case"] else event

    shards = [shard(tmp_path, n, **({"change": lose_the_ledger} if n == doubted else {})) for n in (1, 2)]
    assert command("merge", *shards, "--out", tmp_path / "merged").exit_code == 3
    assert Run(None, tmp_path / "merged").verdicts["fixed", "baseline"] == "inconclusive"


def test_explorations_keep_every_saved_scenario(tmp_path):
    explore = changing("run.started", command="explore")
    one = shard(tmp_path, 1, change=explore, files={"found/same.yaml": "a", "found/clash.yaml": "b"})
    two = shard(tmp_path, 2, change=explore, files={"found/same.yaml": "a", "found/clash.yaml": "c"})
    assert command("merge", one, two, "--out", tmp_path / "merged").exit_code == 0
    assert files_of(tmp_path / "merged" / "found") == {
        "same.yaml": b"a",
        "clash.yaml": b"b",
        "clash.shard-2.yaml": b"c",
    }
    assert "found/clash.shard-2.yaml" in json.loads((tmp_path / "merged" / "sha256.json").read_text())["files"]


@pytest.mark.parametrize(("elsewhere", "code"), [(["lost-after-commit", "a", "b"], 0), (["lost-after-commit"], 2)])
def test_uneven_shards_merge_if_each_has_left_the_rest_to_the_others(tmp_path, elsewhere, code):
    def leaving(names, **fields):
        return changing("target.described", left_out=[{"why": "shard", "scenarios": names}], **fields)

    one = shard(tmp_path, 1, change=leaving(elsewhere))
    two = shard(tmp_path, 2, change=leaving(["baseline"], planned=["lost-after-commit", "a", "b"]))
    assert command("merge", one, two, "--out", tmp_path / "merged").exit_code == code
