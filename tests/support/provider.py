"""A provider to test against: in this process for speed, or served where threads, signals and sockets matter."""

import contextlib
import os
import subprocess
import sys
import time

import requests
from werkzeug.test import Client

from paylab_provider.api import create_api
from paylab_provider.control.app import create_control
from paylab_provider.core.state import Provider
from paylab_provider.database import open_store
from support.loopback import direct_request, reserved_port

TOKEN = "control-token"
SECRET_KEY = "sk_test_lab"
DEADLINE_S = 30
CARD_PAYMENT = {"amount": 1000, "currency": "usd", "payment_method": "pm_card_visa", "confirm": True}


def form_pairs(value, name=""):
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return [(name, str(value).lower() if isinstance(value, bool) else str(value))]
    return [pair for key, item in value.items() for pair in form_pairs(item, f"{name}[{key}]" if name else key)]


class Lab:
    """An answer has `status_code`, `headers` and `body`."""

    # What requests send as their `Stripe-Version`, unless they name one.
    version = None

    def api(self, route, params=None, *, key=None, fault=None, secret=SECRET_KEY, headers=None, raw=None):
        method, path = route.split()
        sent = {"Authorization": secret and f"Bearer {secret}", "Idempotency-Key": key, "X-Paylab-Fault": fault}
        sent["Stripe-Version"] = self.version
        headers = {name: value for name, value in sent.items() if value} | (headers or {})
        if raw is not None:
            payload = {"data": raw}
        elif method == "GET":
            payload = {"params": dict(form_pairs(params or {}))}
        else:
            payload = {"data": dict(form_pairs(params or {}))} if path.startswith("/v") else {"json": params}
        return self._send("api", method, path, headers=headers, **payload)

    def ok(self, route, params=None, **options):
        answer = self.api(route, params, **options)
        assert answer.status_code in (200, 201), answer.body
        return answer.body

    def pay(self, **params):
        return self.ok("POST /v1/payment_intents", CARD_PAYMENT | params)

    def price(self, amount=1500, interval="month", **params):
        recurring = {"recurring": {"interval": interval}} if interval else {}
        usual = {"unit_amount": amount, "currency": "usd", "product_data": {"name": "Plan"}}
        return self.ok("POST /v1/prices", usual | recurring | params)["id"]

    def customer(self, card="pm_card_visa"):
        saved = {"payment_method": card, "invoice_settings": {"default_payment_method": card}} if card else {}
        return self.ok("POST /v1/customers", saved)["id"]

    def subscribe(self, amount=1500, **params):
        params["items"] = params.get("items") or [{"price": self.price(amount)}]
        params["customer"] = params.get("customer") or self.customer()
        return self.ok("POST /v1/subscriptions", {"expand": ["latest_invoice"]} | params)

    def checkout(self, mode="payment", **params):
        line = {"price": self.price(interval="month" if mode == "subscription" else None), "quantity": 1}
        usual = {"mode": mode, "success_url": "https://shop.example/done"} | (
            {} if mode == "setup" else {"line_items": [line]}
        )
        return self.ok("POST /v1/checkout/sessions", usual | params)

    def change(self, kind, record_id, change, **settings):
        """Returns the types of the events that it made."""
        entries = self.control(f"POST /{kind}/{record_id}/change", {"change": change, **settings})["events"]
        return [entry["type"] for entry in entries]

    def advance(self, days=0, seconds=0):
        return self.control("POST /clock", {"advance_s": days * 24 * 60 * 60 + seconds})["now"]

    def listed(self, kind):
        return self.control("GET /ledger")[kind]

    def ask_control(self, route, body=None, token=TOKEN):
        return self._send("control", *route.split(), headers={"Authorization": f"Bearer {token}"}, json=body)

    def control(self, route, body=None):
        answer = self.ask_control(route, body)
        assert answer.status_code == 200, answer.body
        return answer.body

    def arm(self, kind, **options):
        self.control("PUT /faults/f", {"kind": kind, **options})
        return "f"

    def events(self, event_type=None):
        return [event for event in self.control("GET /events")["events"] if event_type in (None, event["type"])]

    def wait_for(self, event_type):
        deadline, seen = time.monotonic() + DEADLINE_S, 0
        while time.monotonic() < deadline:
            for event in self.control(f"GET /events?after={seen}&wait=5")["events"]:
                if event["type"] == event_type:
                    return event
                seen = event["seq"]
        raise TimeoutError(f"no {event_type} event")

    def last_answer(self):
        return self.events("provider.answered")[-1]

    def moved(self):
        return [(movement["id"], movement["amount"]) for movement in self.control("GET /ledger")["movements"]]

    def webhooks(self):
        return [entry["event"] for entry in self.control("GET /webhook-events")["events"]]


