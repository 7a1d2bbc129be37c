"""An app's schedules: a payment and its refunds, whose events come late, twice, or at a bad moment."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

from paylab.config.app_target import AppTarget
from paylab.explore.base import Schedule, Space
from paylab.runner.cases import Played
from paylab.trace import app_events as app
from paylab.trace import events as ev
from paylab.trace.case import Case
from paylab.trace.timeline import Timeline

Step = str | dict[str, Any]


class Chapter(NamedTuple):
    """One change at the provider, which is followed by the delivery of its events."""

    change: str
    words: str
    step: Step


_OPEN = Chapter("open", "the opening", "open")
_PAY = Chapter("pay", "the payment", "pay")
_PART = Chapter("refund-1", "the partial refund", {"refund": {"percent": 30}})


class Move(NamedTuple):
    kind: str
    # Both are chapters: whose events it is about, and in which it happens, where that may be a later one.
    of: int
    at: int

    @property
    def place(self) -> tuple[int, int, str]:
        return self.at, self.of, self.kind


# How a chapter's first delivery is changed.
_MANNERS: dict[str, dict[str, Any]] = {
    "reverse": {"reverse": True},
    "kill-on-ack": {"kill_on_ack": True},
    # No SDK tries again after a 429, so the app's own code meets it.
    "fail-call-back": {"faults": [{"kind": "error-before-commit", "status": 429}]},
    "kill-in-call-back": {"faults": [{"kind": "lose-response", "while_held": ["kill"]}]},
}
_WORDS = {
    "late": "the events of {of} come only after those of {at}",
    "reverse": "the events of {of} come newest first",
    "repeat": "the events of {of} come again after {at}",
    "new-id": "the events of {of} come again under new ids after {at}",
    "restart": "the app restarts after {at}",
    "kill-on-ack": "the app is killed on each 2xx for {of}",
    "fail-call-back": "its calls back about {of} fail",
    "kill-in-call-back": "it is killed in a call back about {of}",
}
_REPEATS = ("repeat", "new-id")
_CALL_BACKS = ("fail-call-back", "kill-in-call-back")
_CRASHES = ("restart", "kill-on-ack", "kill-in-call-back")


@dataclass(frozen=True, slots=True)
class AppSchedule(Schedule):
    story: tuple[Chapter, ...]
    # Sorted, since the order in which they were added makes no difference.
    moves: tuple[Move, ...] = ()

    @property
    def faults(self) -> list[str]:
        return [
            f"{move.kind}-{self.story[move.of].change}" if move.kind != "restart" else move.kind for move in self.moves
        ]

    @property
    def rank(self) -> int:
        """Written scenarios seldom mix a reordering with anything else, and a crash matters most while one lasts."""
        kinds = {move.kind for move in self.moves}
        return ("late" not in kinds) + kinds.isdisjoint(_CRASHES)

    def arrives_in(self, chapter: int) -> int:
        return next((move.at for move in self.moves if move.kind == "late" and move.of == chapter), chapter)

    def content(self) -> dict[str, Any]:
        steps: list[Step] = []
        for index, chapter in enumerate(self.story):
            arriving = [each for each in range(index + 1) if self.arrives_in(each) == index]
            steps += [chapter.step, *([self._delivery(index)] if index in arriving else [])]
            steps += ["restart" for move in self.moves if move.kind == "restart" and move.at == index]
            steps += [self._delivery(each) for each in arriving if each != index]
            for move in self.moves:
                if move.kind in _REPEATS and move.at == index:
                    change = self.story[move.of].change
                    steps.append({"redeliver": change if move.kind == "repeat" else {"of": change, "new_id": True}})
        told = [_WORDS[kind].format(of=self.story[of].words, at=self.story[at].words) for kind, of, at in self.moves]
        return {"kind": "app", "asks": f"{', and '.join(told) or 'no fault'}.".capitalize(), "steps": steps}

    def smaller(self) -> Iterator["AppSchedule"]:
        for move in self.moves:
            yield replace(self, moves=tuple(each for each in self.moves if each != move))
        last = len(self.story) - 1
        if last > 1 and all(move.at < last for move in self.moves):
            yield replace(self, story=self.story[:last])

    def with_move(self, move: Move) -> "AppSchedule":
        return replace(self, moves=tuple(sorted((*self.moves, move), key=lambda each: each.place)))

    def is_playable(self) -> bool:
        """Only what has arrived can come again, and a delivery is late once, with one fault on its calls back."""
        late = [move.of for move in self.moves if move.kind == "late"]
        faulted = [move.of for move in self.moves if move.kind in _CALL_BACKS]
        in_time = all(move.at >= self.arrives_in(move.of) for move in self.moves if move.kind in _REPEATS)
        return in_time and all(len(set(each)) == len(each) for each in (late, faulted, self.moves))

    def _delivery(self, chapter: int) -> Step:
        manner = {
            name: value
            for move in self.moves
            if move.of == chapter
            for name, value in _MANNERS.get(move.kind, {}).items()
        }
        change = self.story[chapter].change
        return {"deliver": {"of": change, **manner} if manner else change}


class AppSpace(Space):
    def __init__(self, baseline: Played, prunes: bool) -> None:
        super().__init__(baseline, prunes)
        rules = cast(AppTarget, self.target).expect
        story = [_OPEN, _PAY, *([_PART] if rules.part_refunded else [])]
        if rules.refunded:
            story.append(Chapter(f"refund-{len(story) - 1}", "the final refund", "refund"))
        self._story = tuple(story)
        # Those that can be made with no other.
        self._first_moves: set[Move] = set()

    def root(self) -> AppSchedule:
        return AppSchedule(self._story)

    def deeper(self, schedule: Schedule, case: Case) -> Iterator[AppSchedule]:
        """Moves are added in their order, or two shards would both reach a pair. One that a fault revealed is free."""
        own, moves = cast(AppSchedule, schedule), list(self._moves(_calls_back(case), _acknowledged(case)))
        if not own.moves:
            self._first_moves = set(moves)
        for move in moves:
            is_free = not self._first_moves.issuperset((move, *own.moves))
            in_order = all(move.place > each.place for each in own.moves)
            if (is_free or in_order) and (deeper := own.with_move(move)).is_playable():
                yield deeper

    def turn(self, first: Schedule) -> int:
        (move,) = cast(AppSchedule, first).moves
        always = list(self._moves(set(), {chapter.change for chapter in self._story}))
        return always.index(move) if move in always else 2 * move.of + _CALL_BACKS.index(move.kind)

    def _moves(self, calling_back: set[str], acknowledged: set[str]) -> Iterator[Move]:
        last = len(self._story) - 1
        for of, chapter in enumerate(self._story):
            later = range(of, last + 1)
            # The opening has one event, which moves no money. It can do harm only by coming after one that does.
            is_opening = chapter is _OPEN and self.prunes
            yield from (Move("late", of, at) for at in later[1:])
            yield from (Move(kind, of, at) for kind in _REPEATS for at in (later[-1:] if is_opening else later))
            if not is_opening:
                names = (chapter.change, f"{chapter.change}-1")
                yield Move("reverse", of, of)
                if not acknowledged.isdisjoint(names):
                    yield Move("kill-on-ack", of, of)
                if not calling_back.isdisjoint(names):
                    yield from (Move(kind, of, of) for kind in _CALL_BACKS)
            yield Move("restart", of, of)


def _changes(case: Case) -> dict[str, str]:
    return {caused.event: caused.change for caused in case.of(app.WebhookCaused) if not caused.twin_of}


def _acknowledged(case: Case) -> set[str]:
    """The changes of which the app took some event, sooner or later."""
    events = {each.sent.event for each in Timeline(case).deliveries if each.acknowledged}
    return {change for event, change in _changes(case).items() if event in events}


def _calls_back(case: Case) -> set[str]:
    """The changes during whose first delivery the app called the provider."""
    changes, found, current = _changes(case), set(), None
    for event in case.events:
        if isinstance(event, app.StepBegan):
            current = None
        elif isinstance(event, app.DeliverySent) and event.why == "first":
            current = changes.get(event.event)
        elif isinstance(event, ev.TapRequest) and event.hop == "provider" and current:
            found.add(current)
    return found
