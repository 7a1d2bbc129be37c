"""The provider's signatures, as the official libraries judge them. Verifying uses no network and no API key."""

import json

import pytest
import standardwebhooks
import stripe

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
    assert signed["body"] == json.dumps(delivery["event"], indent=2)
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
