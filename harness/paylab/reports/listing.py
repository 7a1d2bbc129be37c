"""The catalogue of scenarios, for `paylab list` and for the docs."""

import textwrap
from collections.abc import Iterable

from paylab.config.catalogue import Suite, suites
from paylab.config.scenario import Scenario
from paylab.config.target import Target
from paylab.reports.terminal import printable

_WIDTH = 118
_OWN_SUITE = Suite(about="Your own scenarios.")


def as_text(scenarios: list[Scenario], targets: Iterable[Target]) -> str:
    lines = []
    for name, suite, members in _by_suite(scenarios):
        lines += textwrap.wrap(f"Suite {name}{' (opt-in)' if suite.opt_in else ''}: {suite.about}", _WIDTH)
        lines += [*_columns({each.name: _question(each) for each in members}), ""]
    described = {target.name: target.reference.about if target.reference else target.kind for target in targets}
    return "\n".join([*lines, "Targets", *_columns(described)])


def as_markdown(scenarios: list[Scenario]) -> str:
    lines = [
        "# Scenario catalogue",
        "",
        "This page is the output of `paylab list --markdown`, which reads the scenario files themselves.",
        "[Scenarios](scenarios.md) has their format, and the names that their variants get.",
    ]
    for name, suite, members in _by_suite(scenarios):
        lines += ["", f"## Suite `{name}`{' (opt-in)' if suite.opt_in else ''}", "", suite.about, ""]
        lines += ["| Scenario | What it asks |", "|---|---|"]
        lines += ["| `{}` | {} |".format(each.name, _question(each).replace("|", r"\|")) for each in members]
    return "\n".join(lines)


def _by_suite(scenarios: list[Scenario]) -> Iterable[tuple[str, Suite, list[Scenario]]]:
    for name in dict.fromkeys(scenario.suite for scenario in scenarios):
        yield name, suites().get(name, _OWN_SUITE), [scenario for scenario in scenarios if scenario.suite == name]


def _question(scenario: Scenario) -> str:
    return printable(" ".join(f"{scenario.asks} {scenario.assumes or ''}".split()))


def _columns(rows: dict[str, str]) -> list[str]:
    width = max(map(len, rows))
    return [
        textwrap.fill(text or "-", _WIDTH, initial_indent=f"  {name:<{width}}  ", subsequent_indent=" " * (width + 4))
        for name, text in rows.items()
    ]
