"""Which schedules follow from a played one, on small traces."""

import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from paylab.config.catalogue import load_scenarios
from paylab.config.file import REFERENCE_CONFIG, load_config
from paylab.explore import search
from paylab.explore.app_space import AppSpace
from paylab.explore.discoveries import Discoveries
from paylab.explore.ground import Ground
from paylab.explore.tool_moves import MOVES, ON_REQUESTS
from paylab.explore.tool_space import Placed, ToolSpace
from paylab.play.faults import RequestFilter
from paylab.trace.app_events import DeliveryEnded, DeliverySent, WebhookCaused
from paylab.trace.case import Case
from support.tool_traces import Story

POST, GET = RequestFilter(method="POST", path="/charges"), RequestFilter(method="GET", path="/charges")
PLAN = SimpleNamespace(target=load_config(REFERENCE_CONFIG).targets["hardened"], operation="charge", order=(0,))


def space(prunes=True):
    return ToolSpace(SimpleNamespace(plan=PLAN), prunes)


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
    return space().root().ending_in(Placed("lose-response", POST)), Case(story.finish().events)


def test_every_fault_is_placed_on_a_payment_request():
    case = Case(Story().call("succeeded", commits=1000).answer_alone("succeeded").finish().events)
    first_call = [each.calls[0] for each in space().deeper(space().root(), case) if len(each.calls) == 1]
    assert sorted(placed.name for (placed,) in first_call) == sorted(MOVES)


@pytest.mark.parametrize("prunes", [True, False])
def test_a_request_that_a_fault_reveals_is_faulted_too(prunes):
    schedule, case = lost_then_searched()
    on_search = {each.calls[-1][-1].name for each in space(prunes).deeper(schedule, case) if each.calls[-1][-1].aim}
    assert {"lose-response", "error-before", "kill-after"} <= on_search
    assert (on_search == set(ON_REQUESTS)) != prunes
    assert all(each.calls[-1][-1].aim in (GET, None) for each in space(prunes).deeper(schedule, case))


@pytest.mark.parametrize(("attempts", "prunes", "tried"), [(1, True, False), (3, True, True), (1, False, True)])
def test_one_attempt_is_faulted_apart_only_if_there_were_more(attempts, prunes, tried):
    beside = list(space(prunes).beside(*lost_then_searched(attempts)))
    assert [each.calls for each in beside] == ([((Placed("lose-response", POST, once=True),),)] if tried else [])


def test_shards_agree_on_a_first_fault_even_if_one_saw_more_requests():
    def dealt(searches):
        story = Story()
        call = story.send()
        for _ in range(searches):
            story.arrive(story.request(method="GET"))
        story.arrive(story.request(), 1000)
        story.reply(call, "succeeded")
        case = Case(story.answer_alone("succeeded").finish().events)
        return {first: space().turn(first) % 3 for first in space().deeper(space().root(), case)}

    few, more = dealt(0), dealt(2)
    assert few.items() < more.items()
    assert all(5 <= list(few.values()).count(shard) <= 9 for shard in range(3))


def app_space():
    shop = SimpleNamespace(target=load_config(REFERENCE_CONFIG).targets["shop-fixed"], operation=None)
    return AppSpace(SimpleNamespace(plan=shop), prunes=True)


def answering(refund_status):
    story = Story()
    for number, change in enumerate(["pay-1", "refund-1", "refund-2"], 1):
        about = {"event": change, "event_type": "any", "order": "order-1"}
        story.add(WebhookCaused(change=change, **about))
        story.add(DeliverySent(delivery=number, **about))
        story.add(DeliveryEnded(delivery=number, status=200 if change == "pay-1" else refund_status))
    return Case(story.finish().events)


@pytest.mark.parametrize(("refund_status", "killed_on"), [(200, ["pay", "refund-1", "refund-2"]), (422, ["pay"])])
def test_an_app_is_killed_only_on_acknowledgements_that_it_gives(refund_status, killed_on):
    app = app_space()
    names = [first.faults[0] for first in app.deeper(app.root(), answering(refund_status))]
    assert [name.removeprefix("kill-on-ack-") for name in names if name.startswith("kill-on-ack-")] == killed_on


def test_every_pair_of_an_apps_faults_is_reached_in_one_shard_only():
    app, case = app_space(), answering(200)
    firsts = list(app.deeper(app.root(), case))
    reached = Counter(pair.moves for first in firsts for pair in app.deeper(first, case))
    pairs = (one.with_move(*other.moves) for one, other in itertools.combinations(firsts, 2))
    assert reached == Counter(pair.moves for pair in pairs if pair.is_playable())
    assert len(reached) > 400
    assert sorted(map(app.turn, firsts)) == list(range(len(firsts)))


def test_a_budget_that_ends_between_two_looks_at_the_clock_is_no_crash(monkeypatch):
    for looks in range(4):
        clock = itertools.chain([0] * (looks + 1), itertools.repeat(2))
        monkeypatch.setattr(search, "time", SimpleNamespace(monotonic=clock.__next__))
        with ThreadPoolExecutor(1) as pool:
            held = SimpleNamespace(finding=Story().call("succeeded", commits=1000).judged(), case=Case([]))
            session = SimpleNamespace(jobs=1, pool=pool, runner=SimpleNamespace(run=lambda _, held=held: held))
            searching = search.Search(session, search.Bounds(depth=1, budget_s=1), None, lambda *_: None)
            ground = Ground(space(), PLAN, None)
            searching._play_level(1, [(ground, space().root().ending_in(Placed("restart")))])
        assert ground.played[1] == (looks >= 2)


def test_a_failure_is_shrunk_to_the_faults_that_it_needs(tmp_path):
    def play(plan):
        needed = {"lose-response", "error-before-commit"} <= {fault.kind for fault in plan.scenario.all_faults}
        story = Story().call("succeeded", commits=1000).call("succeeded", commits=1000 if needed else None)
        return SimpleNamespace(finding=story.judged())

    calls = (
        (),
        (Placed("lose-response", POST), Placed("lose-reply")),
        (Placed("error-before", GET), Placed("restart")),
    )
    ground, schedule, found = Ground(space(), PLAN, None), space().root().of(calls), []
    discoveries = Discoveries(tmp_path, play, found.append)
    for _ in range(2):
        discoveries.add(ground, schedule, play(ground.plan(schedule, ())).finding)
    (discovery,) = found
    (saved,) = load_scenarios(discovery.path)
    assert (discovery.faults, discovery.schedules, discovery.confirmed) == (2, 2, True)
    assert [step.verb for step in saved.steps] == ["call", "call", "retry", "lookup"]
    assert [fault.kind for fault in saved.all_faults] == ["lose-response", "error-before-commit"]
