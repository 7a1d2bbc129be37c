import json
import re
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paylab.evidence.verify import decided
from paylab.reports.judged import judge_trace
from paylab.trace import events as ev
from paylab.trace import order_events as app
from paylab.trace.reader import read_events
from paylab.trace.redact import MASK, Redactor
from paylab.trace.timeline import satisfies
from paylab.trace.token_shapes import TOKEN_SHAPES
from support.fake_tokens import TOKENS
from support.packs import saved_events

SIGNATURE = "5257a869e7ecebeda32affa62cdca3fa51cad7e77a0e56ff536d0ce8e108d8bd"


def as_recorded(value):
    """Any JSON value, as the trace has it when a call sends it."""
    return Redactor().event({"type": "call.sent", "request": value})["request"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Authorization: Basic dXNlcjpwdw==\nHost: a", "Authorization: #\nHost: a"),
        ("{'authorization': 'Token abc def'}", "{'authorization': '#'}"),
        ("sent Bearer eyJhbGciOi.eyJzdWIi.c2ln to it", "sent Bearer # to it"),
        ("key sk_test_51Habc, rk_live_x and whsec_Mf+K/Q==", "key #, # and #"),
        (r"first\nsk_test_abc", r"first\n#"),
        ("postgresql://shop:p%40ss@db:5432/shop", "postgresql://shop:#@db:5432/shop"),
        ("redis://:hunter2@cache", "redis://:#@cache"),
        ("host=db password=hunter2 user=shop", "host=db password=# user=shop"),
        (json.dumps(json.dumps({"api_key": "a b"})), json.dumps(json.dumps({"api_key": "#"}))),
        ("4242424242424242, 4000 0566 5566 5556, 3782-822463-10005", "#, #, #"),
        ("card%5Bnumber%5D=4000000000000001&card[cvc]=314&amount=5", "card%5Bnumber%5D=#&card[cvc]=#&amount=5"),
        (f"t=1700000000,v1={SIGNATURE}", "t=1700000000,v1=#"),
        ("webhook-signature: v1,K5oZfzN95Z9UVu1EsfQmfVNQhnkZ2pj9o9NDN/H/pI4=", "webhook-signature: #"),
        ("to jenny.rosen+shop@example.co.uk, or to=jenny%40example.com", "to #, or to=#"),
        ("pi_3MtwBw_secret_YrKJUKribcBjcG8HVhfZluoGH", "pi_3MtwBw_secret_#"),
        (
            "amqp://shop:a/b@c@queue/jobs and https://jo:a/b@localhost",
            "amqp://shop:#@queue/jobs and https://jo:#@localhost",
        ),
        ("Server=db;PWD={a;b};Uid=sa", "Server=db;PWD=#;Uid=sa"),
        ("GET /maps?zoom=1&key=abc HTTP/1.1", "GET /maps?zoom=1&key=# HTTP/1.1"),
        ("""{"auth": "abc", "basic_auth": ["jo", "abc"]}""", """{"auth": "#", "basic_auth": ["#"]}"""),
        ("STRIPE_KEY_TEST=abc api_key_2: abc", "STRIPE_KEY_TEST=# api_key_2: #"),
    ],
)
def test_known_shapes_are_removed(text, expected):
    assert Redactor().text(text) == expected.replace("#", MASK)


@pytest.mark.parametrize(
    "text",
    [
        f"order-{'0123456789' * 24}abcdefgh1",
        "created 1700000000123, 4242424242424241 is no card, nor is a4242424242424242b",
        '{"client_secret": null, "idempotency_key": "caller-1", "amount": 1000}',
        "http://127.0.0.1:8080/v1/charges stripe@17.2.0 task_test_one",
        "Authorization: Bearer {provider_key}",
        SIGNATURE,
        "http://localhost:8080/@me and postgresql://db:5432/shop?user=jo@server",
        "GET /status?key=caller-1 IDEMPOTENCY_KEY=abc bypass=1 author: jo",
        "task-0123456789abcdefghijklmn npm_config_registry ASIA sk-learn",
    ],
)
def test_what_only_resembles_a_secret_stays(text):
    assert Redactor().text(text) == text


@given(st.text("aZ9 /\\\"'+&=%\n:é注🧾", min_size=4, max_size=12).map("q{}q".format))
def test_a_listed_secret_is_removed_in_every_encoding(secret):
    escaped = json.dumps(secret)[1:-1]
    forms = [secret, escaped, json.dumps(escaped)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]]
    forms += [quote(secret), quote_plus(secret), quote(quote(secret, safe=""))]
    assert {Redactor([secret]).text(f"<{form}>") for form in forms} == {f"<{MASK}>"}


