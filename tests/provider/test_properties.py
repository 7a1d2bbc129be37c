"""Seeded property tests and fuzzing of the two parsers, the endpoints and the refund cap."""

import contextlib
import random
import re
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paylab_provider.core.refusals import Refusal
from paylab_provider.dialects.stripe import dialect, form, listing, query
from support.provider import CARD_PAYMENT, form_pairs

NAMES = st.text(st.characters(codec="utf-8", exclude_characters="[]"), min_size=1, max_size=6)
HASHES = st.recursive(
    st.dictionaries(NAMES, st.text(max_size=8), min_size=1, max_size=3),
    lambda inner: st.dictionaries(NAMES, inner, min_size=1, max_size=3),
    max_leaves=5,
)
PAYMENT = {"amount": 1000, "created": 5, "currency": "usd", "customer": None, "metadata": {"a": "One"}, "status": "x"}


def matches(text, item=PAYMENT):
    return query.parse(text, listing.SEARCHABLE_PAYMENT)(item)


def quoted(text, quote):
    return quote + re.sub(rf"([\\{quote}])", r"\\\1", text) + quote


@given(HASHES, st.sampled_from(["", "[]"]))
def test_a_form_decodes_to_what_was_encoded(params, unescaped):
    assert form.decode(urlencode(form_pairs(params), safe=unescaped).encode()) == params


@pytest.mark.parametrize(
    "encoded",
    [b"a=1&a[b]=2", b"a[b]=2&a=1", b"a[=1", b"=1", b"a=%ff", b"a=\xff", b"a" + b"[b]" * 10 + b"=1", b"a=1&" * 1001],
    ids=range(8),
)
def test_a_malformed_form_is_refused(encoded):
    with pytest.raises(Refusal):
        form.decode(encoded)


@given(st.text(min_size=1), st.text(min_size=1), st.sampled_from("'\""))
def test_any_metadata_is_found_by_its_quoted_text_and_by_nothing_longer(key, value, quote):
    clause = f"metadata[{quoted(key, quote)}]:{quoted(value, quote)}"
    assert matches(clause, {"metadata": {key: value}})
    assert not matches(f"-{clause}", {"metadata": {key: value}})
    assert not matches(clause, {"metadata": {key: value + "x", key + "x": value}})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("metadata['a']:'one'", True),
        ("metadata['b']:null AND -metadata['a']:null", True),
        ("customer:null amount>=1000", True),
        ("amount>1000 and currency:'usd'", False),
        ("amount<1000 OR currency:'usd'", True),
        ("amount:'1000' AND created<=4", False),
        ("status:'x OR amount>0'", False),
    ],
)
def test_a_query_means_what_it_says(text, expected):
    assert matches(text) is expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "amount",
        "amount>0 AND",
        "currency:usd",
        "currency>'a'",
        "amount:'x'",
        "amount>null",
        "colour:'red'",
        "metadata:'a'",
        "metadata['a']~'One'",
        "amount>0 AND amount>1 OR amount>2",
        "amount>0amount>1",
        " ".join(["amount>0"] * 11),
    ],
)
def test_a_malformed_query_is_refused(text):
    with pytest.raises(Refusal, match="cannot be read"):
        matches(text)


def test_fuzzed_forms_and_queries_are_read_or_refused():
    dice = random.Random(3)
    in_forms = [b"a", b"0", b"[", b"]", b"[]", b"[a]", b"=", b"&", b"%", b"%5B", b"%c3", b"\xa9", b"+", b"\x00"]
    in_queries = [
        *listing.SEARCHABLE_PAYMENT,
        *"-:~<>='\"\\. 1",
        "['a']",
        "'a'",
        ":'a'",
        ">1",
        " AND ",
        " OR ",
        ":null",
    ]
    read = {"forms": 0, "queries": 0}
    for _ in range(20_000):
        with contextlib.suppress(Refusal):
            read["forms"] += isinstance(form.decode(b"".join(dice.choices(in_forms, k=dice.randint(1, 9)))), dict)
        with contextlib.suppress(Refusal):
            read["queries"] += isinstance(matches("".join(dice.choices(in_queries, k=dice.randint(2, 5)))), bool)
    assert min(read.values()) > 50


