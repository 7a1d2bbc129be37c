"""Each fault on a statement, as the client, the server and the events show it."""

import socket

import psycopg
import pytest
from psycopg.pq import TransactionStatus

from support import postgres_wire as w
from support.postgres_wire import DEADLINE_S, SECRET, eventually

pytestmark = pytest.mark.xdist_group("proxy-postgres")
INSERT, ANY_INSERT = "insert into orders values (%s, %s)", "INSERT INTO orders ..."
WHOLE = ["request", "passed", "answered", "delivered"]
WAYS = {
    "simple": lambda db, number: psycopg.ClientCursor(db).execute(INSERT, (number, SECRET)),
    "extended": lambda db, number: db.execute(INSERT, (number, SECRET), prepare=False),
    "prepared": lambda db, number: db.execute(INSERT, (number, SECRET), prepare=True),
}
insert = WAYS["extended"]


def is_gone(hop, pid):
    return not hop.admin.execute("select from pg_stat_activity where pid = %s", [pid]).rowcount


@pytest.mark.parametrize("way", ["simple", "extended"])
@pytest.mark.parametrize(("stream", "steps", "stored"), [("upstream", 1, []), ("downstream", 3, [1])])
def test_a_held_statement_goes_on_once_it_is_released(hop, in_background, way, stream, steps, stored):
    db, release = hop.connect(), hop.arm(ANY_INSERT, "latency", stream)
    held = in_background(WAYS[way], db, 1)
    hop.proxy.wait_for(f"tap.{WHOLE[steps - 1]}")
    assert (hop.story(), hop.stored(), held.done()) == (WHOLE[:steps], stored, False)
    release()
    held.result(DEADLINE_S)
    WAYS[way](db, 2)
    assert (hop.story(), hop.stored()) == (WHOLE, [1, 2])
    assert hop.statements("request") == [*hop.events("tap.request", "request"), None]


@pytest.mark.parametrize("cursor", [psycopg.ClientCursor, psycopg.Cursor], ids=["simple", "extended"])
@pytest.mark.parametrize(("ending", "answer"), [("", None), (" returning id", [(1,)])])
def test_a_lone_statement_runs_and_its_own_commit_is_held(hop, in_background, cursor, ending, answer):
    db, release = hop.connect(), hop.arm(ANY_INSERT, "latency", at="commit")
    held = in_background(cursor(db).execute, INSERT + ending, (1, SECRET))
    hop.proxy.wait_for("tap.request")
    (running,) = hop.proxy.control("GET", "/database")["running"]
    has_written = "select backend_xid is not null from pg_stat_activity where pid = %s"
    assert (hop.admin.execute(has_written, [running["pid"]]).fetchone(), hop.stored(), held.done()) == (
        (True,),
        [],
        False,
    )
    release()
    done = held.result(DEADLINE_S)
    assert (done.rowcount, answer and done.fetchall(), hop.story(), hop.stored()) == (1, answer, WHOLE, [1])
    assert hop.statements("outcome", "commits") == [("ok", True)]
    insert(db, 2)


def test_of_a_polling_transaction_only_the_commit_of_a_change_loses_its_answer(hop):
    db = hop.connect(autocommit=False)
    hop.arm("commit", "reset_peer", "downstream", at="rows")
    db.execute("delete from orders")
    db.commit()
    insert(db, 1)
    with pytest.raises(psycopg.OperationalError):
        db.commit()
    assert hop.stored() == [1]


def test_of_a_poll_only_the_answer_with_rows_is_lost(hop):
    db, claim = hop.connect(), "update orders set note = 'taken' where note is null returning id"
    hop.arm("update orders ...", "reset_peer", "downstream", at="rows")
    assert db.execute(claim).fetchall() == []
    hop.admin.execute("insert into orders values (1)")
    with pytest.raises(psycopg.OperationalError):
        db.execute(claim)
    eventually(lambda: hop.story() == ["request", "answered", "reset"])
    assert hop.statements("rows", "commits", "request") == [
        (0, True, None),
        (1, True, *hop.events("tap.request", "request")),
    ]


