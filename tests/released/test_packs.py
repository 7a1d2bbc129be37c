"""Released packs verify, redraw and merge, and a forged verdict fails."""

import hashlib
import json
import shutil
import zipfile

import pytest

from support.released import FORMAT_1
from support.runs import paylab, run

# Of the run that made each pack, and so of `report`.
EXIT_CODES = {
    "tool": 1,
    "app": 1,
    "tool-search": 1,
    "sequence": 0,
    "shard-1": 0,
    "shard-2": 1,
    "misjudged-app": 0,
    "misjudged-tool": 3,
}
ZIPS = ("pack.zip", "public.zip")


def findings_of(folder):
    listed = json.loads((folder / "findings.json").read_text())["findings"]
    return {(each["target"], each["scenario"]): each for each in listed}


def judgements(folder):
    return {
        case: (finding["verdict"], sorted(each["invariant"] for each in finding["violations"]))
        for case, finding in findings_of(folder).items()
    }


def assert_verifies(path):
    done = paylab("verify", path)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_released_pack_is_tested(packs):
    assert {folder.name for folder in packs.iterdir()} == set(EXIT_CODES)


@pytest.mark.parametrize("name", [*EXIT_CODES, "app/pack.zip", "tool/public.zip"])
def test_a_released_pack_verifies(packs, name):
    assert_verifies(packs / name)


def test_the_public_pack_of_the_reference_targets_verifies():
    assert_verifies(FORMAT_1 / "public.zip")


@pytest.mark.parametrize("name", EXIT_CODES)
def test_a_released_pack_redraws_with_its_verdicts(packs, tmp_path, name):
    pack = shutil.copytree(packs / name, tmp_path / name)
    drawn = ["findings.json", "review.html", "note.pdf", "junit.xml", "summary.md", "boundary.txt", *ZIPS]
    for file in drawn:
        (pack / file).unlink()

    done = paylab("report", pack)

    assert done.returncode == EXIT_CODES[name], done.stdout + done.stderr
    assert judgements(pack) == judgements(packs / name)
    assert (pack / "trace.jsonl").read_bytes() == (packs / name / "trace.jsonl").read_bytes()
    assert {each.name for each in pack.iterdir()} >= {each.name for each in (packs / name).iterdir()}
    assert_verifies(pack)


def test_released_shards_merge(packs, tmp_path):
    merged = run(tmp_path, packs / "shard-1", packs / "shard-2" / "pack.zip", command="merge")
    assert merged.code == 1, merged.output
    assert judgements(merged.folder) == judgements(packs / "shard-1") | judgements(packs / "shard-2")
    assert_verifies(merged.folder)


def test_a_saved_discovery_still_replays(packs, project):
    found = packs / "tool-search" / "found"
    replay = run(project, "-c", "tools.yaml", "--target", "fresh-key", "--scenario", found)
    expected = {("fresh-key", name): "violated" for name in ("kill-after-0ffc4334", "no-fault-9285ecd2")}
    assert replay.verdicts == expected, replay.output


def reseal(pack):
    """As a careful forger would: new hashes, and both ZIPs made anew."""
    manifest = json.loads((pack / "sha256.json").read_text())
    manifest["files"] = {name: hashlib.sha256((pack / name).read_bytes()).hexdigest() for name in manifest["files"]}
    (pack / "sha256.json").write_text(json.dumps(manifest))
    for name in ZIPS:
        with zipfile.ZipFile(pack / name) as archive:
            members = archive.namelist()
        with zipfile.ZipFile(pack / name, "w") as archive:
            for member in members:
                archive.write(pack / member, member)


