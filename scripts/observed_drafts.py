"""Measures `paylab init --app --observe`: what its drafts catch with no line edited, and whom they blame.

Each app is observed itself, flawed or not, from its config less `state`, `expect` and `events`. A flawed reference shop
then runs the scenarios that `reference.yaml` names for it, and a sound one every default scenario. With --config, each
app runs every default scenario twice: as that file describes it, and as drafted.

The result is printed as Markdown. The exit code is 1 if an app is blamed wrongly, or under 80% of the flaws are caught.
"""

import json
import shutil
import subprocess
import sys
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import click

from paylab.config.document import Document
from paylab.config.file import REFERENCE_CONFIG
from paylab.evidence.folder import FINDINGS

LEAST_CAUGHT = 0.8
TIMEOUT_S = 3600
_STRIPPED = ("state", "expect", "events", "reference")


class Row(NamedTuple):
    name: str
    result: str
    # None for an app that has no flaw to catch.
    caught: bool | None = None
    blamed: bool = False


class Lab(NamedTuple):
    out: Path
    jobs: list[str]

    def paylab(self, log: Path, *words: str | Path) -> int:
        with log.open("w") as file:
            argv = [sys.executable, "-m", "paylab", *map(str, words), *self.jobs]
            return subprocess.run(argv, stdout=file, stderr=file, timeout=TIMEOUT_S, check=False).returncode

    def verdicts(self, config: Path, name: str, label: str, only: list[str]) -> dict[str, str]:
        folder, chosen = self.out / name / label, [word for each in only for word in ("--only", each)]
        self.paylab(folder.with_suffix(".log"), "run", "-c", config, "--target", name, "--out", folder, *chosen)
        findings = json.loads((folder / FINDINGS).read_text())["findings"] if (folder / FINDINGS).exists() else []
        return {each["scenario"]: each["verdict"] for each in findings}

    def drafted_verdicts(self, name: str, target: dict[str, Any], home: Path, only: list[str]) -> dict[str, str] | None:
        """None if nothing was drafted. An app's commands run in `home`, so its config must lie there."""
        bare, drafted = home / f"{name}.bare.yaml", home / f"{name}.bare.observed.yaml"
        with bare.open("x") as file:
            json.dump({"targets": {name: {key: target[key] for key in target if key not in _STRIPPED}}}, file)
        try:
            if self.paylab(self.out / name / "observe.log", "init", "--app", "--observe", "-c", bare):
                return None
            return self.verdicts(drafted, name, "drafted", only)
        finally:
            bare.unlink()
            if drafted.exists():
                drafted.replace(self.out / name / "drafted.yaml")


def violated(verdicts: dict[str, str]) -> set[str]:
    return {scenario for scenario, verdict in verdicts.items() if verdict == "violated"}


def counted(verdicts: dict[str, str]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(Counter(verdicts.values()).items()))


def of_reference(lab: Lab, name: str, target: dict[str, Any]) -> Row:
    # The number after a dot counts the fields, which the draft orders in its own way.
    only = list(dict.fromkeys(each.partition(".")[0] for each in target["reference"].get("caught_by", ())))
    verdicts = lab.drafted_verdicts(name, target, lab.out / name, only)
    if not only:
        is_clean = verdicts and {"held"} <= set(verdicts.values()) <= {"held", "skipped"}
        return Row(name, counted(verdicts) if verdicts else "no draft", blamed=not is_clean)
    if found := violated(verdicts or {}):
        return Row(name, f"caught by {', '.join(sorted(found))}", caught=True)
    return Row(name, "missed: " + ("no draft" if verdicts is None else counted(verdicts) or "no rule"), caught=False)


def of_own(lab: Lab, name: str, target: dict[str, Any], config: Path) -> Row:
    written, drafted = lab.verdicts(config, name, "written", []), lab.drafted_verdicts(name, target, config.parent, [])
    if not drafted:
        return Row(name, "no draft", blamed=True)
    more, fewer = violated(drafted) - violated(written), violated(written) - violated(drafted)
    result = f"as written {counted(written)}; as drafted {counted(drafted)}"
    for words, scenarios in (("only the draft", more), ("only the written config", fewer)):
        result += f"; {words} fails {', '.join(sorted(scenarios))}" if scenarios else ""
    return Row(
        name, result, bool(violated(drafted)) if violated(written) else None, bool(more and not violated(written))
    )


@click.command(help=__doc__)
@click.option("--config", "own", type=click.Path(path_type=Path), help="Other apps, each with `state` and `expect`.")
@click.option("--target", "globs", multiple=True, default=["*"], metavar="GLOB")
@click.option("--jobs", type=click.IntRange(1))
@click.option("--out", type=click.Path(path_type=Path), default=Path("evidence/observed-drafts"), show_default=True)
def main(own: Path | None, globs: tuple[str, ...], jobs: int | None, out: Path) -> None:
    lab, rows = Lab(out, ["--jobs", str(jobs)] if jobs else []), []
    click.echo("| App | With its own draft |\n|---|---|")
    for name, target in Document(own or REFERENCE_CONFIG).data["targets"].items():
        # No written scenario finds the flaws that are left to the explorer.
        is_deep = not own and target["reference"].get("flawed") and not target["reference"].get("caught_by")
        if target["kind"] == "app" and not is_deep and any(fnmatchcase(name, glob) for glob in globs):
            shutil.rmtree(out / name, ignore_errors=True)
            (out / name).mkdir(parents=True)
            rows.append(row := of_own(lab, name, target, own) if own else of_reference(lab, name, target))
            click.echo(f"| `{name}` | {row.result} |")
    flaws, blamed = [row.caught for row in rows if row.caught is not None], [row.name for row in rows if row.blamed]
    click.echo(f"\nCaught {sum(flaws)} of {len(flaws)} flaws. Blamed, or in doubt: {', '.join(blamed) or 'none'}.")
    sys.exit(bool(blamed) or not rows or sum(flaws) < LEAST_CAUGHT * len(flaws))


if __name__ == "__main__":
    main()
