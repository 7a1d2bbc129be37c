"""A released provider's database opens whole, and goes on working."""

import json
import subprocess
import sys
import time

import pytest

from support.released import differences, unpack
from support.services import send, serving

LONGEST_ADVANCE_S = 10 * 365 * 24 * 3600
# The provider's clock is set against this one's, which moves on while the provider is asked.
CLOCK_SLACK_S = 600


@pytest.fixture
def folder(tmp_path):
    return unpack("provider.tar.xz", tmp_path)


@pytest.fixture
def released(folder):
    return json.loads((folder / "answers.json").read_text())


class Provider:
    def __init__(self, service, api_keys):
        self.control = service.control
        self._port, self._api_keys = service.port, api_keys

    def ask(self, route, params=None, key=None, tenant=1):
        payload = {"data" if " /v1/" in route else "json": params}
        return send(route, self._port, self._api_keys[str(tenant)], {"Idempotency-Key": key}, **payload)

    def ok(self, route, params=None, key=None):
        answer = self.ask(route, params, key)
        assert answer.ok, answer.text
        return answer.json()

    def ask_again(self, saved):
        return self.ask(saved["route"], saved.get("params"), saved.get("key"), saved["tenant"])

    def changes_in(self, saved):
        answer = self.ask_again(saved)
        return differences([saved["status"], saved["answer"]], [answer.status_code, answer.json()], saved["route"])

    def movements(self):
        return self.control("GET /ledger")["movements"]

    def advance_clock(self, seconds):
        return self.control("POST /clock", {"advance_s": seconds})["now"]


@pytest.fixture
def provider(folder, released):
    """With its clock at the moment at which the answers were saved."""
    with serving("paylab_provider", "--database", folder / "ledger.sqlite") as service:
        provider = Provider(service, released["api_keys"])
        now = provider.advance_clock(0)
        assert now - time.time() == pytest.approx(released["clock_moved_s"], abs=CLOCK_SLACK_S)
        while now < released["now"]:
            now = provider.advance_clock(min(released["now"] - now, LONGEST_ADVANCE_S))
        yield provider


def printed_ledger(folder):
    argv = [sys.executable, "-P", "-m", "paylab_provider", "ledger", "--database", folder / "ledger.sqlite"]
    return json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout)


def test_the_ledger_prints_before_any_provider_has_opened_it(folder, released):
    assert differences(released["printed_ledger"], printed_ledger(folder)) == []


def test_every_object_list_and_event_reads_as_it_did(provider, folder, released):
    assert (
        differences(released["control"], {path: provider.control(f"GET {path}") for path in released["control"]}) == []
    )
    assert len(released["reads"]) == 103
    assert [change for read in released["reads"] for change in provider.changes_in(read)] == []
    assert differences(released["printed_ledger"], printed_ledger(folder)) == []


def test_stored_answers_replay_until_they_expire(provider, released):
    before = provider.movements()
    assert len(released["replays"]) == 15
    for replay in released["replays"]:
        assert provider.changes_in(replay) == []
        assert provider.ask_again(replay).headers["Idempotent-Replayed"] == "true"
    changed = provider.ask("POST /v1/payment_intents", {"amount": 999, "currency": "usd"}, key="paid")
    assert (changed.status_code, changed.json()["error"]["type"]) == (400, "idempotency_error")
    assert provider.movements() == before

    assert "Idempotent-Replayed" not in provider.ask_again(released["expired"]).headers
    assert len(provider.movements()) == len(before) + 1


def test_released_payments_can_be_taken_further(provider, released):
    ids, before = released["ids"], provider.movements()
    last_event = released["control"]["/webhook-events"]["events"][-1]["seq"]
    intents = "POST /v1/payment_intents"
    saved_card = {"customer": ids["customer"], "payment_method": ids["saved card"], "confirm": "true"}

    provider.ok(f"{intents}/{ids['authorised']}/capture")
    provider.ok(f"POST /v1/charges/{ids['older authorised']}/capture")
    provider.ok(f"{intents}/{ids['declined']}/confirm", {"payment_method": "pm_card_visa"})
    provider.ok(f"{intents}/{ids['unconfirmed']}/confirm", {"payment_method": "pm_card_visa"})
    provider.ok(intents, {"amount": 111, "currency": "usd", **saved_card})
    provider.ok("POST /v1/charges", {"amount": 222, "currency": "usd", "customer": ids["customer with a source"]})
    assert provider.ask("POST /v1/refunds", {"payment_intent": ids["paid"], "amount": 2001}).status_code == 400
    rest = provider.ok("POST /v1/refunds", {"payment_intent": ids["paid"]}, key="the-rest")
    assert provider.ok("POST /v1/refunds", {"payment_intent": ids["paid"]}, key="the-rest") == rest
    provider.ok("POST /refunds", {"charge": ids["native"], "amount": 800})
    assert provider.control("POST /resolve", {"outcome": "succeeded"})["resolved"] == 2

    after = provider.movements()
    assert after[: len(before)] == before
    charges = [("charge", amount) for amount in (3000, 1300, 1000, 700, 111, 222)]
    others = [("refund", 2000), ("refund", 800), ("charge", 1600), ("refund", 300)]
    assert [(each["kind"], each["amount"]) for each in after[len(before) :]] == charges + others
    assert len({each["id"] for each in after}) == len(after)
    told = provider.control(f"GET /webhook-events?after={last_event}")["events"]
    assert (ids["authorised"], "charge.captured") in [(each["payment"], each["event"]["type"]) for each in told]