def assert_a_flip_fails(pack, case, verdict):
    def write(document):
        (pack / "findings.json").write_text(json.dumps(document))
        reseal(pack)

    document = json.loads((pack / "findings.json").read_text())
    # Other bytes and the same verdicts pass, so what fails below is the flip and not the sealing.
    write(document)
    assert_verifies(pack)

    (finding,) = (each for each in document["findings"] if (each["target"], each["scenario"]) == case)
    assert finding["verdict"] != verdict
    finding.update(verdict=verdict, violations=[])
    write(document)
    for path in (pack, pack / "public.zip"):
        done = paylab("verify", path)
        assert done.returncode == 1, done.stdout + done.stderr
        assert f"findings.json: {', '.join(case)}" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "case", "verdict"),
    [
        ("tool", ("fresh-key", "lost-after-commit"), "held"),
        ("app", ("credits-again", "own-repeat"), "held"),
        ("misjudged-tool", ("queued", "charged-twice-then-skipped"), "held"),
    ],
)
def test_a_flipped_verdict_fails_in_a_released_pack(packs, tmp_path, name, case, verdict):
    assert_a_flip_fails(shutil.copytree(packs / name, tmp_path / name), case, verdict)


def test_a_flipped_verdict_fails_in_a_new_pack(project):
    made = run(project, "-c", "tools.yaml", "--target", "fresh-key", "--only", "lost-after-commit")
    assert made.code == 1, made.output
    assert_a_flip_fails(made.folder, ("fresh-key", "lost-after-commit"), "held")


@pytest.mark.parametrize(
    ("name", "target", "scenario", "verdict"),
    [
        ("misjudged-app", "charges-again", "duplicate", "held"),
        ("misjudged-tool", "queued", "charged-twice-then-skipped", "skipped"),
    ],
)
def test_a_misjudged_pack_holds_a_double_charge(packs, name, target, scenario, verdict):
    finding = findings_of(packs / name)[target, scenario]
    events = map(json.loads, (packs / name / "trace.jsonl").read_text().splitlines())
    moved = [each["kind"] for each in events if (each["type"], each["case"]) == ("provider.moved", finding["case"])]
    assert (finding["verdict"], moved) == (verdict, ["charge", "charge"])


@pytest.mark.parametrize(
    ("name", "case", "verdict", "replay"),
    [
        ("misjudged-app", ("charges-again", "duplicate"), "held", "apps.yaml"),
        ("misjudged-tool", ("queued", "charged-twice-then-skipped"), "skipped", "queued.yaml"),
    ],
)
def test_a_misjudged_pack_verifies_and_says_what_todays_rules_find(packs, project, name, case, verdict, replay):
    done = paylab("verify", packs / name)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{', '.join(case)} was {verdict}, and would be violated" in done.stdout
    today = run(project, "-c", replay, "--target", case[0], "--only", case[1])
    assert judgements(today.folder)[case][0] == "violated", today.output
    assert "at-most-once" in judgements(today.folder)[case][1]


def test_a_redrawn_pack_keeps_its_rules_and_cannot_claim_others(packs, tmp_path):
    pack = shutil.copytree(packs / "misjudged-app", tmp_path / "pack")
    assert paylab("report", pack).returncode == 0
    document = json.loads((pack / "findings.json").read_text())
    assert document["rules"] == 1
    (pack / "findings.json").write_text(json.dumps(document | {"rules": 2}))
    reseal(pack)
    done = paylab("verify", pack)
    assert (done.returncode, "names version 2 of the rules, and the trace names 1" in done.stdout) == (1, True)


def test_a_pack_of_later_rules_is_not_judged_by_ours(packs, tmp_path):
    pack = shutil.copytree(packs / "sequence", tmp_path / "pack")
    first, rest = (pack / "trace.jsonl").read_text().split("\n", 1)
    (pack / "trace.jsonl").write_text(f"{json.dumps(json.loads(first) | {'rules': 999})}\n{rest}")
    reseal(pack)
    for command in ("verify", "report"):
        done = paylab(command, pack)
        assert (done.returncode > 0, "version 999 of the rules" in done.stdout + done.stderr) == (True, True)