@pytest.mark.parametrize(("toxic", "how"), [("timeout", "closed"), ("reset_peer", "reset")])
@pytest.mark.parametrize(("stream", "steps", "stored"), [("upstream", 1, []), ("downstream", 3, [1])])
def test_a_commit_or_its_answer_is_lost(hop, toxic, how, stream, steps, stored):
    db, release = hop.connect(autocommit=False), hop.arm("commit", toxic, stream)
    pid = insert(db, 1).connection.info.backend_pid
    with w.take_over(db) as bare:
        bare.sendall(w.query("commit"))
        if toxic == "timeout":
            hop.proxy.wait_for(f"tap.{WHOLE[steps - 1]}")
            release()
            assert bare.recv(1) == b""
        else:
            with pytest.raises(ConnectionResetError):
                bare.recv(1)
    eventually(lambda: is_gone(hop, pid))
    assert (hop.story(), hop.stored()) == ([*WHOLE[:steps], how], stored)
    assert hop.statements("outcome", "commits")[-1] == (("ok", True) if stored else ("unanswered", False))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("code", ["40P01", "40001"])
def test_an_error_aborts_the_transaction_and_the_connection_goes_on(hop, way, code):
    db = hop.connect(autocommit=False)
    hop.arm(ANY_INSERT, raises=code, nth=2)
    WAYS[way](db, 1)
    with pytest.raises(psycopg.errors.lookup(code)):
        WAYS[way](db, 2)
    with pytest.raises(psycopg.errors.InFailedSqlTransaction):
        WAYS[way](db, 3)
    db.rollback()
    WAYS[way](db, 4)
    db.commit()
    assert (hop.story(), hop.stored()) == (WHOLE, [4])
    assert [each for each in hop.statements("error", "request") if each[0]] == [
        (code, *hop.events("tap.request", "request")),
        ("25P02", None),
    ]


@pytest.mark.parametrize("commit", [w.query("commit"), w.extended("commit") + w.SYNC], ids=["simple", "extended"])
def test_an_error_on_commit_ends_the_transaction(hop, commit):
    db = hop.connect(autocommit=False)
    hop.arm("commit", raises="40001", after="insert into orders values (?, ?)")
    insert(db, 1)
    with w.take_over(db) as bare:
        bare.sendall(commit)
        answer = w.read_until(bare, w.ready()).removeprefix(w.PARSED)
        bare.sendall(w.query("insert into orders values (2)"))
        assert w.read_until(bare, w.ready()) == w.complete("INSERT 0 1") + w.ready()
    # One error, and nothing of the tap's own ROLLBACK.
    assert answer == w.message("E", answer[5:-6]) + w.ready()
    assert hop.statements("transaction", "error", "commits")[2:] == [(1, "40001", False), (2, None, True)]
    assert hop.stored() == [2]


def test_an_error_inside_a_pipeline_undoes_what_came_before(hop):
    db = hop.connect()
    hop.arm(ANY_INSERT, raises="40P01", nth=2)
    with pytest.raises(psycopg.errors.DeadlockDetected), db.pipeline():
        db.cursor().executemany(INSERT, [(number, SECRET) for number in (1, 2, 3)])
    assert db.info.transaction_status is TransactionStatus.IDLE
    insert(db, 4)
    assert hop.statements("outcome", "commits")[:2] == [("ok", False), ("failed", False)]
    assert (hop.story(), hop.stored()) == (WHOLE, [4])


def test_an_error_can_be_caught_at_a_savepoint(hop):
    db = hop.connect()
    hop.arm(ANY_INSERT, raises="40P01", nth=2)
    with db.transaction():
        insert(db, 1)
        with pytest.raises(psycopg.errors.DeadlockDetected), db.transaction():
            insert(db, 2)
    assert hop.stored() == [1]


def test_a_reset_of_an_answer_spares_the_earlier_answers_of_a_pipeline(hop):
    hop.arm("select pg_advisory_xact_lock(?)", "reset_peer", "downstream")
    with w.take_over(hop.connect()) as bare:
        with hop.admin.transaction():
            hop.admin.execute("select pg_advisory_xact_lock(1)")
            bare.sendall(w.query("select 1") + w.query("select pg_advisory_xact_lock(1)"))
            w.read_until(bare, w.ready())
        with pytest.raises(ConnectionResetError):
            bare.recv(1)
    assert hop.story() == [*WHOLE[:3], "reset"]


