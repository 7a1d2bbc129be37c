"""`paylab up --database` and the fixture, in front of a user's own PostgreSQL database."""

import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
from click.testing import CliRunner

from paylab.cli import cli
from paylab.errors import InputError
from support.background import DEADLINE_S, PAYLAB, until
from support.postgres import PASSWORD, local_server
from support.runs import ROOT
from support.up import running

CREDIT = "insert into credits ..."


@pytest.fixture(scope="module")
def postgres():
    with local_server() as server:
        server.sql("create database mine", user="shop")
        server.sql("create table payments (id text primary key); create table credits (id text, n int)", "mine", "shop")
        yield server


@pytest.fixture
def database_url(postgres):
    postgres.sql("delete from payments; delete from credits", "mine")
    return postgres.url("mine")


def check_then_act(url, payment, amount):
    with psycopg.connect(url) as db:
        if not db.execute("select from payments where id = %s", [payment]).rowcount:
            db.execute("insert into credits values (%s, %s)", [payment, amount])
            db.execute("insert into payments values (%s) on conflict do nothing", [payment])


def claim_first(url, payment, amount):
    with psycopg.connect(url) as db:
        if db.execute("insert into payments values (%s) on conflict do nothing", [payment]).rowcount:
            db.execute("insert into credits values (%s, %s)", [payment, amount])


def balance(url):
    with psycopg.connect(url, autocommit=True) as db:
        return db.execute("select coalesce(sum(n), 0) from credits").fetchone()[0]


def the_example(handle_payment):
    section = (ROOT / "docs" / "by-hand-and-pytest.md").read_text().partition("### A race in a test")[2]
    names = {"handle_payment": handle_payment, "balance": balance}
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names)
    return next(value for name, value in names.items() if name.startswith("test_"))


def test_the_docs_example_catches_check_then_act(paylab, database_url):
    with pytest.raises(AssertionError):
        the_example(check_then_act)(paylab, database_url)
    assert balance(database_url) == 2000
    credits = [(each.sql, each.connection, each.rows) for each in paylab.statements if "into credits" in each.sql]
    assert credits == [("insert into credits values (?, ?)", number, 1) for number in (2, 1)]
    assert paylab.requests == []
    assert not re.search(f"{PASSWORD}|pi_1", paylab.trace_path.read_text())


def test_the_docs_example_passes_a_unique_claim(paylab, database_url):
    the_example(claim_first)(paylab, database_url)
    assert [each.rows for each in paylab.statements if "into payments" in each.sql] == [1, 0]


def test_only_a_rival_that_waits_counts_as_blocked(paylab, postgres, database_url):
    [(folder,)] = postgres.sql("show unix_socket_directories")
    url = paylab.proxy_database(f"postgresql://shop:{PASSWORD}@/mine?host={folder}&port={postgres.port}")
    with ThreadPoolExecutor(2) as pool, paylab.fault("hold-request", statement=CREDIT) as hold:
        with pytest.raises(InputError, match="wait_until_held"):
            hold.wait_until_blocked()
        pool.submit(claim_first, url, "a", 1)
        hold.wait_until_held()
        assert hold.wait_until_blocked(or_until=pool.submit(claim_first, url, "b", 10).done) is False
        with pytest.raises(pytest.fail.Exception, match="No rival waited"):
            hold.wait_until_blocked(0)
        rival = pool.submit(claim_first, url, "a", 100)
        assert hold.wait_until_blocked() is True
        assert not rival.done()
    with ThreadPoolExecutor(1) as pool, paylab.fault("hold-response", statement="commit") as hold:
        call = pool.submit(claim_first, url, "c", 1000)
        hold.wait_until_held()
        assert (balance(url), call.done()) == (1011, False)
        # Its commit has freed every lock.
        assert hold.wait_until_blocked(or_until=lambda: True) is False
    until(lambda: not postgres.sql("select from pg_stat_activity where datname = 'mine'"))


def test_each_fault_does_to_a_commit_what_its_name_says(paylab, database_url):
    url = paylab.proxy_database(database_url)
    # The SQLSTATE that the caller gets, and whether its work was stored.
    effects = {
        "lose-request": (None, 0),
        "reset-request": (None, 0),
        "lose-response": (None, 1),
        "reset-response": (None, 1),
        "deadlock": ("40P01", 0),
        "serialization-failure": ("40001", 0),
    }
    for kind, effect in effects.items():
        before = balance(database_url)
        with paylab.fault(kind, statement="commit", after=CREDIT), pytest.raises(psycopg.OperationalError) as raised:
            claim_first(url, kind, 1)
        assert (raised.value.sqlstate, balance(database_url) - before) == effect, kind
    with paylab.fault("deadlock", statement=CREDIT, nth=2, attempts=2):
        for number in range(4):
            with suppress(psycopg.errors.DeadlockDetected):
                claim_first(url, f"order-{number}", 1)
    errors = [each.error for each in paylab.statements if "into credits" in each.sql]
    assert errors[-4:] == [None, "40P01", "40P01", None]


