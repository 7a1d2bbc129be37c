"""Evidence packs for tests, drawn from the saved format-1 run, and the means to tamper with them."""

import hashlib
import json
import zipfile

from click.testing import CliRunner

from paylab.cli import cli
from support.released import FORMAT_1


def command(*arguments, env=None):
    """In this process, which saves the start of an interpreter."""
    return CliRunner().invoke(cli, list(map(str, arguments)), env={"GITHUB_STEP_SUMMARY": None, **(env or {})})


def saved_events():
    with zipfile.ZipFile(FORMAT_1 / "public.zip") as archive:
        return [json.loads(line) for line in archive.read("trace.jsonl").splitlines()]


def write_trace(folder, events):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trace.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))
    return folder


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rehash(folder):
    """As a forger would: new hashes, and no ZIPs left to give the old ones away."""
    manifest = json.loads((folder / "sha256.json").read_text())
    manifest["files"] = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in manifest["files"]}
    (folder / "sha256.json").write_text(json.dumps(manifest))
    for name in ("pack.zip", "public.zip"):
        (folder / name).unlink(missing_ok=True)


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def finding_in(document, target, scenario):
    return next(each for each in document["findings"] if (each["target"], each["scenario"]) == (target, scenario))