def test_no_fuzzed_request_crashes_an_endpoint(lab):
    dice = random.Random(4)
    paid = [lab.pay(customer="cus_paylab", capture_method=method) for method in ("automatic", "manual")]
    unpaid = lab.ok("POST /v1/payment_intents", CARD_PAYMENT | {"confirm": False})
    refund = lab.ok("POST /v1/refunds", {"payment_intent": paid[0]["id"], "amount": 1})
    named = {"payment": "id", "charge": "latest_charge", "method": "payment_method", "customer": "customer"}
    known = {noun: [each[field] for each in (*paid, unpaid) if each[field]] for noun, field in named.items()}
    known["refund"] = [refund["id"]]
    price, subscription = lab.price(), lab.subscribe(customer="cus_paylab")
    known |= {"subscription": [subscription["id"]], "invoice": [subscription["latest_invoice"]["id"]]}
    known |= {"item": [subscription["items"]["data"][0]["id"]], "session": [lab.checkout()["id"]]}
    known |= {"setup": [lab.ok("POST /v1/setup_intents")["id"]], "price": [price]}
    known["object"] = [found[0] for found in known.values()]
    values = ["", "1", "100", "true", "usd", "card", "manual", "tok_visa", "\x00", "amount>0", "data.customer"]
    values += [found[0] for found in known.values()]
    members = [""] * 12 + ["[0]", "[]", "[card]", "[type]", "[gt]", "[card][token]", "[default_payment_method]"]
    usual = {"amount": 100, "currency": "usd", "query": "created>0", "type": "card", "customer": "cus_paylab"}
    usual |= {
        "name": "A",
        "interval": "day",
        "subscription": subscription["id"],
        "url": "app://a",
        "enabled_events": ["*"],
    }
    members += ["[0][price]", "[0][id]"]
    for _ in range(3500):
        rule, endpoint = dice.choice(list(dialect.routes.items()))
        # Most of the requests need this customer.
        if rule == "DELETE /v1/customers/<customer_id>":
            continue
        route = re.sub(r"<([a-z]+)\w*>", lambda match: dice.choice(known.get(match[1], ["x"])), rule)
        params = {name: usual[name] for name in endpoint.required}
        for name in dice.choices(list(endpoint.table), k=dice.randint(1, 2)):
            params[name + dice.choice(members)] = dice.choice(values)
        answer = lab.api(route, params)
        assert answer.status_code < 500, (route, params)
        assert ("error" in answer.body) == (answer.status_code != 200)
    assert sum(event["result"] == "ok" for event in lab.events("provider.answered")) > 100


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(["succeeded", "pending", "fail"]), st.integers(1, 700)), max_size=8))
def test_refunds_never_exceed_the_payment(shared_lab, steps):
    payment = shared_lab.pay()
    live = {}
    for action, amount in steps:
        if action != "fail":
            answer = shared_lab.ask_control(
                "POST /refunds", {"payment": payment["id"], "amount": amount, "outcome": action}
            )
            assert (answer.status_code == 200) == (sum(live.values()) + amount <= 1000)
            if answer.status_code == 200:
                live[answer.body["id"]] = amount
        elif live:
            shared_lab.control(f"POST /refunds/{live.popitem()[0]}/fail")
    shared_lab.control("POST /resolve", {"outcome": "succeeded"})
    movements = [m for m in shared_lab.control("GET /ledger")["movements"] if m["payment"] == payment["id"]]
    assert {m["id"]: m["amount"] for m in movements if m["kind"] == "refund" and not m["reversed"]} == live
    assert shared_lab.ok(f"GET /v1/charges/{payment['latest_charge']}")["amount_refunded"] == sum(live.values())
