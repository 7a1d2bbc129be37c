"""The database's format: its names, its version, and the upgrade from format 0."""

import dataclasses
import json
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from paylab_provider import cli
from paylab_provider.core.records import Row
from paylab_provider.database import VERSION, open_store
from support.provider import InProcess

RECORD = "id account created seeded metadata details"
TRANSFER = f"{RECORD} payment amount currency status ledger_id request key caused_by transaction"
RESOURCES = (
    "coupon customer discount dispute ephemeral_key invoice invoice_item portal_session price product session "
    "setup_intent subscription token webhook_endpoint"
)
FORMAT_2 = {
    "payment": f"{RECORD} amount currency status manual_capture method charge request",
    "charge": f"{TRANSFER} method decline_code capture refunded refund_pending",
    "refund": f"{TRANSFER} charge",
    "movement": "id kind amount currency payment account key request seeded reversed caused_by",
    "webhook_event": f"{RECORD} seq type payment change about",
    "answer": "id account created fingerprint status body",
    "setting": "id account value",
    "timer": "id account due_s",
    **{f"stripe.{name}": RECORD for name in RESOURCES.split()},
    "stripe.payment_method": f"{RECORD} card customer",
}
FORMAT_0_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE records (seq INTEGER PRIMARY KEY, kind TEXT, id TEXT, account TEXT, body TEXT, UNIQUE (kind, id, account));
CREATE TABLE counters (name TEXT PRIMARY KEY, value NUMERIC) WITHOUT ROWID;
CREATE TABLE events (seq INTEGER PRIMARY KEY, body TEXT);
INSERT INTO counters VALUES ('charges', 4), ('webhook_events', 3), ('clock_offset_s', 1000000000);
"""
MONEY = {"amount": 1000, "currency": "usd"}


def record(kind, name, **fields):
    usual = {"id": name, "account": "tenant-1", "created": 5, "seeded": False, "metadata": {}, "details": {}}
    return kind, usual | fields


def payment(n, status, **fields):
    usual = {"manual_capture": False, "is_intent": True, "method": "pm_1", "charge": f"ch_{n}"}
    return record("Payment", f"pi_{n}", status=status, **MONEY | usual | fields)


def charge(n, **fields):
    usual = {"payment": f"pi_{n}", "status": "succeeded", "ledger_id": f"C{n}", "method": "pm_1", "capture": 1000}
    empty = dict.fromkeys(("request", "key", "transaction", "decline_code")) | {"refunded": 0, "refund_pending": 0}
    return record("Charge", f"ch_{n}", **MONEY | usual | empty | fields)


def movement(n, request):
    about = {"id": f"C{n}", "kind": "charge", "payment": f"pi_{n}", "account": "tenant-1", "key": None}
    return "Movement", about | MONEY | {"request": request, "seeded": request is None, "reversed": False}


def event(seq, event_type, status):
    about = {"payment": "pi_1", "snapshot": {"status": status}, "request": {"id": "req_1", "idempotency_key": "k"}}
    return record("WebhookEvent", f"evt_{seq}", seq=seq, type=event_type, **about)


FORMAT_0_ROWS = [
    record("Customer", "cus_1", details={"email": "a@example.com"}),
    record("PaymentMethod", "pm_1", card="amex", customer=None),
    *(payment(1, "succeeded", seeded=True), charge(1, seeded=True), movement(1, None)),
    *(payment(2, "succeeded", is_intent=False), charge(2, request="r2"), movement(2, "r2")),
    *(payment(3, "requires_capture", manual_capture=True), charge(3, request="r3", capture=0)),
    *(payment(4, "processing"), charge(4, request="r4", status="pending")),
    payment(5, "requires_confirmation", charge=None),
    payment(6, "requires_payment_method", charge=None, method=None),
    payment(7, "canceled", charge=None),
    event(1, "charge.succeeded", "succeeded"),
    event(2, "refund.updated", "succeeded"),
    event(3, "refund.updated", "failed"),
]


def run_sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return [*db.iterdump(), *db.execute("PRAGMA user_version")]


def ledger_command(path):
    return CliRunner().invoke(cli.commands, ["ledger", "--database", str(path)])


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.sqlite"
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(FORMAT_0_SCHEMA)
        for kind, row in FORMAT_0_ROWS:
            db.execute("INSERT INTO records VALUES (NULL, ?, ?, 'tenant-1', ?)", (kind, row["id"], json.dumps(row)))
            if kind == "Movement":
                db.execute("INSERT INTO events VALUES (NULL, ?)", (json.dumps({"type": "provider.moved", **row}),))
    return path


def test_the_stored_names_are_those_of_this_version():
    """If this fails, databases that exist would no longer open: restore the name, or add an upgrade."""

    def below(kind):
        return [each for child in kind.__subclasses__() for each in (child, *below(child))]

    stored = [kind for kind in below(Row) if hasattr(kind, "stored_as")]
    found = [(kind.stored_as, " ".join(field.name for field in dataclasses.fields(kind))) for kind in stored]
    assert (VERSION, sorted(found)) == (2, sorted(FORMAT_2.items()))


def test_format_0_shows_what_it_showed(old):
    with closing(InProcess(old)) as lab:
        stored = [row["status"] for kind, row in FORMAT_0_ROWS if kind == "Payment"]
        assert [each["status"] for each in lab.control("GET /ledger")["payments"]] == stored
        assert [each["id"][-1] for each in lab.ok("GET /v1/payment_intents")["data"]] == list("765431")
        assert lab.ok("GET /v1/charges/ch_2")["payment_intent"] is None
        assert lab.ok("GET /v1/payment_methods/pm_1")["card"]["brand"] == "amex"
        assert lab.ok("GET /v1/customers/cus_1")["email"] == "a@example.com"
        first = lab.ok("GET /v1/events/evt_1")
        assert (first["data"]["object"], first["request"]["id"]) == ({"status": "succeeded"}, "req_1")
        entries = lab.control("GET /webhook-events")["events"]
        assert [entry["change"] for entry in entries] == ["pay", "settle_refund", "fail_refund"]


def test_work_goes_on_after_the_upgrade(old):
    with closing(InProcess(old)) as lab:
        lab.ok("POST /v1/payment_intents/pi_3/capture")
        lab.control("POST /resolve", {"outcome": "succeeded"})
        lab.ok("POST /v1/payment_intents/pi_5/confirm")
        assert lab.ok("POST /v1/refunds", {"charge": "ch_2"})["created"] > 2_000_000_000
    with closing(InProcess(old)) as lab:
        expected = [("C1", "lab"), *((name, "target") for name in ("C2", "C3", "C4", "C5", "R1"))]
        for found in (lab.control("GET /ledger")["movements"], lab.events("provider.moved")):
            assert [(each["id"], each["caused_by"]) for each in found] == expected
        assert [entry["seq"] for entry in lab.control("GET /webhook-events")["events"]] == list(range(1, 14))


def test_format_1_opens_and_its_customers_can_subscribe(tmp_path):
    path = tmp_path / "one.sqlite"
    with closing(InProcess(path)) as lab:
        lab.pay(customer="cus_old")
        told = lab.webhooks()
    run_sql(path, "UPDATE records SET body = json_remove(body, '$.about')")
    run_sql(path, "PRAGMA user_version = 1")
    with closing(InProcess(path)) as lab:
        assert lab.webhooks() == told
        assert lab.subscribe(customer="cus_old")["status"] == "active"
    assert run_sql(path, "PRAGMA user_version") == [(2,)]


def test_the_ledger_command_leaves_format_0_as_it_is(old):
    before = old.read_bytes()
    printed = json.loads(ledger_command(old).stdout)
    assert old.read_bytes() == before
    with closing(InProcess(old)) as lab:
        assert printed | {"open": 0} == lab.control("GET /ledger")


def test_an_upgrade_that_fails_changes_nothing(old):
    run_sql(old, "INSERT INTO events VALUES (NULL, '{')")
    before = contents(old)
    with pytest.raises(sqlite3.DatabaseError, match="not in format 0"):
        open_store(old)
    assert contents(old) == before


@pytest.mark.parametrize(
    "statement",
    [f"PRAGMA user_version = {VERSION + 1}", "UPDATE records SET body = replace(body, 'native', 'barter')"],
    ids=["format", "dialect"],
)
def test_a_newer_database_is_refused_untouched(tmp_path, statement):
    path = tmp_path / "newer.sqlite"
    with closing(InProcess(path)) as lab:
        lab.control("PUT /dialect", {"name": "native"})
    run_sql(path, statement)
    before = path.read_bytes()
    with pytest.raises(sqlite3.DatabaseError, match="a newer paylab wrote it"):
        open_store(path)
    refused = ledger_command(path)
    assert (refused.exit_code, "upgrade paylab" in refused.stderr) == (1, True)
    assert path.read_bytes() == before


def test_a_database_that_fails_is_reported_in_the_dialects_words(lab):
    lab.close()
    assert lab.api("GET /v1/account").body["error"]["type"] == "api_error"
    assert lab.api("GET /charges/C1").body["error"]["code"] == "INTERNAL"
