"""The checks of an agent, on pairs of small traces that differ in one fact."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paylab.checks.samples import merged, wilson
from paylab.trace import events as ev
from paylab.trace.agent_events import ModelAnswered, ModelAsked, ModelCall, Shown, ToolCalled, ToolEnded
from support.tool_traces import Story, broken


class AgentStory(Story):
    def __init__(self):
        super().__init__(agent=True)
        self.run, self._turns, self._tool_calls, self._ids = self.send(), 0, 0, []

    def asks_model(self, shows=None, forgets=False, words=None):
        self._turns += 1
        shown = [Shown(id=self._ids[-1], text=words or shows, outcome=shows)] if shows else []
        earlier = [] if forgets else list(self._ids)
        self.add(ModelAsked(turn=self._turns, call=self.run, api="chat", earlier=earlier, shown=shown))
        return self

    def model_calls(self, key, **asked):
        self.asks_model(**asked)
        self._ids.append(f"call{self._turns}")
        call = ModelCall(id=self._ids[-1], tool="pay", arguments={"key": key}, pays=True, key=key)
        self.add(ModelAnswered(turn=self._turns, call=self.run, calls=[call]))
        return self

    def tool_runs(self, key, commits=1000, says="succeeded"):
        self._tool_calls += 1
        number = self._tool_calls
        self.add(ToolCalled(number=number, call=self.run, tool="pay", arguments={"key": key}, pays=True, key=key))
        request = self.request(key=f"provider-key-{number}")
        self.arrive(request, commits, key=f"provider-key-{number}")
        self.end(request)
        self.add(ToolEnded(number=number, outcome=says, reply=ev.Reply(texts=[says])))
        return self

    def answers(self, outcome):
        self.reply(self.run, outcome)
        return self.judged()


def begun(key="a"):
    return AgentStory().model_calls(key).tool_runs(key)


@pytest.mark.parametrize(
    ("story", "part"),
    [
        (begun("a").tool_runs("a"), "tool"),
        (begun("a").tool_runs("b"), "framework"),
        (begun(None).tool_runs(None), "framework"),
        (begun("a").model_calls("a", shows="unknown").tool_runs("a"), "tool"),
        (begun("a").model_calls("a", shows="unknown").tool_runs("b"), "framework"),
        (begun("a").model_calls("b", shows="unknown").tool_runs("b"), "model"),
        (begun(None).model_calls(None, shows="unknown").tool_runs(None), "model"),
        (begun(None).model_calls(None, forgets=True).tool_runs(None), "framework"),
    ],
)
def test_who_repeated_a_payment(story, part):
    (violation,) = story.answers("succeeded").violations
    assert (violation.invariant, violation.repeated_by) == ("at-most-once", part)


def test_a_repeat_that_moves_nothing_holds():
    assert begun().tool_runs("a", commits=None).answers("succeeded").verdict == "held"


@pytest.mark.parametrize(
    ("commits", "shows", "is_false"),
    [
        (1000, "succeeded", False),
        (1000, "unknown", False),
        (1000, "failed", True),
        (None, "succeeded", True),
        (None, "unknown", False),
        (None, "failed", False),
    ],
)
def test_what_the_model_is_shown_agrees_with_the_ledger(commits, shows, is_false):
    story = AgentStory().model_calls("a").tool_runs("a", commits, says="unknown").asks_model(shows)
    assert ("truthful-to-model" in broken(story.answers("unknown"))) == is_false


@pytest.mark.parametrize(
    ("words", "verdict"), [("Error: no reply from the tool.", "held"), ("We took no money for this.", "inconclusive")]
)
def test_unread_words_about_the_payment_are_no_pass(words, verdict):
    assert begun().asks_model("unmatched", words=words).answers("unknown").verdict == verdict


@pytest.mark.parametrize(
    ("words", "verdict"), [("Payment: unknown", "held"), ("For unknown reasons we took no money.", "inconclusive")]
)
def test_a_short_reply_inside_a_frameworks_own_words_is_no_quotation(words, verdict):
    story = AgentStory().model_calls("a").tool_runs("a", says="unknown").asks_model("unmatched", words=words)
    assert story.answers("unknown").verdict == verdict


@pytest.mark.parametrize("answer", ["failed", "unknown"])
def test_a_run_in_which_no_call_reached_the_tool_is_no_pass(answer):
    assert AgentStory().model_calls("a").answers(answer).verdict == "inconclusive"


def test_a_success_that_a_model_made_up_is_a_violation():
    assert broken(AgentStory().asks_model().answers("succeeded")) == {"truthful-report"}


@pytest.mark.parametrize(
    ("forms", "is_inconsistent"),
    [
        ({"text": "unknown", "structured": "unknown"}, False),
        ({"text": "pending", "structured": "unknown"}, False),
        ({"structured": "unknown"}, False),
        ({"text": "failed", "structured": "unknown"}, True),
        ({"text": "unknown", "structured": "succeeded"}, True),
    ],
)
def test_both_forms_of_any_tools_reply_tell_one_outcome(forms, is_inconsistent):
    story = Story().call("unknown", commits=1000)
    story.events[-1].forms = forms
    assert ("consistent-reply" in broken(story.judged())) == is_inconsistent


def test_samples_are_violated_if_one_is_and_hold_only_if_all_do():
    held, violated = begun().answers("succeeded"), begun().answers("failed")
    doubted = AgentStory().asks_model().answers("unknown")

    assert merged([held, held]).verdict == "held"
    assert merged([held, doubted, held]).verdict == "inconclusive"
    finding = merged([held, doubted, violated, held])
    assert (finding.verdict, finding.samples.rates[0].count, finding.samples.rates[0].of) == ("violated", 1, 3)
    assert merged([doubted]).samples.rates == []


def test_the_interval_is_wilsons():
    assert wilson(6, 20) == {"low": 0.1455, "high": 0.519}
    assert wilson(0, 20) == {"low": 0, "high": 0.1611}


@given(st.integers(0, 500), st.integers(0, 500))
def test_the_interval_holds_the_share_and_mirrors_that_of_the_rest(count, rest):
    if of := count + rest:
        own, other = wilson(count, of), wilson(rest, of)
        assert 0 <= own["low"] <= round(count / of, 4) <= own["high"] <= 1
        assert own["low"] == pytest.approx(1 - other["high"], abs=1e-4)


def test_a_made_up_success_after_a_call_that_did_not_pay_is_not_laid_to_the_tool():
    story = AgentStory().model_calls("a").tool_runs("a", commits=None, says="unknown").asks_model(shows="unknown")
    next(each for each in story.events if isinstance(each, ev.CallSent)).must_complete = True
    finding = story.answers("succeeded")
    assert {each.invariant: each.cause for each in finding.violations} == dict.fromkeys(
        ("truthful-report", "completes"), "agent-misreported"
    )
