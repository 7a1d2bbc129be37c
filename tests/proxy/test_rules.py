"""Which requests a rule takes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paylab_proxy.rules import Rule, choose, matches_glob

TRAFFIC = ["GET /charges", "POST /charges?x=1", "POST /refunds", "POST /charges", "GET /charges/C1", "POST /charges"]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
requests = st.lists(st.tuples(st.sampled_from(["provider", "tool"]), st.sampled_from(["GET", "POST"])), max_size=12)
positions = st.tuples(st.integers(1, 4), st.none() | st.integers(1, 4))


@pytest.mark.parametrize(
    ("rules", "taken_by"),
    [
        ({"a": {}}, "aaaaaa"),
        ({"a": {"method": None, "path": None, "nth": None, "attempts": None, "and_later": None}}, "aaaaaa"),
        ({"a": {"method": "POST", "path": "/charges"}}, ".a.a.a"),
        ({"a": {"path": "/charges", "nth": 2, "attempts": 2}}, ".a.a.."),
        ({"a": {"path": "/charges/*"}}, "....a."),
        ({"a": {"path": "/refunds", "and_later": True}}, "..aaaa"),
        ({"a": {"path": "/refunds", "and_later": True, "attempts": 2}}, "..aa.."),
        ({"a": {"attempts": 2}, "b": {"nth": 3, "attempts": 1}}, "aab..."),
        ({"b": {"attempts": 1}, "a": {"attempts": 1}}, "ba...."),
        ({"a": {"hop": "tool"}}, "......"),
    ],
)
def test_selection_over_the_wire(proxy, rules, taken_by):
    for name, selection in rules.items():
        proxy.arm(name=name, **selection)
    caller = proxy.connect()
    for line in TRAFFIC:
        caller.send(f"{line} HTTP/1.1\r\nHost: pay.test\r\n\r\n".encode()).answer()
    assert "".join(event["fault"] or "." for event in proxy.events() if event["type"] == "tap.request") == taken_by
    assert "".join(each.headers.get("X-Paylab-Fault", ".") for each in proxy.upstream.received) == taken_by
    for name in rules:
        assert proxy.control("DELETE", f"/rules/{name}") == {"matched": taken_by.count(name)}


@seeded
@given(requests, positions)
def test_a_lone_rule_takes_a_slice_of_its_matches(traffic, position):
    nth, attempts = position
    rule = Rule("a", "provider", method="POST", nth=nth, attempts=attempts)
    taken = [index for index, request in enumerate(traffic) if choose([rule], *request, "/")]
    matching = [index for index, request in enumerate(traffic) if request == ("provider", "POST")]
    assert taken == matching[nth - 1 :][:attempts]
    assert rule.taken == len(taken)


@seeded
@given(requests, positions, positions)
def test_a_later_rule_changes_nothing_for_an_earlier_one(traffic, first, second):
    alone, earlier = (Rule("a", "provider", nth=first[0], attempts=first[1]) for _ in range(2))
    later = Rule("b", "provider", nth=second[0], attempts=second[1])
    for request in traffic:
        assert (choose([alone], *request, "/") is alone) == (choose([earlier, later], *request, "/") is earlier)


@seeded
@given(st.text("ab/.?[]+", max_size=6))
def test_a_star_is_one_segment_and_nothing_else_is_special(text):
    assert matches_glob("/v1/*/confirm", f"/v1/{text}/confirm") == (text != "" and "/" not in text)
    assert matches_glob(text, text)
    assert matches_glob(text, "a") == (text == "a")
