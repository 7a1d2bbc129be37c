"""The idempotency contract and every kind of fault, in both dialects."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import requests

from support.provider import CARD_PAYMENT, DEADLINE_S

CHARGES = {
    "native": ("POST /charges", {"amount": 1000, "currency": "usd"}),
    "stripe": ("POST /v1/payment_intents", CARD_PAYMENT),
}
CHARGED_ONCE = [("C1", 1000)]
DAY_S = 24 * 60 * 60


@pytest.fixture(params=CHARGES)
def dialect(request):
    return request.param


def charge(lab, dialect, changes=None, **options):
    route, params = CHARGES[dialect]
    return lab.api(route, params | (changes or {}), **{"key": "k"} | options)


@pytest.fixture
def pay(lab, dialect):
    return partial(charge, lab, dialect)


def refund(lab, dialect, **options):
    (payment,) = lab.control("GET /ledger")["payments"]
    if dialect == "native":
        return lab.api("POST /refunds", {"charge": payment["charge"], "amount": 300}, **options)
    return lab.api("POST /v1/refunds", {"charge": payment["charge_id"], "amount": 300}, **options)


def test_the_same_key_replays_the_first_answer(lab, pay):
    first, second = pay(), pay()
    assert (second.status_code, second.body) == (first.status_code, first.body)
    assert "Idempotent-Replayed" not in first.headers
    assert second.headers["Idempotent-Replayed"] == "true"
    assert [event["result"] for event in lab.events("provider.answered")] == ["ok", "replayed"]
    assert lab.moved() == CHARGED_ONCE


def test_no_key_or_another_key_charges_again(lab, pay):
    for key in (None, None, "k", "K"):
        pay(key=key)
    assert len(lab.moved()) == 4


@pytest.mark.parametrize("changes", [{"amount": 2000}, {"currency": "eur"}])
def test_a_key_is_bound_to_its_parameters(lab, dialect, pay, changes):
    pay()
    answer = pay(changes)
    status, field, name = {
        "native": (409, "code", "IDEMPOTENCY_CONFLICT"),
        "stripe": (400, "type", "idempotency_error"),
    }[dialect]
    assert (answer.status_code, answer.body["error"][field]) == (status, name)
    assert lab.last_answer()["result"] == "conflict"
    assert lab.moved() == CHARGED_ONCE


def test_a_key_is_bound_to_its_endpoint(lab):
    for payment in [lab.pay(capture_method="manual") for _ in range(2)]:
        lab.api(f"POST /v1/payment_intents/{payment['id']}/capture", key="k")
    assert lab.last_answer()["result"] == "conflict"
    assert lab.moved() == CHARGED_ONCE


def test_parameters_are_compared_after_parsing(lab):
    for body in (
        "amount=1000&currency=usd&expand[]=customer&description=a+b",
        "description=a%20b&expand%5B0%5D=customer&currency=usd&amount=1000",
    ):
        lab.ok("POST /v1/payment_intents", raw=body, key="k")
    assert lab.last_answer()["result"] == "replayed"


def test_keys_belong_to_an_account(lab, pay):
    pay()
    pay(secret="sk_test_tenant2abc")
    assert [movement["account"] for movement in lab.control("GET /ledger")["movements"]] == ["tenant-1", "tenant-2"]


def test_a_key_has_at_most_255_characters(lab, pay):
    assert pay(key="k" * 256).status_code == 400
    assert pay(key="k" * 255).status_code < 300
    assert lab.moved() == CHARGED_ONCE


def test_a_key_expires_after_a_day(lab, pay):
    pay()
    lab.control("POST /clock", {"advance_s": DAY_S - 600})
    pay()
    assert lab.moved() == CHARGED_ONCE
    lab.control("POST /clock", {"advance_s": 600})
    pay()
    assert lab.last_answer()["key_expired"]
    assert len(lab.moved()) == 2


def test_a_validation_error_leaves_the_key_free(lab, pay):
    assert pay({"amount": 0}).status_code == 400
    pay()
    assert lab.moved() == CHARGED_ONCE


@pytest.mark.parametrize("secret", [None, "sk_live_abc", "pk_test_abc"])
def test_only_a_secret_test_key_is_let_in(lab, pay, secret):
    assert pay(secret=secret).status_code == 401
    assert lab.moved() == []


@pytest.mark.parametrize("status", [401, 429, 500, 503])
def test_an_error_before_commit_does_nothing(lab, pay, status):
    assert pay(fault=lab.arm("error-before-commit", status=status)).status_code == status
    assert lab.moved() == []
    pay()
    assert lab.moved() == CHARGED_ONCE
    assert lab.control("DELETE /faults/f") == {"matched": 1}


@pytest.mark.parametrize(
    ("kind", "options", "status", "moved"),
    [
        ("error-before-commit", {"stored": True}, 500, []),
        ("error-after-commit", {}, 500, CHARGED_ONCE),
        ("decline", {}, 402, []),
    ],
)
def test_a_stored_error_is_replayed(lab, pay, kind, options, status, moved):
    first, second = pay(fault=lab.arm(kind, **options)), pay()
    assert (first.status_code, second.status_code, second.body) == (status, status, first.body)
    assert second.headers["Stripe-Should-Retry"] == "false"
    assert lab.moved() == moved
    assert len(lab.events("provider.fault")) == 1


def test_a_rollback_leaves_no_trace_of_the_work(lab, pay):
    assert pay(fault=lab.arm("rollback")).status_code == 500
    assert [event["type"] for event in lab.events()] == ["provider.received", "provider.fault", "provider.answered"]
    assert (lab.control("GET /ledger")["payments"], lab.webhooks()) == ([], [])
    pay()
    assert lab.moved() == CHARGED_ONCE


@pytest.mark.parametrize(("outcome", "moved"), [("succeeded", CHARGED_ONCE), ("failed", [])])
def test_a_processing_charge_moves_money_only_when_it_succeeds(lab, pay, outcome, moved):
    answer = pay(fault=lab.arm("processing"), headers={"X-Paylab-Request": "r7"})
    assert (answer.body["status"], lab.moved()) == ("processing", [])
    lab.control("POST /resolve", {"outcome": outcome})
    assert lab.moved() == moved
    (ending,) = lab.events("provider.moved" if moved else "provider.refused")
    assert ending["request"] == "r7"


def test_a_refund_can_be_declined_or_left_pending(lab, dialect, pay):
    pay()
    assert refund(lab, dialect, fault=lab.arm("decline")).status_code == 402
    assert refund(lab, dialect, fault=lab.arm("processing")).body["status"] in ("processing", "pending")
    assert lab.moved() == CHARGED_ONCE
    lab.control("POST /resolve", {"outcome": "succeeded"})
    assert lab.moved() == [*CHARGED_ONCE, ("R1", 300)]


def test_a_provider_that_ignores_keys_charges_twice(lab, pay):
    lab.arm("ignore-keys", scope="all")
    pay(), pay()
    assert len(lab.moved()) == 2


def test_a_fault_that_had_no_effect_is_not_recorded(lab, pay):
    pay()
    lab.arm("decline", scope="all")
    pay()
    pay({"amount": -1}, key="other")
    assert lab.control("DELETE /faults/f") == {"matched": 0}


def test_a_tagged_fault_spares_other_requests(lab, pay):
    lab.arm("error-before-commit")
    pay()
    assert lab.moved() == CHARGED_ONCE


def test_stale_reads_hide_new_objects_from_searches_alone(lab):
    seeded = lab.control("POST /payments", {"amount": 1000, "currency": "usd"})
    made = lab.ok("POST /v1/payment_intents", CARD_PAYMENT, key="k")

    def found(route, params=None):
        return [item["id"] for item in lab.ok(route, params)["data"]]

    lab.arm("stale-reads", scope="all")
    assert found("GET /v1/payment_intents/search", {"query": "amount:1000"}) == [seeded["id"]]
    assert found("GET /charges", {"key": "k"}) == []
    assert found("GET /v1/payment_intents") == [made["id"], seeded["id"]]
    assert lab.control("DELETE /faults/f") == {"matched": 2}
    assert found("GET /charges", {"key": "k"}) == ["C2"]


def test_a_held_request_keeps_its_key_in_flight(lab, dialect, pay):
    with ThreadPoolExecutor() as pool:
        held = pool.submit(pay, fault=lab.arm("hold-in-provider"))
        lab.wait_for("provider.fault")
        lab.control("DELETE /faults/f")
        clash, during = pay(), lab.control("GET /ledger")
        lab.control("POST /faults/f/release")
        assert held.result(DEADLINE_S).status_code < 300
    code = {"native": "IDEMPOTENCY_IN_FLIGHT", "stripe": "idempotency_key_in_use"}[dialect]
    assert (clash.status_code, clash.body["error"]["code"]) == (409, code)
    assert (during["open"], during["movements"]) == (1, [])
    assert pay().body == held.result().body
    assert lab.moved() == CHARGED_ONCE


def test_a_crash_keeps_the_charge_and_loses_the_key(served):
    with pytest.raises(requests.ConnectionError):
        charge(served, "stripe", fault=served.arm("provider-crash"))
    served.process.wait(DEADLINE_S)
    served.start()
    assert served.control("DELETE /faults/f") == {"matched": 1}
    charge(served, "stripe")
    assert served.moved() == [("C1", 1000), ("C2", 1000)]