@pytest.mark.parametrize("way", ["copy", "flush"])
def test_the_answer_is_held_of_a_statement_that_waits_for_its_client(hop, way):
    release = hop.arm(None, "latency", "downstream")
    with w.take_over(hop.connect()) as bare:
        if way == "copy":
            bare.sendall(w.query("copy orders (id) from stdin"))
            w.read_until(bare, b"G")
        bare.sendall(w.message("c") if way == "copy" else w.extended("select 1") + w.FLUSH)
        hop.proxy.wait_for("tap.answered")
        assert hop.story() == WHOLE[:3]
        release()
        w.read_until(bare, w.complete("COPY 0" if way == "copy" else "SELECT 1"))
    assert hop.story() == WHOLE


@pytest.mark.parametrize(
    ("toxic", "stream", "sent", "story", "stored"),
    [
        ("latency", "upstream", w.query("commit"), "request left passed answered abandoned", [1]),
        ("latency", "upstream", w.parse("commit") + w.bind(), "request left passed closed", []),
        ("latency", "downstream", w.query("commit"), "request passed answered left abandoned", [1]),
        ("timeout", "upstream", w.query("commit"), "request left closed", []),
        ("timeout", "downstream", w.query("commit"), "request passed answered left closed", [1]),
    ],
    ids=["request held", "half a request held", "answer held", "request lost", "answer lost"],
)
def test_a_client_dies_while_its_commit_is_held(hop, toxic, stream, sent, story, stored):
    db, release = hop.connect(autocommit=False), hop.arm("commit", toxic, stream)
    pid = insert(db, 1).connection.info.backend_pid
    with w.take_over(db) as bare:
        bare.sendall(sent)
        hop.proxy.wait_for("tap.request" if stream == "upstream" else "tap.answered")
        bare.shutdown(socket.SHUT_RDWR)
    hop.proxy.wait_for("tap.left")
    release()
    hop.proxy.wait_for("tap.ended")
    eventually(lambda: is_gone(hop, pid))
    assert (hop.story(), hop.stored()) == (story.split(), stored)


def test_three_faults_on_one_connection(hop, in_background):
    db = hop.connect()
    hop.arm(ANY_INSERT, raises="40001")
    release = hop.arm(ANY_INSERT, "latency", "downstream", nth=2)
    hop.arm(ANY_INSERT, "reset_peer", nth=3)
    with pytest.raises(psycopg.errors.SerializationFailure):
        insert(db, 1)
    held = in_background(insert, db, 2)
    eventually(lambda: hop.story() == WHOLE + WHOLE[:3])
    release()
    held.result(DEADLINE_S)
    with pytest.raises(psycopg.OperationalError):
        insert(db, 3)
    assert (hop.story(), hop.stored()) == ([*WHOLE, *WHOLE, "request", "reset"], [2])


def test_the_last_words_of_the_server_come_through_two_lanes(hop):
    db = hop.connect()
    hop.arm(ANY_INSERT, attempts=2)
    insert(db, 1)
    insert(db, 2)
    with w.take_over(db) as bare:
        hop.admin.execute("select pg_terminate_backend(%s)", [db.info.backend_pid])
        assert b"C57P01" in b"".join(iter(lambda: bare.recv(4096), b""))


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/rules/f1", {"hop": "database"}, "lane must be"),
        ("/rules/f1", {"hop": "database", "lane": "127.0.0.1:1", "raises": "23505"}, "40P01 or 40001"),
        ("/rules/f1", {"hop": "database", "lane": "127.0.0.1:1", "path": "/"}, "unknown field path"),
        ("/database", {"upstream": "nowhere"}, "not host:port"),
        ("/database", {"upstream": "127.0.0.1:1", "port": -1}, "port must be"),
    ],
)
def test_a_bad_setting_is_refused(hop, path, body, message):
    response = hop.proxy.request("PUT", path, body)
    assert (response.status_code, message in response.text) == (400, True)
