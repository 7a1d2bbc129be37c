"""Observes one app: finds how it is to be played, plays the stories, drafts, and tries the draft on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from paylab.checks.answers import refusal_words
from paylab.config.database import ServerUrl
from paylab.config.scenario import Scenario
from paylab.config.settling import Delay
from paylab.config.target import Target
from paylab.errors import InputError
from paylab.observe.columns import is_id
from paylab.observe.context import ObserverContext
from paylab.observe.drafting import Drafted, draft, ignored_changes
from paylab.observe.endpoint import find_path, find_version
from paylab.observe.fields import Engine, Field
from paylab.observe.observed_target import UNKNOWN_PATH, ObservedTarget
from paylab.observe.readings import Played
from paylab.observe.sources import Sources
from paylab.observe.stages import Stages
from paylab.observe.stories import Story, stories
from paylab.play.baseline import BaselineFacts
from paylab.runner.needs import skip_reason
from paylab.runner.plan import Plan
from paylab.trace.timeline import Timeline, same

_MOST_TRIALS = 4
_MOST_METADATA_KEYS = 10
_FOLLOWED_BY = {"refund": (), "dispute": ("lose_dispute",)}


@dataclass
class Observation:
    target: Target
    drafted: Drafted
    # The keys beside `state` and `expect`, each with its value and the reason for it.
    settings: dict[str, tuple[Any, str]]
    queries: dict[str, str]
    plays: dict[str, Played]


class Observer:
    def __init__(self, stages: Stages, target: Target) -> None:
        self._stages, self._given, self._sources = stages, target, Sources(target.folder)
        self._target = ObservedTarget.of(target, sells=target.sale, needs_customer=target.knows_buyers, skip=[])
        self._settings: dict[str, tuple[Any, str]] = {}
        database = target.parsed_database
        self._engine: Engine = database.kind if isinstance(database, ServerUrl) else "sqlite"
        stages.redactor.learn(target.model_dump(mode="json", exclude_unset=True))

    def observe(self) -> Observation:
        first, *rest = stories()
        self._find_endpoint()
        purchase = self._play_purchase(first)
        baseline = BaselineFacts.of(purchase.case)
        fitting = [story for story in rest if self._fits(story, baseline)]
        plain = [story for story in fitting if story.way == "plain"]
        plays = {first.scenario.name: purchase} | self._play_each(plain, baseline)
        # There is nothing more to learn of refunds or disputes from an app that takes no notice of them.
        ignored = ignored_changes(plays.values())
        idle = {change for change, later in _FOLLOWED_BY.items() if ignored >= {change, *later}}
        others = [each for each in fitting if each.way != "plain" and idle.isdisjoint(_changes_by_provider(each))]
        plays |= self._play_each(others, baseline)
        self._draft_events(list(plays.values()))
        whole = (each for each in (first, *plain) if plays[each.scenario.name].is_whole)
        longest = max(whole, key=lambda story: len({each.status for each in plays[story.scenario.name].readings}))
        drafted = self._verified_draft(plays, longest, baseline)
        return Observation(self._given, drafted, self._settings, self._queries(drafted), plays)

    def _play_each(self, some: list[Story], baseline: BaselineFacts) -> dict[str, Played]:
        played = self._stages.pool.map(lambda story: self._stages.play(self._target, story, baseline), some)
        return dict(zip((story.scenario.name for story in some), played, strict=True))

    def _guess(self, key: str, value: Any, because: str) -> None:
        self._settings[key] = value, because
        self._target = self._target.model_copy(update={key: Delay(after=value) if key == "settled" else value})

    def _find_endpoint(self) -> None:
        def search(context: ObserverContext) -> None:
            if path := find_path(context, self._sources):
                self._guess("webhook", *path)
            lacks_version = context.lab.dialect.has_versions and not self._target.api_version
            if lacks_version and (version := find_version(context, self._sources)):
                self._guess("api_version", *version)

        payment = Story("plain", Scenario.model_validate({"name": "payment", "steps": ["pay"]}))
        # The search changes the copy's `webhook` as it goes.
        self._require_played(self._stages.play(self._target.model_copy(), payment, at_end=search))
        if self._target.webhook == UNKNOWN_PATH:
            raise InputError(
                f"No path of {self._given.name} took the events of a payment, so nothing was drafted.",
                next_step="Add `webhook: /its/path` to the config. Check that `env` gives the app `{webhook_secret}`.",
            )

    def _play_purchase(self, story: Story) -> Played:
        """In the first way of selling for which the app stores something."""
        tried = []
        for changes in self._ways_to_sell():
            target = self._target.model_copy(update=changes)
            played = self._stages.play(target, story, at_end=ObserverContext.watch_for_late_work)
            if played.late_s:
                delay_s = min(math.ceil(2 * played.late_s), math.ceil(target.timeout / 2))
                self._guess("settled", delay_s, f"it was still writing {played.late_s:.1f} s after its last reply")
                target = self._target.model_copy(update=changes)
                played = self._stages.play(target, story)
            self._require_played(played)
            target = target.model_copy(update={"sells": BaselineFacts.of(played.case).sale})
            tried.append(played)
            # A purchase that begins with a trial is paid for only later.
            paid = [replace(each, status=each.status.replace("trialing", "active")) for each in played.readings]
            if self._draft(target, [replace(played, readings=paid)]).shows_a_purchase:
                self._target = target
                self._note_way_to_sell(changes)
                return played
        raise self._stored_nothing(tried[0])

    def _ways_to_sell(self) -> Iterator[dict[str, Any]]:
        given = self._given
        yield {}
        if given.checkout:
            return
        ways: list[dict[str, Any]] = [{}]
        if given.sale == "payment":
            ways += [{"needs_customer": True}, *([] if given.sells else [{"sells": "checkout"}])]
        yield from ways[1:]
        keys = [key for key in self._sources.metadata_keys if is_id(key) or "order" in key.lower()] or ["order_id"]
        if not given.metadata:
            yield from (way | {"metadata": dict.fromkeys(keys[:_MOST_METADATA_KEYS], "{order}")} for way in ways)

    def _note_way_to_sell(self, changes: dict[str, Any]) -> None:
        if not self._given.sells and self._target.sells != "payment":
            self._settings["sells"] = self._target.sells, "the app stored a purchase of this kind"
        if "metadata" in changes:
            self._settings["metadata"] = changes["metadata"], "the app stored a purchase only with this"

    def _fits(self, story: Story, baseline: BaselineFacts) -> bool:
        return not skip_reason(Plan(self._target, story.scenario, story.scenario.name, baseline=baseline))

    def _draft_events(self, plays: list[Played]) -> None:
        """By whole families, since the app may skip an event only because another told it the same."""
        sent = {each for played in plays for each in played.sent}
        used = {each for played in plays for each in played.acted_on} | sent.intersection(self._sources.quoted)
        families = {f"{each.rpartition('.')[0]}.*" for each in used}
        widest = sorted(each for each in families if not any(fnmatchcase(each, one) for one in families - {each}))
        if widest and not self._given.events:
            self._settings["events"] = widest, "the families of those that it acted on"

    def _verified_draft(self, plays: dict[str, Played], story: Story, baseline: BaselineFacts) -> Drafted:
        """A draft whose queries the database has run, with the results that were worked out for them."""
        failed: set[Field] = set()
        for _ in range(_MOST_TRIALS):
            drafted = self._draft(self._target, list(plays.values()), failed)
            if not drafted.shows_a_purchase:
                break
            events = self._settings["events"][0] if "events" in self._settings else self._target.events
            target = self._target.model_copy(update={"events": events})
            trial = self._stages.play(target, story, baseline, queries=self._queries(drafted))
            self._require_played(trial)
            fields = {name: fit.field for name, fit in drafted.fits.items() if fit.field.path}
            if wrong := {field for name, field in fields.items() if not _answers_as_drafted(trial, name, field)}:
                failed |= wrong
                continue
            before = plays[story.scenario.name]
            if any(_last_values(trial, field) != _last_values(before, field) for field in fields.values()):
                self._settings.pop("events", None)
            return drafted
        raise InputError(
            f"No column of {self._given.name} tells a paid order from an unpaid one, so nothing was drafted.",
            next_step="Write `state` and `expect` by hand. If the app works after its reply, declare `settled`.",
        )

    def _draft(self, target: Target, plays: list[Played], failed: set[Field] | None = None) -> Drafted:
        return draft(target, plays, lambda text: self._stages.redactor.without_secrets(text) != text, failed or ())

    def _queries(self, drafted: Drafted) -> dict[str, str]:
        return {name: fit.field.query(self._engine) for name, fit in drafted.fits.items() if fit.field.path}

    def _require_played(self, played: Played) -> None:
        if not played.is_whole:
            reason = played.failure or played.unfit
            raise self._error(f"A purchase could not be played on {self._given.name}: {reason}", played, "")

    def _stored_nothing(self, played: Played) -> InputError:
        hint = "Check `database`, `sells` and `metadata`. If the app makes its own orders, declare `checkout`."
        if refused := Timeline(played.case).refused_for_good:
            what = refusal_words(refused)
            hint = f"Check `webhook` and `api_version`, and that `env` gives the app `{{webhook_secret}}`. {hint}"
        elif played.changed_tables:
            what = f"it wrote to {', '.join(sorted(played.changed_tables))}, but to no row that follows the order"
        else:
            what = "its database did not change"
        return self._error(f"Nothing was drafted for {self._given.name}: after a purchase, {what}.", played, hint)

    def _error(self, message: str, played: Played, hint: str) -> InputError:
        return InputError(self._stages.redactor.without_secrets(f"{message}\n{played.output}".strip()), next_step=hint)


def _changes_by_provider(story: Story) -> set[str]:
    return {step.verb for step in story.scenario.steps if not step.is_by_app}


def _answers_as_drafted(trial: Played, name: str, field: Field) -> bool:
    # A table may not exist while the order is unpaid.
    due = [each for each in trial.readings if name in each.answers or each.status != "unpaid"]
    return all(name in each.answers and same(field.read(each), next(iter(each.answers[name]), None)) for each in due)


def _last_values(played: Played, field: Field) -> dict[tuple[str, str], Any]:
    return {(each.order, each.after): field.read(each) for each in played.readings if each.status != "unpaid"}
