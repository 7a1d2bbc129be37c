"""Writes the violations of a pack to the file of known findings."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import yaml
from yaml.reader import Reader

from paylab.checks.findings import Finding
from paylab.checks.known import mark_known, names_of, status_of
from paylab.checks.problems import Problem, problems_of
from paylab.checks.summary import Summary
from paylab.config.file import Config
from paylab.config.known import Known
from paylab.errors import InputError, UnverifiedError, writing_to
from paylab.evidence.opened import open_pack
from paylab.evidence.verify import verify
from paylab.trace.events import KnownEntry

_HEADING = """\
# Findings that are known, and do not fail a run. Their cases are still played. `paylab accept` writes this file.
# Say why under `reason`. After the day under `until`, such as 2027-03-31, an entry no longer counts.
"""


@dataclass
class Accepted:
    path: Path
    summary: Summary
    entries: list[Known] = field(default_factory=list)
    added: list[Problem] = field(default_factory=list)
    removed: list[Known] = field(default_factory=list)
    expired: list[Known] = field(default_factory=list)


def accept(pack: Path, config: Config) -> Accepted:
    """An entry keeps its reason and its end date, and all of its cases that the pack says nothing of."""
    if config.known_path is None:
        raise InputError(
            f"{config.path} does not say where its known findings are kept.",
            next_step="Add the line `known: known.yaml` at its top level, beside `targets`.",
        )
    result = Accepted(config.known_path, _judged(pack, config))
    findings = [each for each in result.summary.findings if each.expectation in (None, "known")]
    gone = {
        (name, case) for name, target in result.summary.targets.items() for each in target.known for case in each.gone
    }
    for known in config.known:
        entry = KnownEntry(**known.model_dump(exclude={"target"}))
        entry.gone = [case for case in entry.cases if (known.target, case) in gone]
        own = [each for each in findings if each.target == known.target]
        status = status_of(known.target, entry, own, result.summary.day)
        left = {case: kinds for case, kinds in known.cases.items() if case not in (*status.holding, *entry.gone)}
        if status.state == "fixed" or not left:
            result.removed.append(known)
            continue
        result.entries.append(known.model_copy(update={"cases": left}))
        result.expired += [known] if status.state == "expired" else []
    for finding in findings:
        own_entries = (each for each in result.entries if each.target == finding.target)
        mark_known(finding, (KnownEntry(cases=each.cases) for each in own_entries))
    result.added = problems_of(findings)
    for problem in result.added:
        _add(result.entries, problem, findings)
    if result.entries != list(config.known) or not result.path.exists():
        _write(result.path, result.entries)
    return result


def _judged(path: Path, config: Config) -> Summary:
    with open_pack(path) as pack:
        verified = verify(pack)
    if verified.problems or not verified.judged:
        raise UnverifiedError(f"{path} does not verify: {verified.problems[0]}", next_step=f"paylab verify {path}")
    summary = verified.judged.summary
    if not summary.complete:
        raise InputError(f"{path} is incomplete: its run did not reach its end.", next_step="Run it again.")
    if foreign := [name for name in summary.targets if name not in config.targets]:
        raise InputError(f"{path} is of the target `{foreign[0]}`, which {config.path} does not have.")
    return summary


def _add(entries: list[Known], problem: Problem, findings: list[Finding]) -> None:
    cases: dict[str, list[str]] = {}
    for finding, violations in problem.cases:
        kinds = [kind for each in violations for kind in ([f"{each.invariant}*"] if finding.is_sampled else each.kinds)]
        cases.setdefault(names_of(finding)[0], []).extend(kinds)
    # A race that can only be sampled shows in one such case today and in another tomorrow.
    for sampled in [finding for finding, _ in problem.cases if finding.is_sampled][:1]:
        alike = (each for each in findings if each.target == sampled.target and each.kind == sampled.kind)
        cases = cases | {each.scenario: cases[sampled.scenario] for each in alike if each.is_sampled} | cases
    same = next((each for each in entries if (each.target, each.problem) == (problem.target, problem.title)), None)
    if same is None:
        entries.append(same := Known(target=problem.target, problem=problem.title, cases=cases))
    same.cases = {
        name: list(dict.fromkeys([*same.cases.get(name, []), *cases.get(name, [])])) for name in same.cases | cases
    }


def _write(path: Path, entries: list[Known]) -> None:
    listed = [each.model_dump() for each in entries]
    for entry in listed:
        entry["cases"] = {name: kinds if kinds[1:] else kinds[0] for name, kinds in entry["cases"].items()}
    comments = "".join(f"{each}\n" for each in _comments(path) if each not in _HEADING.splitlines())
    text = _HEADING + comments + yaml.safe_dump({"known": listed}, sort_keys=False, allow_unicode=True, width=1000)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Through a link, and never half written.
    real = path.resolve()
    with writing_to(path):
        (fresh := real.with_name(f".{real.name}.new")).write_text(text, "utf-8", newline="\n")
    os.replace(fresh, real)


def _comments(path: Path) -> Iterator[str]:
    """People's own, which stand between YAML's tokens. They move to the top of the file."""
    with suppress(FileNotFoundError, yaml.YAMLError):
        data = path.read_bytes()
        text = Reader(data).prefix(len(data)).removesuffix("\0").removeprefix("\ufeff")
        for token, following in pairwise(yaml.scan(text)):
            between = text[token.end_mark.index : following.start_mark.index]
            yield from (line.strip() for line in between.splitlines() if line.strip().startswith("#"))
