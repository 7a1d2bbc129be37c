"""The `paylab` fixture, used as a user's own tests use it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import requests
import stripe

from paylab.errors import InputError

TIMEOUT_S = 60


def post(paylab, key, path="/charges", **body):
    with requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": f"Bearer {paylab.provider_key}", "Idempotency-Key": key}
        body = body or {"amount": 1000, "currency": "usd"}
        return session.post(paylab.provider_url + path, json=body, headers=headers, timeout=TIMEOUT_S)


def test_a_lost_response_shows_which_retry_charges_twice(paylab):
    client = stripe.StripeClient(
        paylab.provider_key, base_addresses={"api": paylab.provider_url}, max_network_retries=0
    )
    payment = {"amount": 1000, "currency": "usd", "payment_method": "pm_card_visa", "confirm": True}
    with paylab.lose_response(), pytest.raises(stripe.APIConnectionError):
        client.v1.payment_intents.create(payment, {"idempotency_key": "order-1"})
    client.v1.payment_intents.create(payment, {"idempotency_key": "order-1"})
    assert [(charge.amount, charge.currency) for charge in paylab.ledger.charges] == [(1000, "usd")]
    client.v1.payment_intents.create(payment, {"idempotency_key": "another"})
    assert [charge.key for charge in paylab.ledger.charges] == ["order-1", "another"]
    assert len(paylab.requests) == 3


def test_each_fault_does_what_its_name_says(paylab):
    # The status that the caller gets, and the charges that it leaves.
    effects = {
        "lose-request": (None, 0),
        "reset-request": (None, 0),
        "reset-response": (None, 1),
        "cut-response": (None, 1),
        "late-commit": (None, 1),
        "error-before-commit": (500, 0),
        "error-after-commit": (500, 1),
        "rollback": (500, 0),
        "decline": (402, 0),
        "processing": (201, 0),
        "ignore-keys": (201, 1),
        "provider-crash": (None, 1),
    }
    for kind, effect in effects.items():
        status, before = None, len(paylab.ledger.charges)
        with paylab.fault(kind), suppress(requests.RequestException):
            response = post(paylab, kind)
            status = response.json() and response.status_code
        assert (status, len(paylab.ledger.charges) - before) == effect, kind


def test_a_hold_lasts_for_its_block(paylab):
    with ThreadPoolExecutor(1) as pool:
        for kind, moved_while_held in {"hold-request": 0, "hold-in-provider": 0, "hold-response": 1}.items():
            before = len(paylab.ledger.charges)
            with paylab.fault(kind) as fault:
                call = pool.submit(post, paylab, kind)
                fault.wait_until_held()
                assert (len(paylab.ledger.charges) - before, call.done()) == (moved_while_held, False)
            assert call.result(TIMEOUT_S).status_code == 201


def test_a_fault_can_be_aimed_and_seeded_money_does_not_count(paylab):
    charge = paylab.seed_payment(5000)["charge"]
    with paylab.lose_response(path="/refunds", attempts=1):
        assert post(paylab, "pay").status_code == 201
        with pytest.raises(requests.ConnectionError):
            post(paylab, "back", "/refunds", charge=charge, amount=700)
        assert post(paylab, "back", "/refunds", charge=charge, amount=700).status_code == 201
    paylab.advance_clock(25 * 3600)
    with paylab.fault("processing"):
        post(paylab, "pay")
    paylab.resolve()
    assert [[each.amount for each in moved] for moved in vars(paylab.ledger).values()] == [[1000, 1000], [700]]


def test_a_fault_that_never_fired_fails_the_test(paylab):
    with pytest.raises(pytest.fail.Exception, match=r"never fired.*provider_url"), paylab.lose_response():
        pass
    with pytest.raises(pytest.fail.Exception, match="has seen POST /charges"), paylab.lose_request(path="/refunds"):
        post(paylab, "missed")
    with pytest.raises(pytest.fail.Exception, match="never fired"), suppress(OSError), paylab.lose_response():
        raise ConnectionError("the code went somewhere else")
    with pytest.raises(pytest.fail.Exception, match="decline never fired"), paylab.fault("decline"):
        post(paylab, "missed")  # A replay is not declined.
    with pytest.raises(InputError, match="Did you mean `lose-response`"), paylab.fault("lost-response"):
        pass
