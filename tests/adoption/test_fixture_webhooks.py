"""The fixture's changes and deliveries, used as a user's own tests use them."""

from contextlib import suppress

import pytest
import requests
from standardwebhooks import Webhook

from paylab.errors import InputError
from paylab.runner import forwarding
from support.receiver import Receiver, open_checkout, stripe_post

PAYMENT = {"amount": 1000, "currency": "usd"}


@pytest.fixture
def app():
    with Receiver() as receiver, receiver.listen():
        yield receiver


def create_payment(paylab, key=None):
    return stripe_post(paylab.provider_url, key or paylab.provider_key, "/v1/payment_intents", PAYMENT)["id"]


def test_each_change_takes_the_newest_object_that_fits(paylab, app):
    paylab.forward_to(app.url)
    older, newer = create_payment(paylab), create_payment(paylab)
    assert [paylab.decline(), paylab.pay(), paylab.pay()] == [newer, newer, older]
    assert [paylab.refund(amount=300), paylab.refund(), paylab.refund(amount=1)] == [newer, newer, older]
    assert [paylab.dispute(older), paylab.dispute()] == [older, newer]
    paylab.change("win_dispute", older)
    won = paylab.events[-1].payload["data"]["object"]
    assert (won["payment_intent"], won["status"]) == (older, "won")
    assert app.types(paylab.webhook_secret) == [event.type for event in paylab.events]
    assert [each.amount for each in paylab.ledger.charges + paylab.ledger.refunds] == [1000, 1000, 300, 700, 1]

    paylab.add_price("price_basic", 900, interval="month")
    paylab.add_price("price_plus", 2000, interval="month")
    session = open_checkout(paylab.provider_url, paylab.provider_key, "price_basic", "subscription")["id"]
    assert [paylab.decline(), paylab.pay()] == [session, session]
    subscription = paylab.renew()
    for name in ("fail-renewal", "pay", "fail-renewal", "recover", "cancel-at-period-end", "resume"):
        assert paylab.change(name) == subscription
    paylab.change("change-plan", price="price_plus", prorate="never")
    assert paylab.cancel(session) == subscription
    last = app.take(paylab.webhook_secret)[-1]
    assert last["type"] == "customer.subscription.deleted"
    assert last["data"]["object"]["items"]["data"][0]["price"]["id"] == "price_plus"
    assert [charge.amount for charge in paylab.ledger.charges[2:]] == [900] * 4
    with pytest.raises(InputError, match="has ended"):
        paylab.cancel()
    with pytest.raises(InputError, match="Did you mean `renew`"):
        paylab.change("renwe")


def test_deliveries_are_withheld_reordered_dropped_and_repeated(paylab, app):
    with pytest.raises(InputError, match="forward_to"):
        paylab.withhold()
    paylab.seed_payment(700)
    paylab.forward_to(app.url, events=["payment_intent.*", "charge.refunded"], signature="both")
    create_payment(paylab, paylab.second_tenant_key)
    create_payment(paylab)
    paylab.withhold()
    paylab.decline()
    paylab.pay()
    paylab.refund()
    assert app.types(paylab.webhook_secret) == ["payment_intent.created"]
    paylab.deliver("charge.refunded", "e3")
    paylab.drop()
    paylab.repeat("e1", "e1")
    _, headers, body = app.received[0]
    assert Webhook(paylab.webhook_secret).verify(body, dict(headers))["type"] == "charge.refunded"
    assert [each.name for each in paylab.deliveries] == ["e1", "e4", "e3", "e1", "e1"]
    assert [event.status for event in paylab.events] == ["acknowledged", "dropped", "acknowledged", "acknowledged"]

    paylab.withhold("payment_intent.created")
    create_payment(paylab)
    create_payment(paylab)
    paylab.reorder()
    create_payment(paylab)
    paylab.wait_for_deliveries()
    assert [each.name for each in paylab.deliveries[5:]] == ["e6", "e5", "e7"]
    assert [event["id"] for event in app.take(paylab.webhook_secret)] == [each.id for each in paylab.deliveries[1:]]


def test_a_refusal_is_retried_and_one_that_lasts_fails_the_test(paylab, app, monkeypatch):
    monkeypatch.setattr(forwarding, "RETRY_DELAYS_S", (0, 0))
    with pytest.raises(InputError, match="base64"):
        paylab.forward_to(app.url, secret="whsec_my_own", signature="both")
    paylab.forward_to(app.url, secret="whsec_my_own", events=["payment_intent.created"])
    answers = iter([(500, "busy", {}), (308, "", {"Location": "/hook/"}), (204, "", {})])
    app.answer = lambda event: next(answers, (400, "No signatures\nfound", {}))
    create_payment(paylab)
    paylab.wait_for_deliveries()
    assert [(each.status, each.acknowledged) for each in paylab.deliveries] == [(500, False), (308, False), (204, True)]
    assert "a redirect to /hook/" in paylab.deliveries[1].reply
    assert len({event["id"] for event in app.take("whsec_my_own")}) == 1

    create_payment(paylab)
    with pytest.raises(pytest.fail.Exception, match=r"e2 payment_intent.created .* 400 \(No signatures found\)"):
        paylab.wait_for_deliveries()
    assert (len(app.take("whsec_my_own")), paylab.events[-1].status) == (3, "failed")


def test_events_outlast_a_crash_and_a_handler_may_cause_more(paylab, app):
    def refund_at_once(event):
        if event["type"] == "charge.succeeded":
            charge = {"charge": event["data"]["object"]["id"]}
            stripe_post(paylab.provider_url, paylab.provider_key, "/v1/refunds", charge)
        return 200, "", {}

    paylab.forward_to(app.url, events=["charge.succeeded", "charge.refunded"])
    app.answer = refund_at_once
    paylab.withhold()
    with paylab.fault("provider-crash"), suppress(requests.ConnectionError):
        stripe_post(paylab.provider_url, paylab.provider_key, "/v1/charges", PAYMENT | {"source": "tok_visa"})
    paylab.deliver()
    assert app.types(paylab.webhook_secret) == ["charge.succeeded", "charge.refunded"]
