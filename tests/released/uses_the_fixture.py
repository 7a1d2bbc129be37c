"""A user's tests of the `paylab` fixture, as 0.1.0 documented it. tests/test_public.py runs them."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

TIMEOUT_S = 60


def post(url, api_key, path, key, **body):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=TIMEOUT_S)
    headers = {"Authorization": f"Bearer {api_key}", "Idempotency-Key": key, "Content-Type": "application/json"}
    try:
        connection.request("POST", path, json.dumps(body), headers)
        return connection.getresponse().status
    finally:
        connection.close()


def charge(paylab, key):
    return post(paylab.provider_url, paylab.provider_key, "/charges", key, amount=1000, currency="usd")


def test_faults(paylab):
    with paylab.lose_request(), pytest.raises(ConnectionError):
        charge(paylab, "first")
    aim = {"method": "POST", "path": "/charges", "nth": 1, "attempts": 1}
    with paylab.lose_response(hold_ms=20, **aim), pytest.raises(ConnectionError):
        charge(paylab, "first")
    # `keep_bytes` does not apply to this fault.
    with paylab.fault(kind="error-before-commit", status=429, stored=False, keep_bytes=5):
        assert charge(paylab, "second") == 429
    with ThreadPoolExecutor(1) as pool, paylab.fault("hold-response") as fault:
        held = pool.submit(charge, paylab, "first")
        fault.wait_until_held(timeout_s=TIMEOUT_S)
    assert held.result() == 201

    charges = [(each.id, each.amount, each.currency, each.key) for each in paylab.ledger.charges]
    assert charges == [("C1", 1000, "usd", "first")]
    requests = [(each.method, each.path, each.key) for each in paylab.requests]
    assert requests == [("POST", "/charges", key) for key in ("first", "first", "second", "first")]
    assert "tap.request" in paylab.trace_path.read_text()


def test_the_provider(paylab):
    payment = paylab.seed_payment(amount=5000, currency="eur")
    assert (payment["id"][:3], payment["charge_id"][:3]) == ("pi_", "ch_")
    refund = {"charge": payment["charge"], "amount": 700}
    assert post(paylab.provider_direct_url, paylab.second_tenant_key, "/refunds", "back", **refund) == 404
    assert post(paylab.provider_direct_url, paylab.provider_key, "/refunds", "back", **refund) == 201
    paylab.advance_clock(seconds=25 * 3600)
    with paylab.fault("processing"):
        assert post(paylab.provider_url, paylab.provider_key, "/refunds", "back", **refund) == 201
    paylab.resolve(outcome="succeeded")
    assert (paylab.ledger.charges, [each.amount for each in paylab.ledger.refunds]) == ([], [700, 700])