class InProcess(Lab):
    def __init__(self, database):
        self.provider = Provider(open_store(database), TOKEN)
        self._apps = {"api": create_api(self.provider), "control": create_control(self.provider)}
        # Those of the API, each with its `request`.
        self.answers = []

    def _send(self, port, method, path, params=None, **options):
        answer = Client(self._apps[port]).open(path, method=method, query_string=params or None, **options)
        answer.body = answer.json if answer.is_json else answer.text
        if port == "api":
            self.answers.append(answer)
        return answer

    def close(self):
        self.provider.store.close()


class Served(Lab):
    def __init__(self, database):
        self.database = database
        # They stay reserved while the provider is down.
        self._reserved = contextlib.ExitStack()
        self.ports = {name: self._reserved.enter_context(reserved_port()) for name in ("api", "control")}
        self.start()

    def start(self):
        options = ["--port", self.ports["api"], "--control-port", self.ports["control"], "--database", self.database]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "paylab_provider", "serve", *map(str, options)],
            env=os.environ | {"PAYLAB_CONTROL_TOKEN": TOKEN},
            stderr=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + DEADLINE_S
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(requests.ConnectionError):
                self.control("GET /health")
                return
            time.sleep(0.01)
        self.kill()
        raise TimeoutError(f"the provider did not start; its exit code is {self.process.returncode}")

    def kill(self):
        self.process.kill()
        self.process.wait(DEADLINE_S)

    def _send(self, port, method, path, **options):
        answer = direct_request(method, f"http://127.0.0.1:{self.ports[port]}{path}", timeout=DEADLINE_S, **options)
        answer.body = answer.json()
        return answer

    def close(self):
        self.kill()
        self._reserved.close()


def billing_specimens(lab):
    """Leaves an object of each kind in each of its states, and returns those that no list shows."""
    coupon = lab.ok("POST /v1/coupons", {"percent_off": 10, "duration": "repeating", "duration_in_months": 2})["id"]
    tiers = [{"up_to": 2, "unit_amount": 500}, {"up_to": "inf", "flat_amount": 100}]
    tiered = {"billing_scheme": "tiered", "tiers_mode": "graduated", "tiers": tiers, "expand": ["tiers"]}
    customer = lab.ok("POST /v1/customers", {"coupon": coupon, "source": "tok_visa", "expand": ["tax"]})
    owner = {"customer": customer["id"]}
    made = [
        customer,
        lab.ok("POST /v1/plans", {"currency": "usd", "interval": "year", "product": {"name": "Tiers"}} | tiered),
        lab.ok("POST /v1/tokens", {"card": {"number": "4242424242424242", "exp_month": 1, "exp_year": 2040}}),
        lab.ok("POST /v1/payment_methods", {"type": "sepa_debit", "sepa_debit": {"iban": "DE89370400440532013000"}}),
        lab.ok("POST /v1/payment_methods", {"type": "ideal", "ideal": {"bank": "ing"}}),
        lab.ok("POST /v1/billing_portal/sessions", owner),
        lab.ok("POST /v1/webhook_endpoints", {"url": "https://shop.example/hook", "enabled_events": ["*"]}),
        lab.ok("POST /v1/ephemeral_keys", owner, headers={"Stripe-Version": "2024-06-20"}),
    ]
    for card in ("visa", "chargeDeclined", "authenticationRequired"):
        lab.api(
            "POST /v1/setup_intents", {"payment_method": f"pm_card_{card}", "confirm": True, "return_url": "app://x"}
        )
    for card, change in (("authenticationRequired", "pass_challenge"), ("threeDSecure2Required", "fail_challenge")):
        lab.change("payments", lab.pay(payment_method=f"pm_card_{card}", return_url="app://x")["id"], change)
    for card, change in (("createDispute", "win"), ("createDispute", "lose"), ("createDisputeInquiry", "win")):
        lab.pay(payment_method=f"pm_card_{card}")
        dispute = lab.listed("disputes")[-1]["id"]
        lab.ok(f"POST /v1/disputes/{dispute}", {"evidence": {"receipt": "file_1"}})
        lab.change("disputes", dispute, change)
    for mode, params, changes in (
        ("payment", {"invoice_creation": {"enabled": True}, "discounts": [{"coupon": coupon}]}, "processing pay"),
        ("payment", {}, "processing decline"),
        ("subscription", {}, "decline challenge pass_challenge"),
        ("setup", {}, "decline expire"),
    ):
        session = lab.checkout(mode, **params)
        made += [session, *lab.ok(f"GET /v1/checkout/sessions/{session['id']}/line_items")["data"]]
        for change in changes.split():
            lab.change("sessions", session["id"], change)
    for ending in ("void", "mark_uncollectible", "pay"):
        lab.ok("POST /v1/invoiceitems", owner | {"amount": 700, "currency": "usd"})
        invoice = lab.ok("POST /v1/invoices", owner | {"pending_invoice_items_behavior": "include"})["id"]
        lab.ok(f"POST /v1/invoices/{invoice}/finalize")
        lab.ok(f"POST /v1/invoices/{invoice}/{ending}")
    pauses = {"end_behavior": {"missing_payment_method": "pause"}}
    lab.subscribe(customer=lab.customer(None), trial_period_days=7, trial_settings=pauses)
    lab.subscribe(customer=lab.customer("pm_card_authenticationRequired"))
    lab.subscribe(collection_method="send_invoice", days_until_due=3)
    subscription = lab.subscribe(discounts=[{"coupon": coupon}])["id"]
    lab.change("subscriptions", subscription, "change_plan", quantity=2)
    made.append(lab.ok("POST /v1/invoices/create_preview", {"subscription": subscription}))
    made += lab.ok("GET /v1/subscription_items", {"subscription": subscription})["data"]
    for change in ("fail_renewal", "lapse"):
        lab.change("subscriptions", subscription, change)
    invoices = lab.ok("GET /v1/invoices", {"limit": 100, "expand": ["data.payments", "data.confirmation_secret"]})
    lab.ok(f"DELETE /v1/customers/{customer['id']}")
    return made + invoices["data"] + [line for invoice in invoices["data"] for line in invoice["lines"]["data"]]


