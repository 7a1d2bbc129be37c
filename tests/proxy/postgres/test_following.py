"""What the tap records of a real client and a real server, when no fault is armed."""

import shutil
from pathlib import Path

import psycopg
import pytest

from support import postgres_wire as w
from support.postgres import PASSWORD
from support.postgres_wire import DEADLINE_S, SECRET, eventually

# So that one server is started.
pytestmark = pytest.mark.xdist_group("proxy-postgres")
INSERT = "insert into orders values (%s, %s)"


def test_simple_extended_and_prepared_statements_read_the_same(hop):
    db = hop.connect()
    psycopg.ClientCursor(db).execute(INSERT, (-1, f"{SECRET}\\'"))
    for number, prepare in enumerate([False, True, True]):
        db.execute(INSERT, (number, SECRET), prepare=prepare)
    seen = hop.statements("sql", "effect", "writes", "outcome", "rows", "commits")
    assert seen == [("insert into orders values (?, ?)", "insert", ["orders"], "ok", 1, True)] * 4
    assert hop.statements("transaction") == [1, 2, 3, 4]
    assert hop.stored() == [-1, 0, 1, 2]


def test_scram_passes_through_and_a_wrong_password_is_no_gap(hop):
    assert hop.connect(require_auth="scram-sha-256").execute("select 1").fetchone() == (1,)
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        hop.connect(password=SECRET)
    assert hop.story() == []


def test_a_pipeline_with_an_error_in_the_middle(hop):
    db = hop.connect()
    with pytest.raises(psycopg.errors.InvalidTextRepresentation, match=SECRET), db.pipeline():
        db.cursor().executemany(INSERT, [("1", ""), (SECRET, ""), ("3", "")])
    with db.pipeline():
        db.cursor().executemany(INSERT, [(4, ""), (5, "")])
    seen = hop.statements("transaction", "outcome", "error", "commits")
    assert seen[:2] == [(1, "ok", None, False), (1, "failed", "22P02", False)]
    # The client leaves the third out if it hears of the error in time.
    assert seen[2:-2] in ([], [(1, "not-run", None, False)])
    assert seen[-2:] == [(2, "ok", None, False), (2, "ok", None, True)]
    assert hop.stored() == [4, 5]


def test_transactions_savepoints_and_commits_that_fail(hop):
    db, insert = hop.connect(), "insert into orders values (?)"
    script = [
        ("begin isolation level serializable", 1, "ok", False, ""),
        ("insert into orders values (1)", 1, "ok", False, ""),
        ("savepoint a", 1, "ok", False, insert),
        ("select 1 / 0", 1, "failed", False, insert),
        ("rollback to a", 1, "ok", False, insert),
        ("commit", 1, "ok", True, insert),
        ("begin", 2, "ok", False, ""),
        ("insert into orders values (1)", 2, "ok", False, ""),
        ("commit", 2, "failed", False, insert),
        ("begin", 3, "ok", False, ""),
        ("select 1 / 0", 3, "failed", False, ""),
        ("commit", 3, "rolled-back", False, ""),
        ("insert into orders values (1)", 4, "failed", False, ""),
        ("begin; insert into orders values (2); commit", 5, "ok", True, ""),
        ("begin; insert into orders values (3); rollback", 6, "ok", False, ""),
    ]
    for sql, *_ in script:
        db.pgconn.exec_(sql.encode())
    # In the extended protocol, this fails only at the Sync.
    db.pgconn.exec_params(b"insert into orders values ($1)", [b"1"])
    expected = [*(row[1:] for row in script), (7, "failed", False, "")]
    assert hop.statements("transaction", "outcome", "commits", "after") == expected
    assert hop.statements("isolation") == ["serializable"] * 6 + [None] * 10
    assert hop.stored() == [1, 2]


def test_settings_of_the_start_up_count(hop):
    db = hop.connect(options=r"-c default_transaction_isolation=repeatable\ read -c standard_conforming_strings=off")
    assert db.execute(rf"select 'a\' {SECRET}'").fetchone() == (f"a' {SECRET}",)
    assert hop.statements("sql", "isolation") == [("select ?", "repeatable read")]


def test_a_cursor_on_the_server(hop):
    db = hop.connect()
    db.execute("insert into orders select generate_series(1, 3)")
    with db.transaction(), db.cursor(SECRET) as cursor:
        cursor.execute("select id from orders for update")
        assert (len(cursor.fetchmany(2)), len(cursor.fetchall())) == (2, 1)
    assert hop.statements("effect", "rows")[2:5] == [("lock", None), ("none", 2), ("none", 1)]


def test_a_portal_that_is_read_in_parts_is_one_statement(hop):
    with w.take_over(hop.connect()) as bare:
        bare.sendall(w.parse("select generate_series(1, 3)") + w.bind(portal="p") + w.execute("p", 2) + w.FLUSH)
        w.read_until(bare, w.message("s"))
        bare.sendall(w.execute("p", 2) + w.SYNC)
        w.read_until(bare, w.ready())
    assert hop.statements("outcome", "commits") == [("ok", True)]