def test_mistakes_get_a_clear_error(paylab, postgres, database_url):
    with pytest.raises(InputError, match="No database is behind"), paylab.fault("deadlock", statement="commit"):
        pass
    for given, cause in [
        (database_url.replace("postgresql", "mysql"), "must be PostgreSQL"),
        (f"{database_url}?sslmode=require", "requires TLS"),
        (database_url.replace("127.0.0.1", "db.invalid"), "not on this machine's loopback"),
        (database_url.replace(PASSWORD, f"{PASSWORD}-wrong"), "password authentication failed"),
        (postgres.url("absent"), "does not exist"),
    ]:
        with pytest.raises(InputError, match=cause) as raised:
            paylab.proxy_database(given)
        assert PASSWORD not in str(raised.getrepr(funcargs=True, style="long")).rpartition("proxy_database(given)")[2]
    url = paylab.proxy_database(database_url)
    with pytest.raises(InputError, match="only one"):
        paylab.proxy_database(database_url)
    for kind, settings, cause in [
        ("deadlock", {}, "Say which statement"),
        ("lose-response", {"after": CREDIT}, "Say which statement"),
        ("decline", {"statement": CREDIT}, "cannot suffer decline"),
        ("deadlock", {"statement": CREDIT, "path": "/charges"}, "takes no `path`"),
        ("hold-request", {"statement": CREDIT, "attempts": 2}, "takes no `attempts`"),
    ]:
        with pytest.raises(InputError, match=cause), paylab.fault(kind, **settings):
            pass
    for used, hint in [(database_url, "proxy_database"), (url, r"insert into credits values \(\?, \?\)")]:
        never_fired = pytest.raises(pytest.fail.Exception, match=f"(?s)never fired.*{hint}")
        with never_fired, paylab.fault("hold-request", statement="insert into wallets ..."):
            claim_first(used, hint, 1)
    with pytest.raises(psycopg.OperationalError):
        balance(f"{url}?sslmode=require")
    with pytest.raises(pytest.fail.Exception, match=r"your code requires TLS.*sslmode=disable"):
        until(lambda: not paylab.statements)


def test_up_shows_statements_and_what_faults_do_to_them(tmp_path, database_url):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    argv = [*PAYLAB, "up", "--database", f"{database_url}?password={PASSWORD}", "--database-port", str(port)]
    with ThreadPoolExecutor(1) as pool, running(tmp_path, argv, subprocess.PIPE) as up:
        assert up.rows["database"].split()[0] == f"postgresql://shop@127.0.0.1:{port}/mine"
        url = f"{up.rows['database'].split()[0]}?password={PASSWORD}"
        assert "in quotes" in up.tell("hold-request statement=insert into credits").stderr
        up.type(f'hold-request statement="{CREDIT}"')
        up.shows("f1 hold-request is on.")
        first = pool.submit(check_then_act, url, "pi_1", 1000)
        up.shows("db1     select from payments where id = ? -> 0 rows")
        up.shows("r1      insert into credits values (?, ?), taken by f1 hold-request")
        check_then_act(url, "pi_1", 1000)
        assert up.tell("off").output == "f1 hold-request is off.\n"
        first.result(DEADLINE_S)
        up.shows("db1     insert into credits values (?, ?) -> 1 row (r1)")
        assert balance(database_url) == 2000
        assert up.tell("serialization-failure", f"statement={CREDIT}", "attempts=1").exit_code == 0
        with pytest.raises(psycopg.errors.SerializationFailure):
            claim_first(url, "pi_2", 1000)
        assert "taken by f2" in up.shows("-> failed with 40001 (r2)").partition("failed with")[0]
        up.type("quit")
        up.assert_gone()
        assert not re.search(f"{PASSWORD}|pi_1", up.shows("The lab has stopped."))


def test_up_refuses_options_that_cannot_work():
    for options, cause in [
        (["--database-port", "15432"], "needs --database"),
        (["--database", "shop.db"], "must be PostgreSQL"),
        (["--database", "postgresql://localhost/shop?sslmode=verify-full"], "requires TLS"),
        (["--database", "postgresql://localhost:15432/shop", "--database-port", "15432"], "and your database's"),
    ]:
        refused = CliRunner().invoke(cli, ["up", *options])
        assert (refused.exit_code, cause in refused.stderr) == (2, True), refused.output