def specimens(lab):
    """Every kind of Stripe object that the provider makes, in each of its states."""
    customer = lab.ok("POST /v1/customers", {"email": "a@example.com", "source": "tok_visa"})["id"]
    shipping = {"name": "A", "address": {"line1": "1 Road"}}
    paid = lab.pay(customer=customer, shipping=shipping, metadata={"n": 1}, automatic_payment_methods={"enabled": True})
    lab.api("POST /v1/payment_intents", CARD_PAYMENT | {"payment_method": "pm_card_chargeDeclined"})
    lab.ok("POST /v1/payment_intents", CARD_PAYMENT, fault=lab.arm("processing"))
    for ending in ("capture", "cancel"):
        lab.ok(f"POST /v1/payment_intents/{lab.pay(capture_method='manual')['id']}/{ending}")
    lab.ok("POST /v1/charges", {"amount": 500, "currency": "eur", "customer": customer})
    lab.ok("POST /v1/refunds", {"payment_intent": paid["id"], "amount": 100, "reason": "duplicate"})
    lab.control("POST /refunds", {"payment": paid["id"], "amount": 100, "outcome": "pending"})
    lab.control("POST /refunds/R2/fail")
    billed = billing_specimens(lab)
    fetched = ["account", "balance", f"payment_methods/{paid['payment_method']}", "customers/cus_paylab"]
    listed = {
        "payment_intents": ["data.latest_charge.balance_transaction", "data.payment_method"],
        "charges": ["data.refunds"],
        "refunds": [],
        "customers": ["data.default_source", "data.sources"],
        "balance_transactions": [],
        "events": [],
        "subscriptions": ["data.discounts", "data.pending_setup_intent"],
        "checkout/sessions": ["data.line_items"],
        "invoice_payments": [],
        "setup_intents": [],
    }
    return [
        *billed,
        *(lab.ok(f"GET /v1/{path}") for path in fetched),
        *(
            item
            for path, expand in listed.items()
            for item in lab.ok(f"GET /v1/{path}", {"limit": 100, "expand": expand})["data"]
        ),
        *(event["data"]["object"] for event in lab.webhooks()),
    ]
