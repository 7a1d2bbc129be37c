import hashlib
import os
import shutil
import stat
import struct
import subprocess
import sys
import zipfile

import pytest

from paylab import limits
from support.packs import command, edit_json, files_of, finding_in, rehash

COVERED = ["README.txt", "trace.jsonl", "findings.json", "boundary.txt", "review.html", "note.pdf", "junit.xml"]
COVERED += ["summary.md", "ran/config.json", "logs/seeded/baseline/target.log"]


def assert_fails(path, *words):
    result = command("verify", path)
    assert result.exit_code == 1, result.output
    assert "VERIFIED" not in result.output
    for word in words:
        assert word in result.output


@pytest.mark.parametrize("name", [".", "pack.zip", "public.zip"])
def test_a_sound_pack_verifies_and_gives_one_digest(drawn, name):
    result = command("verify", drawn / name)
    assert result.exit_code == 0, result.output
    assert hashlib.sha256((drawn / "sha256.json").read_bytes()).hexdigest() in result.output
    assert "integrity, not authorship" in result.output
    assert ("cannot check" in result.output) == (name == "public.zip")
    assert ("Not covered by the manifest: README.md, notes/" in result.output) == (name == ".")


def test_the_public_zip_holds_four_files_and_names_the_rest(drawn):
    names = zipfile.ZipFile(drawn / "public.zip").namelist()
    assert sorted(names) == ["boundary.txt", "findings.json", "sha256.json", "trace.jsonl"]
    output = command("verify", drawn / "public.zip").output
    assert all(name in output for name in ("review.html", "note.pdf", "README.txt", "1 in logs/", "1 in ran/"))


@pytest.mark.parametrize("name", ["pack.zip", "public.zip"])
def test_an_unpacked_zip_verifies(drawn, tmp_path, name):
    shutil.unpack_archive(drawn / name, tmp_path)
    assert command("verify", tmp_path).exit_code == 0


@pytest.mark.parametrize("with_folder", [False, True])
def test_a_folder_zipped_by_ci_or_by_hand_verifies(pack, tmp_path, with_folder):
    archive = shutil.make_archive(tmp_path / "artifact", "zip", *((tmp_path, "pack") if with_folder else (pack,)))
    assert command("verify", archive).exit_code == 0


