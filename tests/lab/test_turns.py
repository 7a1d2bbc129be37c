"""Each case is kept inside until the test lets it go, so that every turn is really contended."""

import threading
from types import SimpleNamespace

import pytest

from paylab.runner.cases import CaseRunner
from paylab.runner.turns import Turns
from paylab.trace.case import Case
from support.tool_traces import Story

DEADLINE_S = 30
# Time enough to get in, for a thread that nothing keeps out. A slow machine cannot fail a sound lock by it.
GLANCE_S = 0.2


class HeldCase:
    def __init__(self, turn):
        self._inside, self._may_leave, asking = threading.Event(), threading.Event(), threading.Event()

        def play():
            asking.set()
            with turn():
                self._inside.set()
                self._may_leave.wait()

        threading.Thread(target=play, daemon=True).start()
        assert asking.wait(DEADLINE_S)

    def gets_in(self):
        return self._inside.wait(DEADLINE_S)

    def is_kept_out(self):
        return not self._inside.wait(GLANCE_S)

    def leave(self):
        self._may_leave.set()


def test_a_lone_case_waits_for_every_case_that_is_inside():
    turns = Turns()
    first, second = HeldCase(turns.together), HeldCase(turns.together)
    assert first.gets_in() and second.gets_in()
    lone = HeldCase(turns.alone)
    assert lone.is_kept_out()
    first.leave()
    assert lone.is_kept_out()
    second.leave()
    assert lone.gets_in()
    lone.leave()


@pytest.mark.parametrize("turn", ["together", "alone"])
def test_no_case_starts_beside_a_lone_one(turn):
    turns = Turns()
    lone = HeldCase(turns.alone)
    assert lone.gets_in()
    other = HeldCase(getattr(turns, turn))
    assert other.is_kept_out()
    lone.leave()
    assert other.gets_in()
    other.leave()


def test_a_case_that_raises_gives_up_its_turn():
    turns = Turns()
    for turn in (turns.together, turns.alone):
        with pytest.raises(KeyError), turn():
            raise KeyError
        lone = HeldCase(turns.alone)
        assert lone.gets_in()
        lone.leave()


def test_a_case_is_played_alone_from_its_third_attempt(monkeypatch):
    runner, was_alone, others = CaseRunner(None, None, None, str), [], []

    def attempt_whose_fault_never_fires(*_):
        others.append(other := HeldCase(runner._turns.together))
        was_alone.append(other.is_kept_out() if len(others) >= 3 else not other.gets_in())
        other.leave()
        story = Story().call("succeeded", commits=1000)
        story.arm("lose-response")
        return Case(story.finish().events)

    monkeypatch.setattr(runner, "_attempt", attempt_whose_fault_never_fires)
    runner.run(SimpleNamespace(target=SimpleNamespace(may_move=[], agent=None), is_baseline=False))
    assert was_alone == [False, False, True, True]
