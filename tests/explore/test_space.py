"""Which schedules follow from a played one, on small traces."""

import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from types import SimpleNamespace

import pytest

from paylab.config.catalogue import load_scenarios
from paylab.config.file import REFERENCE_CONFIG, load_config
from paylab.config.scenario import Scenario
from paylab.explore import search
from paylab.explore.discoveries import Discoveries, one_line
from paylab.explore.frontier import Frontier, Round
from paylab.explore.moves import ON_REQUESTS
from paylab.explore.precedence import Precedence
from paylab.explore.schedule import Placed
from paylab.explore.space import Space, _is_playable
from paylab.explore.tally import Tally
from paylab.play.faults import RequestFilter
from paylab.trace.case import Case
from paylab.trace.order_events import DeliveryEnded, DeliverySent, WebhookCaused
from support.tool_traces import Story

POST, GET = RequestFilter(method="POST", path="/charges"), RequestFilter(method="GET", path="/charges")
TARGETS = load_config(REFERENCE_CONFIG).targets
PLAN = SimpleNamespace(target=TARGETS["hardened"], operation="charge", order=(0,))
WITHOUT_EVENTS = set(ON_REQUESTS) - {"events-first"}


def space(prunes=True):
    return Space(PLAN.target, "charge", prunes)


def lost_then_searched(attempts=1):
    """Call 1 loses its response. The retry searches, and finds the charge."""
    story = Story()
    fault, call = story.arm("lose-response"), story.send()
    for attempt in range(attempts):
        story.arrive(story.request(fault), None if attempt else 1000)
    story.reply(call, "unknown")
    retry = story.send()
    story.arrive(story.request(method="GET"))
    story.reply(retry, "succeeded")
    return space().root.with_fault(Placed("lose-response", request=POST)), Case(story.finish().events)


def test_every_fault_is_placed_on_a_payment_request():
    case = Case(Story().call("succeeded", commits=1000).answer_alone("succeeded").finish().events)
    first_call = [each.faults[0] for each in space().first(case) if len(each.story) == 1]
    assert sorted(first_call) == sorted([*WITHOUT_EVENTS, "lose-reply", "restart"])


def test_a_target_with_a_webhook_has_its_events_placed_among_its_calls():
    story = Story().call("succeeded", commits=1000)
    story.add(WebhookCaused(event="evt_1", event_type="any", order="order-1", change="pay-1"))
    case = Case(story.answer_alone("succeeded").finish().events)
    both = {
        each.faults[0]: each
        for each in Space(TARGETS["shop-sound-charging"], "charge", True).first(case)
        if len(each.story) == 1
    }
    assert both.keys() - {*WITHOUT_EVENTS, "lose-reply", "restart"} == {"events-first", "events-early", "events-twice"}
    assert both["events-early"].document()["steps"] == ["call", "deliver", "retry"]


@pytest.mark.parametrize("prunes", [True, False])
def test_a_request_that_a_fault_reveals_is_faulted_too(prunes):
    schedule, case = lost_then_searched()
    on_search = {each.placed[-1].name for each in space(prunes).deeper(schedule, case) if each.placed[-1].request}
    assert {"lose-response", "error-before", "kill-after"} <= on_search
    assert (on_search == WITHOUT_EVENTS) != prunes
    assert all(each.placed[-1].request in (GET, None) for each in space(prunes).deeper(schedule, case))


@pytest.mark.parametrize(("attempts", "prunes", "tried"), [(1, True, False), (3, True, True), (1, False, True)])
def test_one_attempt_is_faulted_apart_only_if_there_were_more(attempts, prunes, tried):
    beside = list(space(prunes).beside(*lost_then_searched(attempts)))
    assert [each.placed for each in beside] == ([(Placed("lose-response", request=POST, once=True),)] if tried else [])


def test_shards_agree_on_a_first_fault_even_if_one_saw_more_requests():
    def dealt(searches):
        story = Story()
        call = story.send()
        for _ in range(searches):
            story.arrive(story.request(method="GET"))
        story.arrive(story.request(), 1000)
        story.reply(call, "succeeded")
        case = Case(story.answer_alone("succeeded").finish().events)
        return {first: space().turn(first) % 3 for first in space().deeper(space().root, case)}

    few, more = dealt(0), dealt(2)
    assert few.items() < more.items()
    assert all(5 <= list(few.values()).count(shard) <= 9 for shard in range(3))


def app_space():
    return Space(TARGETS["shop-fixed"], None, prunes=True)


def answering(refund_status):
    story = Story()
    for number, change in enumerate(["open-1", "pay-1", "refund-1", "refund-2"], 1):
        about = {"event": change, "event_type": "any", "order": "order-1"}
        story.add(WebhookCaused(change=change, **about))
        story.add(DeliverySent(delivery=number, **about))
        story.add(DeliveryEnded(delivery=number, status=refund_status if "refund" in change else 200))
    return Case(story.finish().events)


@pytest.mark.parametrize(("refund_status", "killed_on"), [(200, ["pay", "refund-1", "refund-2"]), (422, ["pay"])])
def test_an_app_is_killed_only_on_acknowledgements_that_it_gives(refund_status, killed_on):
    app = app_space()
    names = [first.faults[0] for first in app.deeper(app.root, answering(refund_status))]
    assert [name.removeprefix("kill-on-ack-") for name in names if name.startswith("kill-on-ack-")] == killed_on