@pytest.mark.parametrize("params", [None, []], ids=["simple", "extended"])
def test_copy_in_and_out(hop, params):
    pgconn = hop.connect().pgconn

    def run(sql, data=None):
        pgconn.exec_(sql) if params is None else pgconn.exec_params(sql, params)
        if data:
            pgconn.put_copy_data(data.encode())
            pgconn.put_copy_end()
        rows = [] if data else list(iter(lambda: bytes(pgconn.get_copy_data(0)[1]), b""))
        while pgconn.get_result():
            pass
        return rows

    pgconn.nonblocking = 0
    run(b"copy orders from stdin", f"1\t{SECRET}\n2\t\n")
    run(b"copy orders from stdin", f"{SECRET}\t\n")
    assert run(b"copy orders to stdout") == [f"1\t{SECRET}\n".encode(), b"2\t\n"]
    seen = hop.statements("effect", "outcome", "rows", "commits")
    assert seen == [("insert", "ok", 2, True), ("insert", "failed", None, False), ("read", "ok", 2, True)]


def test_a_running_statement_is_listed_and_can_be_cancelled(hop, in_background):
    db = hop.connect()
    pid, sleep = db.info.backend_pid, in_background(db.execute, "select pg_sleep(60)")
    eventually(lambda: hop.admin.execute("select from pg_stat_activity where wait_event = 'PgSleep'").rowcount)
    running = hop.proxy.control("GET", "/database")["running"]
    assert running == [{"pid": pid, "sql": "select pg_sleep(?)", "after": "", "request": None}]
    db.cancel_safe(timeout=DEADLINE_S)
    with pytest.raises(psycopg.errors.QueryCanceled, match="user request"):
        sleep.result(DEADLINE_S)
    assert (hop.statements("error"), hop.story()) == (["57014"], [])


def test_a_notification_reaches_an_idle_listener(hop):
    db = hop.connect()
    db.execute("listen paid")
    hop.admin.execute(f"notify paid, '{SECRET}'")
    assert [each.payload for each in db.notifies(timeout=DEADLINE_S, stop_after=1)] == [SECRET]
    assert hop.statements("sql") == ["listen paid"]


def test_a_server_on_a_unix_socket(hop):
    hop.lead_to(f"{hop.admin.execute('show unix_socket_directories').fetchone()[0]}:{hop.server.port}")
    assert hop.connect().execute("select inet_server_addr()").fetchone() == (None,)
    assert hop.statements("rows") == [1]


def test_a_large_parameter_and_a_large_result(hop):
    db, large = hop.connect(), SECRET * 200_000
    assert db.execute("select %s::text", [large]).fetchone() == (large,)
    assert db.execute("select %s::text from generate_series(1, 50000)", [SECRET]).rowcount == 50_000
    assert hop.statements("rows") == [1, 50_000]


def test_nothing_is_recorded_unless_the_hop_follows(hop):
    hop.lead_to(f"127.0.0.1:{hop.server.port}", follows=False)
    assert hop.connect().execute("select 1").fetchone() == (1,)
    assert hop.proxy.events() == []


@pytest.fixture(scope="module")
def tls(server, certificate):
    """The server offers TLS, and requires it of the role `careful`."""
    folder = Path(server.admin.execute("show data_directory").fetchone()[0])
    lines = "hostnossl all careful all reject\n" + (folder / "pg_hba.conf").read_text()
    files = {"server.crt": certificate["certificate"], "server.key": certificate["key"], "pg_hba.conf": lines}
    for name, text in files.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o600)
        shutil.chown(folder / name, folder.stat().st_uid)
    for sql in (
        f"create role careful login password '{PASSWORD}'",
        "alter system set ssl = on",
        "select pg_reload_conf()",
    ):
        server.admin.execute(sql)
    eventually(lambda: server.admin.execute("show ssl").fetchone() == ("on",))


def test_a_client_that_prefers_tls_goes_without(tls, hop):
    assert not hop.connect(sslmode="prefer").execute("select 1").connection.pgconn.ssl_in_use
    assert (hop.statements("sql"), hop.story()) == (["select ?"], [])


@pytest.mark.parametrize(("who", "options"), [("target", {"sslmode": "require"}), ("server", {"user": "careful"})])
def test_once_tls_is_required_connections_pass_unread(tls, hop, who, options):
    with pytest.raises(psycopg.OperationalError):
        hop.connect(**options)
    hop.proxy.wait_for("db.unfollowed")
    assert hop.connect(**options).execute("select 1").connection.pgconn.ssl_in_use
    assert hop.events("db.unfollowed", "reason", "turned_away") == [
        (f"the {who} requires TLS", True),
        ("its connections to the database are encrypted", False),
    ]
    assert hop.statements("sql") == []
