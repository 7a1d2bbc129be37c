"""Which cases a run consists of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from paylab.config.catalogue import Entry, suites
from paylab.config.document import nearest
from paylab.config.file import Config
from paylab.config.target import BaseTarget
from paylab.errors import InputError
from paylab.runner.families import FAMILIES
from paylab.runner.plan import Plan

DEFAULT_SUITE = "core"
EVERY_SUITE = "all"


@dataclass(frozen=True)
class Filters:
    suites: Sequence[str] = ()
    only: Sequence[str] = ()
    targets: Sequence[str] = ()
    # Of the scenarios that were given as files on the command line.
    given: Sequence[str] = ()
    shard: tuple[int, int] | None = None

    def admit(self, name: str) -> bool:
        """For a case that its scenario expanded into, such as `each-request-lost.2`."""
        return not self.only or any(fnmatchcase(each, glob) for glob in self.only for each in (name, _parent(name)))


@dataclass
class Group:
    """The cases that depend on one baseline."""

    baseline: Plan | None
    plans: list[Plan] = field(default_factory=list)


@dataclass
class Selection:
    targets: list[BaseTarget]
    entries: list[Entry]
    groups: list[Group]
    filters: Filters
    # Target and scenario of every case, in whichever shard.
    chosen: set[tuple[str, str]]

    @property
    def plans(self) -> list[Plan]:
        baselines = [group.baseline for group in self.groups if group.baseline and not group.baseline.probe]
        return sorted([*baselines, *(plan for group in self.groups for plan in group.plans)], key=lambda p: p.order)

    def left_out(self, target: BaseTarget) -> dict[str, str]:
        """The scenarios of its kind that no shard of this run takes it through."""
        own = (entry.scenario for entry in self.entries if entry.scenario.family == target.family)
        return {scenario.name: scenario.asks for scenario in own if (target.name, scenario.name) not in self.chosen}


def select(config: Config, entries: list[Entry], filters: Filters) -> Selection:
    pool = {entry.scenario.name for entry in _by_suite(entries, filters)}
    targets = choose_targets(config, filters.targets) if filters.targets or not config.is_reference else None
    candidates = [
        replace(plan, order=(target_index, index, variant))
        for target_index, target in enumerate(targets or config.targets.values())
        for index, entry in enumerate(entries)
        if entry.scenario.name in pool and entry.scenario.family == target.family
        if targets or target.name in _default_targets(entry)
        for variant, plan in enumerate(FAMILIES[target.family].variants(target, entry.scenario))
    ]
    plans = _by_name(config, candidates, filters)
    if not plans:
        raise InputError("No scenario of this selection is for these targets.", next_step="paylab list")
    targets = targets or list({plan.target.name: plan.target for plan in plans}.values())
    chosen = {(plan.target.name, plan.scenario.name) for plan in plans}
    return Selection(targets, entries, _grouped(_shard(plans, filters.shard), entries), filters, chosen)


def choose_targets(config: Config, names: Sequence[str]) -> list[BaseTarget]:
    for name in names:
        if not any(name == known or fnmatchcase(known, name) for known in config.targets):
            where = "reference target" if config.is_reference else f"target in {config.path}"
            raise InputError(f"--target: no {where} is named `{name}`. {nearest(name, config.targets)}")
    wanted = names or ["*"]
    return [target for known, target in config.targets.items() if any(fnmatchcase(known, name) for name in wanted)]


def baselines(target: BaseTarget, entries: Iterable[Entry]) -> list[Plan]:
    family = FAMILIES[target.family]
    scenario = next(entry.scenario for entry in entries if entry.scenario.name == family.baseline)
    return [replace(plan, is_baseline=True) for plan in family.variants(target, scenario)]


def _by_suite(entries: list[Entry], filters: Filters) -> list[Entry]:
    known = {*suites(), *(entry.scenario.suite for entry in entries), EVERY_SUITE}
    for name in filters.suites:
        if name not in known:
            raise InputError(f"--suite: no suite is named `{name}`. {nearest(name, known)}")
    opt_in = {name for name, suite in suites().items() if suite.opt_in}
    wanted = set(filters.suites)
    if EVERY_SUITE in wanted:
        wanted |= known - opt_in
    elif not wanted and not filters.given:
        wanted = known if filters.only else known - opt_in
    return [entry for entry in entries if entry.scenario.suite in wanted or entry.scenario.name in filters.given]


def _by_name(config: Config, plans: list[Plan], filters: Filters) -> list[Plan]:
    """With no suite named, a pattern reaches past the usual suites only if it matches nothing in them."""
    unscoped = not filters.suites and not filters.given
    if unscoped and config.is_reference:
        core = [plan for plan in plans if plan.scenario.suite == DEFAULT_SUITE]
        # A reference app has no part in suite core.
        in_core = {plan.target.name for plan in core}
        named = [plan for plan in _without_opt_in(plans) if filters.targets and plan.target.name not in in_core]
        usual = sorted(core + named, key=lambda plan: plan.order)
    else:
        usual = _without_opt_in(plans) if unscoped else plans
    if not filters.only:
        return usual
    chosen: set[tuple[int, ...]] = set()
    for glob in filters.only:
        matching = _matching(usual, glob) or _matching(plans, glob)
        if not matching:
            hint = nearest(glob, {plan.name for plan in plans}) if plans else ""
            hint = "" if hint.startswith("Choose") else hint
            raise InputError(f"--only: `{glob}` selects nothing. {hint}".strip(), next_step="paylab list")
        chosen |= {plan.order for plan in matching}
    return [plan for plan in plans if plan.order in chosen]


def _without_opt_in(plans: list[Plan]) -> list[Plan]:
    return [plan for plan in plans if not ((suite := suites().get(plan.scenario.suite)) and suite.opt_in)]


def _matching(plans: list[Plan], glob: str) -> list[Plan]:
    return [plan for plan in plans if fnmatchcase(plan.name, glob) or plan.name == _parent(glob)]


def _parent(name: str) -> str:
    parent, _, number = name.rpartition(".")
    return parent if number.isdecimal() else name


def _default_targets(entry: Entry) -> list[str]:
    """The reference targets that a scenario runs on when none is named."""
    suite = suites().get(entry.scenario.suite) if entry.built_in else None
    return (suite or suites()[DEFAULT_SUITE if entry.scenario.family == "tool" else "webhooks"]).targets


def _shard(plans: list[Plan], shard: tuple[int, int] | None) -> list[Plan]:
    return plans[shard[0] - 1 :: shard[1]] if shard else plans


def _grouped(plans: list[Plan], entries: list[Entry]) -> list[Group]:
    groups: dict[tuple[str, str | None], Group] = {}
    for plan in plans:
        key = (plan.target.name, plan.operation)
        if key not in groups:
            own = (each for each in baselines(plan.target, entries) if each.operation == plan.operation)
            baseline = next(own, None)
            groups[key] = Group(baseline and replace(baseline, probe=True, order=(plan.order[0], -1, len(groups))))
        group = groups[key]
        if group.baseline and plan.name == group.baseline.name:
            group.baseline = replace(group.baseline, probe=False, order=plan.order)
        else:
            group.plans.append(plan)
    return list(groups.values())
