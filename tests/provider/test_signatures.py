"""The provider's signatures, as the official libraries judge them. Verifying uses no network and no API key."""

import json
import time

import pytest
import standardwebhooks
import stripe

from paylab.clients import adapter_signing
from support.provider import specimens

GENUINE = ["valid", "rotated-first", "rotated-last"]
FORGED = ["wrong-secret", "missing-signature", "empty-signature", "stale-signature", "changed-body"]


def stripe_accepts(signed, secret):
    try:
        stripe.Webhook.construct_event(signed["body"], signed["headers"].get("Stripe-Signature", ""), secret)
    except stripe.SignatureVerificationError:
        return False
    return True


def standard_accepts(signed, secret):
    try:
        standardwebhooks.Webhook(secret).verify(signed["body"], signed["headers"])
    except standardwebhooks.WebhookVerificationError:
        return False
    return True


@pytest.fixture(params=["stripe", "native"])
def delivery(request, lab):
    secret = lab.control("PUT /dialect", {"name": request.param})["webhook_secret"]
    # A signature must be fresh by the receiver's clock, wherever the provider's is.
    lab.control("POST /clock", {"advance_s": 86_400})
    lab.control("POST /payments", {"amount": 1000, "currency": "usd", "metadata": {"name": "Zoë"}})
    return {"event": lab.webhooks()[-1], "secret": secret}


@pytest.mark.parametrize("signing", GENUINE + FORGED)
def test_only_a_genuine_signature_is_accepted(lab, delivery, signing):
    signed = lab.control("POST /webhook-events/sign", delivery | {"signing": signing})
    assert (json.loads(signed["body"]), '"name": "Zoë"' in signed["body"]) == (delivery["event"], True)
    assert stripe_accepts(signed, delivery["secret"]) == (signing in GENUINE)
    assert standard_accepts(signed, delivery["secret"]) == (signing in GENUINE)


@pytest.mark.parametrize(("scheme", "accepted"), [("stripe", (True, False)), ("standard-webhooks", (False, True))])
def test_a_scheme_leaves_the_other_out(lab, delivery, scheme, accepted):
    signed = lab.control("POST /webhook-events/sign", delivery | {"scheme": scheme})
    assert (stripe_accepts(signed, delivery["secret"]), standard_accepts(signed, delivery["secret"])) == accepted


def test_the_id_and_time_are_put_in_before_signing(lab, delivery):
    changes = {"id": "evt_other", "created": 0}
    signed = lab.control("POST /webhook-events/sign", delivery | changes | {"url": "http://127.0.0.1/hook"})
    assert json.loads(signed["body"]) == delivery["event"] | changes
    assert signed["headers"]["webhook-id"] == "evt_other"
    assert stripe_accepts(signed, delivery["secret"])
    assert standard_accepts(signed, delivery["secret"])


@pytest.mark.parametrize("changes", [{"secret": "whsec_not base64!"}, {"event": {"type": "ping"}}])
def test_standard_webhooks_alone_needs_base64_and_an_id(lab, delivery, changes):
    assert lab.ask_control("POST /webhook-events/sign", delivery | changes).status_code == 400
    lab.control("POST /webhook-events/sign", delivery | changes | {"scheme": "stripe"})


@pytest.mark.parametrize("changes", [{"signing": "badly"}, {"scheme": "pgp"}, {"secret": None}, {"event": []}])
def test_a_bad_request_to_sign_is_refused(lab, delivery, changes):
    assert lab.ask_control("POST /webhook-events/sign", delivery | changes).status_code == 400


BODY = """\
{
  "id": "evt_1",
  "object": "event",
  "data": {
    "object": {
      "id": "ch_1",
      "object": "charge",
      "description": "Zoë \\"東京\\" 🎁 a/b \\ud800",
      "metadata": {},
      "refunds": {
        "object": "list",
        "data": []
      }
    },
    "previous_attributes": {
      "amount_refunded": 0,
      "refunded": false
    }
  },
  "type": "charge.refunded"
}"""


def test_the_provider_and_a_sequence_lay_a_body_out_as_stripe_does(lab):
    event, secret = (
        json.loads(BODY, object_pairs_hook=lambda pairs: dict(reversed(pairs))),
        adapter_signing.new_secret(),
    )
    body, headers = adapter_signing.sign(event, secret, int(time.time()))
    by_provider = lab.control("POST /webhook-events/sign", {"event": event, "secret": secret})
    for signed in (by_provider, {"body": body, "headers": headers}):
        assert (signed["body"], signed["headers"]["Content-Type"]) == (BODY, "application/json; charset=utf-8")
        assert stripe_accepts(signed | {"body": BODY.encode()}, secret)


def test_the_labs_own_events_are_ascii(lab):
    specimens(lab)
    assert json.dumps(lab.webhooks(), ensure_ascii=False).isascii()