@pytest.mark.parametrize("name", [*COVERED, "pack.zip", "public.zip"])
def test_a_changed_byte_is_named(pack, name):
    data = bytearray((pack / name).read_bytes())
    data[len(data) // 2] ^= 1
    (pack / name).write_bytes(data)
    assert_fails(pack, f"problem   {name}:")


@pytest.mark.parametrize("name", [*COVERED, "sha256.json"])
def test_a_removed_file_is_named(pack, name):
    (pack / name).unlink()
    assert_fails(pack, f"{name}: missing")


@pytest.mark.parametrize("name", ["extra.txt", ".hidden", "logs/extra.log", "found/x.yaml", "new/deep/file"])
def test_an_added_file_is_named(pack, name):
    (pack / name).parent.mkdir(parents=True, exist_ok=True)
    (pack / name).write_text("later")
    assert_fails(pack, f"{name}: added")


@pytest.mark.parametrize("name", ["extra.txt", "README.md"])
def test_nothing_may_be_added_to_a_zip(pack, name):
    with zipfile.ZipFile(pack / "public.zip", "a") as archive:
        archive.writestr(name, "later")
    assert_fails(pack / "public.zip", f"{name}: added")


@pytest.mark.parametrize("name", ["pack.zip", "public.zip"])
def test_a_sound_zip_of_another_pack_is_named(drawn, pack, name):
    (pack / "ran/config.json").write_text("another config")
    rehash(pack)
    assert command("verify", pack).exit_code == 0
    shutil.copy(drawn / name, pack)
    assert_fails(pack, f"{name}: holds another pack")


def test_the_public_zip_cannot_pass_for_the_full_one(pack):
    shutil.copy(pack / "public.zip", pack / "pack.zip")
    assert_fails(pack, "pack.zip: holds another pack")


def test_links_and_pipes_are_not_opened(pack, tmp_path):
    (pack / "boundary.txt").rename(tmp_path / "outside")
    (pack / "boundary.txt").symlink_to(tmp_path / "outside")
    (pack / "note.pdf").unlink()
    os.mkfifo(pack / "note.pdf")
    digest = hashlib.sha256((tmp_path / "outside").read_bytes()).hexdigest()
    edit_json(pack / "sha256.json", lambda manifest: manifest["files"].update({"../outside": digest}))
    assert_fails(pack, "boundary.txt: cannot be read", "note.pdf: cannot be read", "../outside: missing")


FORGERIES = {
    "verdict": lambda _, finding: finding.update(verdict="held"),
    "violations": lambda _, finding: finding["violations"].pop(),
    "has violations": lambda _, finding: finding["violations"][0].update(lines=[1]),
    "ledger": lambda _, finding: finding["ledger"].pop(),
    "has ledger": lambda _, finding: finding["ledger"][0].update(amount=1),
    "outcomes": lambda _, finding: finding.update(outcomes=["unknown", "succeeded"]),
    "claims": lambda _, finding: finding["claims"][0].update(outcome="unknown"),
    "expectation": lambda _, finding: finding.update(expectation="tolerated"),
    "left out": lambda document, finding: document["findings"].remove(finding),
    "listed 2 times": lambda document, finding: document["findings"].insert(0, finding | {"verdict": "held"}),
    "no case in the trace": lambda document, finding: document["findings"].append(finding | {"scenario": "made-up"}),
    "complete": lambda document, _: document.update(complete=False),
    "format 2": lambda document, _: document.update(format=2),
}


@pytest.mark.parametrize("words", FORGERIES)
def test_forged_findings_fail_under_a_recomputed_manifest(pack, words):
    edit_json(pack / "findings.json", lambda doc: FORGERIES[words](doc, finding_in(doc, "seeded", "lost-after-commit")))
    rehash(pack)
    assert_fails(pack, "findings.json:", words)


def test_a_forged_stored_value_fails_under_a_recomputed_manifest(pack):
    def forge(document):
        finding_in(document, "shop-seeded", "late-success")["comparison"]["fields"][0]["stored"] = "refunded"

    edit_json(pack / "findings.json", forge)
    rehash(pack)
    assert_fails(pack, "shop-seeded, late-success: has fields")


def test_other_wording_and_other_fields_still_verify(pack):
    def reword(document):
        finding = finding_in(document, "seeded", "lost-after-commit")
        finding["violations"][0].update(message="charged two times", fix="Keep the key.", severity=3)
        del finding["reconciliation"]

    edit_json(pack / "findings.json", reword)
    rehash(pack)
    result = command("verify", pack)
    assert result.exit_code == 0
    assert "worded otherwise" in result.output


def test_a_movement_cut_from_the_trace_fails_under_a_recomputed_manifest(pack):
    lines = (pack / "trace.jsonl").read_text().splitlines(keepends=True)
    (pack / "trace.jsonl").write_text("".join(line for line in lines if '"id": "C2", "kind"' not in line))
    rehash(pack)
    assert_fails(pack, "findings.json: seeded, lost-after-commit: has ledger")


def test_a_manifest_cannot_claim_another_commit(pack):
    edit_json(pack / "sha256.json", lambda manifest: manifest.update(commits={"fixed": "0" * 40}))
    assert_fails(pack, "sha256.json: its commits")


def assert_refused(archive, words):
    before = files_of(archive.parents[1])
    result = command("verify", archive)
    assert (result.exit_code, words in result.output) == (2, True), result.output
    assert files_of(archive.parents[1]) == before


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("name", "words"),
    [(name, "leads out") for name in ("../out", "logs/../../out", "/out", "..\\out", "C:/out")]
    + [("trace.jsonl", "is there twice")],
)
def test_a_zip_with_an_escaping_or_repeated_path_is_refused(pack, monkeypatch, name, words):
    monkeypatch.chdir(pack)
    with zipfile.ZipFile(pack / "pack.zip", "a") as archive:
        archive.writestr(name, "x")
    assert_refused(pack / "pack.zip", words)


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("external_attr", (stat.S_IFLNK | 0o777) << 16, "is a link"),
        ("flag_bits", 1, "is encrypted"),
        ("compress_type", zipfile.ZIP_BZIP2, "neither stored nor deflated"),
    ],
)
def test_a_zip_with_an_entry_that_is_no_plain_file_is_refused(pack, field, value, words):
    with zipfile.ZipFile(pack / "pack.zip", "a") as archive:
        archive.writestr("logs/odd", "x")
        # The directory is written as the archive closes, and says this of the entry.
        setattr(archive.getinfo("logs/odd"), field, value)
    assert_refused(pack / "pack.zip", words)


def test_a_zip_with_too_many_entries_is_refused(pack, monkeypatch):
    monkeypatch.setattr(limits, "ZIP_ENTRIES", 4)
    assert command("verify", pack / "public.zip").exit_code == 0
    assert_refused(pack / "pack.zip", "or 4 entries")


def test_a_zip_that_unpacks_past_the_limit_is_refused_unread(pack, monkeypatch):
    data = bytearray((pack / "public.zip").read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, limits.ZIP_UNPACKED_BYTES)
    (pack / "public.zip").write_bytes(data)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    assert_refused(pack / "public.zip", "limit of 512 MiB")


def test_a_zip_that_understates_a_size_fails(pack):
    data = bytearray((pack / "public.zip").read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 10)
    (pack / "public.zip").write_bytes(data)
    assert_fails(pack / "public.zip", "boundary.txt: cannot be read")


@pytest.mark.parametrize(
    ("name", "words"), [("notes", "not an evidence pack"), ("nowhere", "neither"), ("README.md", "as a ZIP")]
)
def test_what_is_no_pack_is_bad_input(pack, name, words):
    assert_refused(pack / name, words)


def test_verify_loads_no_network_or_docker_code(drawn):
    argv = [sys.executable, "-X", "importtime", "-m", "paylab", "verify", drawn]
    done = subprocess.run(argv, env={"PATH": ""}, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "paylab.checks.judge" in loaded
    unwanted = {"requests", "httpx2", "docker", "mcp", "toxiproxy", "ssl", "http.client", "paylab.play"}
    assert not loaded & unwanted