def test_every_pair_of_an_apps_faults_is_reached_in_one_shard_only():
    app, case = app_space(), answering(200)
    firsts = app.first(case)
    reached = Counter(frozenset(pair.placed) for first in firsts for pair in app.deeper(first, case))
    pairs = (one.with_fault(*other.placed) for one, other in itertools.combinations(firsts, 2))
    assert reached == Counter(frozenset(pair.placed) for pair in pairs if _is_playable(pair))
    assert len(reached) > 400
    assert sorted(map(app.turn, firsts)) == list(range(len(firsts)))


def test_a_schedule_in_a_rerun_command_is_the_one_that_was_played(tmp_path):
    faulted, case = lost_then_searched()
    for schedule in (*space(False).deeper(faulted, case), *app_space().first(answering(200))):
        played = Scenario.model_validate(schedule.document())
        (tmp_path / "inline.yaml").write_text(one_line(played))
        (read,) = load_scenarios(tmp_path / "inline.yaml")
        assert read.model_dump(exclude={"asks"}) == played.model_dump(exclude={"asks"})


def test_a_budget_that_ends_between_two_looks_at_the_clock_is_no_crash(monkeypatch):
    for looks in range(4):
        clock = itertools.chain([0] * (looks + 1), itertools.repeat(2))
        monkeypatch.setattr(search, "time", SimpleNamespace(monotonic=clock.__next__))
        with ThreadPoolExecutor(1) as pool:
            held = SimpleNamespace(finding=Story().call("succeeded", commits=1000).judged(), case=Case([]))
            held.plan = Tally(space(), PLAN, None).plan(space().root, (1, 1, 1))
            session = SimpleNamespace(jobs=1, pool=pool, runner=SimpleNamespace(run=lambda _, held=held: held))
            searching = search.Search(session, search.Bounds(depth=1, budget_s=1), None, lambda *_: None)
            tally = Tally(space(), PLAN, None)
            with closing(Frontier([tally], seed=0)) as frontier:
                frontier.add(tally, space().root.with_fault(Placed("restart")), Round(False, 1))
                searching._play_round(frontier, Round(False, 1))
        assert tally.played[1] == (looks >= 2)


def played(plan, story):
    """Warm, unless the plan forbids it."""
    case = SimpleNamespace(started=SimpleNamespace(warm=not plan.is_fresh))
    return SimpleNamespace(plan=plan, case=case, finding=story.judged())


@pytest.mark.parametrize("fails_whenever_warm", [False, True])
def test_a_failure_is_shrunk_to_the_faults_that_it_needs(tmp_path, fails_whenever_warm):
    def play(plan):
        needed = {"lose-response", "error-before-commit"} <= {fault.kind for fault in plan.scenario.all_faults}
        needed = needed or (fails_whenever_warm and not plan.is_fresh)
        story = Story().call("succeeded", commits=1000).call("succeeded", commits=1000 if needed else None)
        return played(plan, story)

    tally, schedule, found = Tally(space(), PLAN, None), space().root, []
    for name, call, request in (
        ("lose-response", 1, POST),
        ("lose-reply", 1, None),
        ("error-before", 2, GET),
        ("restart", 2, None),
    ):
        schedule = schedule.with_fault(Placed(name, call, call, request))
    discoveries = Discoveries(tmp_path, play, found.append)
    for _ in range(2):
        discoveries.add(tally, schedule, play(tally.plan(schedule, ())).finding)
    (discovery,) = found
    (saved,) = load_scenarios(discovery.path)
    assert list(discovery.path.parent.iterdir()) == [discovery.path]
    assert (discovery.faults, discovery.schedules, discovery.confirmed) == (2, 2, True)
    assert [step.verb for step in saved.steps] == ["call", "call", "retry", "lookup"]
    assert [fault.kind for fault in saved.all_faults] == ["lose-response", "error-before-commit"]


@pytest.mark.parametrize(("lost_in", "playable"), [(1, False), (2, True)])
def test_no_answer_is_lost_where_the_target_is_killed_before_it_gives_one(lost_in, playable):
    killed = app_space().root.with_fault(Placed("kill-in-call-back", 1, 1))
    assert _is_playable(killed.with_fault(Placed("lose-answer", lost_in, lost_in))) == playable


def test_the_frontier_gives_each_schedule_once_and_what_cannot_wait_first():
    tally = Tally(space(), PLAN, None)
    restart, lost = (space().root.with_fault(Placed(name)) for name in ("restart", "lose-reply"))
    both = restart.with_fault(Placed("restart", 1, 1))
    with closing(Frontier([tally], seed=0)) as frontier:
        for schedule, round_ in ((lost, Round(True, 1)), (both, Round(False, 2)), (restart, Round(False, 1))) * 2:
            frontier.add(tally, schedule, round_)
        taken = [frontier.take(round_)[1] for round_ in iter(frontier.next_round, None)]
        frontier.add(tally, restart, Round(False, 1))
        assert (taken, frontier.next_round(), tally.known) == ([restart, both, lost], None, {1: 2, 2: 1})


def test_later_schedules_wait_for_a_new_cause_and_never_for_a_known_one():
    with ThreadPoolExecutor(1) as pool, closing(Precedence()) as precedence:
        precedence.notice(5, ["double charge"])
        assert precedence.await_turn(4)
        later = pool.submit(precedence.await_turn, 6)
        assert not wait([later], 0.05).done
        precedence.end(5)
        assert later.result(60)

        precedence.notice(7, ["double charge"])
        precedence.notice(8, [])
        assert pool.submit(precedence.await_turn, 9).result(60)

        precedence.notice(10, ["double charge", "false report"])
        last = pool.submit(precedence.await_turn, 11)
        precedence.close()
        assert last.result(60) is False