@pytest.mark.parametrize("around", ["#", "got #.", r"line\n#", "next=%22#%22", "\x1b[32m#\x1b[0m"])
def test_a_token_of_each_known_issuer_is_removed(around):
    assert {issuer for issuer, _ in TOKENS} == {shape.issuer for shape in TOKEN_SHAPES}
    for issuer, token in TOKENS:
        assert token[-8:] not in Redactor().text(around.replace("#", token)), issuer


def test_a_secret_field_covers_what_is_not_plain_inside_it():
    safe = as_recorded({"auth": {"status": "approved", "amount": 1000, "value": "hunter2"}})
    assert safe == {"auth": {"status": "approved", "amount": 1000, "value": MASK}}


def test_a_secret_across_a_slash_leaves_a_route_that_faults_can_be_aimed_at():
    sent = ev.TapRequest(request="r", method="POST", path="/v1/charges/ch_1/capture")
    safe = Redactor(["v1/charges/ch_1/cap"]).event(sent.model_dump())
    assert re.fullmatch(r"/v1/charges/\[redacted-\d+\]/capture", safe["path"])


def test_a_listed_word_does_not_uncover_the_rest_of_a_key():
    assert Redactor(["test"]).text("sk_test_abcdef") == MASK


def test_secrets_are_found_by_field_name_as_numbers_and_as_keys():
    value = {"Authorization": "x", "card": 4242424242424242, "billing": {"phone": ["555"]}, "amount": 1000}
    safe = {"Authorization": MASK, "card": MASK, "billing": {"phone": [MASK]}, "amount": 1000}
    assert as_recorded(value) == safe
    assert len(set(as_recorded({"a@example.com": 1, "b@example.com": 2})) - {"a@example.com"}) == 2


def test_a_configs_own_secrets_are_learnt():
    redactor = Redactor()
    config = {
        "command": ["serve", "--token", "from-a-flag", "--api-key=from-another", "--port", "{port}"],
        "env": {"DB_PASS": "pw", "SIGNING_KEY": "from-the-env", "STRIPE_KEY": "{provider_key}", "MODE": "strict"},
        "headers": {"X-Auth": "Bearer from-a-header"},
        "database": "postgresql://shop:from%20a%20url@db/shop",
        "charge": {"arguments": {"idempotency_key": "{key}"}},
    }
    safe = redactor.config(config)
    assert safe["command"] == ["serve", "--token", MASK, f"--api-key={MASK}", "--port", "{port}"]
    assert safe["env"] == {"DB_PASS": MASK, "SIGNING_KEY": MASK, "STRIPE_KEY": "{provider_key}", "MODE": "strict"}
    assert safe["charge"] == config["charge"]
    assert "from" not in json.dumps(safe)
    assert "from" not in redactor.text("from-a-flag from-another from-the-env from-a-header from a url")


def test_no_word_of_a_trace_changes_a_verdict_when_it_is_a_secret():
    events = saved_events()
    words = set(
        re.findall(r"[A-Za-z0-9]{4,}", json.dumps([event for event in events if event["type"] != "mcp.message"]))
    )
    redactor = Redactor(word for word in words if word.isalpha() or word in ("1000", "1500"))

    def without_values(decisions):
        """A stored value that is a secret gets a stand-in. Whether it agrees must not change."""
        return decisions | {"fields": [(name, agrees) for name, _, _, agrees in decisions["fields"]]}

    def judged(lines):
        findings = judge_trace(read_events(json.dumps(line).encode() for line in lines)).summary.findings
        return [
            (each.case, without_values(decided(each)), each.rerun, [v.cause for v in each.violations])
            for each in findings
        ]

    safe = [event if event["type"] == "mcp.message" else redactor.event(event) for event in events]
    assert json.dumps(safe).count(MASK) > 100
    assert judged(safe) == judged(events)


def test_provider_keys_keep_their_sameness_and_routes_their_words():
    redactor = Redactor(["charge", "hunter2"])
    sent = [
        ev.TapRequest(request="r", method="POST", path="/v1/charges/hunter2", key=f"{name}@example.com")
        for name in "aab"
    ]
    first, again, other = (redactor.event(request.model_dump()) for request in sent)
    assert first["key"] == again["key"] != other["key"]
    assert "@" not in first["key"]
    assert re.fullmatch(r"/v1/charges/\[redacted-\d+\]", first["path"])


def test_an_apps_state_still_compares_with_what_was_expected():
    expected = {"status": ["paid", "unpaid"], "email": "jo@example.com", "token": 1000}
    state = {"status": "paid", "email": "jo@example.com", "token": "1000"}
    read = app.StateRead(step=1, order="order-1", state=state, expected=expected)
    safe = Redactor(["paid", "order", "1000"]).event(read.model_dump())
    assert satisfies(safe["state"], safe["expected"])
    assert not satisfies(safe["state"], {"status": safe["expected"]["status"][1]})
    assert (safe["order"], "example.com" in json.dumps(safe)) == ("order-1", False)
