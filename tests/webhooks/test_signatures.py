"""Our signatures and forgeries, against the official libraries and the shops' own checks."""

import time
from typing import get_args

import pytest
import standardwebhooks
import stripe
from hypothesis import example, given
from hypothesis import strategies as st

from paylab.clients.adapter_signing import new_secret, sign
from paylab.trace.order_events import Forgery, Genuine
from paylab_shop import signatures

SECRET = new_secret()
EVENT = {"id": "evt_1", "object": "event", "type": "charge.succeeded", "data": {"object": {"note": "Zoë €"}}}


def stripe_reads(body, headers):
    return stripe.Webhook.construct_event(body, headers.get("Stripe-Signature", ""), SECRET)


def standard_reads(body, headers):
    return standardwebhooks.Webhook(SECRET).verify(body, headers)


LIBRARIES = pytest.mark.parametrize(
    ("scheme", "read"), [("stripe", stripe_reads), ("standard-webhooks", standard_reads)]
)


@LIBRARIES
@pytest.mark.parametrize("signing", get_args(Genuine))
def test_the_official_libraries_accept_our_signatures(scheme, read, signing):
    for chosen in (scheme, "both"):
        assert read(*sign(EVENT, SECRET, int(time.time()), signing, chosen))["id"] == "evt_1"


@LIBRARIES
@pytest.mark.parametrize("signing", get_args(Forgery))
def test_the_official_libraries_reject_our_forgeries(scheme, read, signing):
    for chosen in (scheme, "both"):
        with pytest.raises((stripe.SignatureVerificationError, standardwebhooks.WebhookVerificationError)):
            read(*sign(EVENT, SECRET, int(time.time()), signing, chosen))


PIECES = st.sampled_from(["t=", "v1=", "v1,", "v0=", ",", " ", "=", "1700000000", "٣", "\0"])


@given(st.lists(PIECES | st.text(max_size=8), max_size=8).map("".join), st.integers(0, 90))
@example("", 90)
def test_a_shop_takes_a_mangled_header_only_if_a_whole_signature_is_left_in_it(noise, cut):
    body, headers = sign(EVENT, SECRET, 1700000000)
    own, standard = headers["Stripe-Signature"], headers["webhook-signature"]

    timestamp, offered = signatures.stripe_parts(own[:cut] + noise)
    accepted = signatures.stripe_matches(SECRET, timestamp, body.encode(), offered)
    assert not accepted or own in own[:cut] + noise
    assert accepted or not (cut >= len(own) and noise[:1] in ("", ","))

    accepted = signatures.standard_matches(SECRET, "evt_1", "1700000000", body.encode(), standard[:cut] + noise)
    assert not accepted or standard in standard[:cut] + noise
    assert accepted or not (cut >= len(standard) and noise[:1] in ("", " "))
