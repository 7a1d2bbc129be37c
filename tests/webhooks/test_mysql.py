"""What is particular to MySQL and MariaDB: copying a database, their quoting, and their ways with types and locks."""

from contextlib import closing, contextmanager

import pymysql
import pytest

from paylab.clients.storage import Locked
from paylab.clients.storage.servers import server_at
from paylab.config.database import parse_database
from paylab.errors import InputError, LabError, NotApplicable, TargetError
from paylab.stages.base import Address
from support.mysql import mysql as mysql
from support.mysql import own_database
from support.postgres import PASSWORD

SHOP = [
    "set sql_mode = 'NO_AUTO_VALUE_ON_ZERO', time_zone = '+05:00'",
    "create table users (id int auto_increment primary key, name varchar(50) character set latin1)",
    """create table `odd ``orders` (
        id int auto_increment primary key, user int, net int, gross int as (net * 2) stored, half int as (net / 2),
        made timestamp(6) null default current_timestamp(6), hidden int invisible default 3,
        constraint owner foreign key (user) references users (id)
    )""",
    "create table kinds (a blob, b bit(9), c float, d double, e decimal(30, 9), f json, g text, h point, i date)",
    "create table audit (id int auto_increment primary key, line text)",
    "create function doubled(n int) returns int deterministic return n * 2",
    "create procedure note(line text) insert into {name}.audit (line) values (line)",
    "create view z_totals as select user, doubled(sum(net)) as a_report from `odd ``orders` group by user",
    "create view a_report as select name, a_report as z_totals from users join {name}.z_totals on user = id",
    "create view named as with named as (select name from a_report) select * from named",
    "create trigger b after insert on users for each row call `{name}`.note('first; 100%')",
    "create trigger a after insert on users for each row insert into {name} . audit (line) values ('{name}.audit')",
    "insert into users values (0, 'zero'), (1, 'Zoë'), (40, 'gone')",
    "delete from users where id = 40",
    "insert into `odd ``orders` (user, net, hidden) values (1, 10, 9)",
    r"""insert into kinds values ('', 0, 0, 0, 0, 'null', '', null, '0000-00-00'), (x'00ff275c', 257, 1.2345678,
        0.1e0 + 0.2e0, 123456789012345678901.000000001, '{"a": "é\\""}', 'it''s \\ \0 😀 %s', point(1, 2), null)""",
]
ORDERS = [
    "create table orders (id int primary key, code varchar(20), paid bit(1), `:odd` int)",
    r"insert into orders values (7, '7a', 1, 5), (8, 'it''s \\ 5%', 0, 6)",
]


def server_for(mysql, url):
    url = parse_database(url)
    return server_at(url, Address(url.host, url.port))


@contextmanager
def copy_of(mysql, name, timeout_s=60):
    """The lab's view of a case's database, and the app's own connection to it."""
    server = server_for(mysql, mysql.url(name))
    copy = server.copy(server.copy_users_database(may_start_empty=False))
    with closing(server.storage(copy, timeout_s)) as storage, mysql.connect(copy, "shop") as db:
        yield storage, db


@pytest.fixture
def orders(mysql):
    with copy_of(mysql, own_database(mysql, *ORDERS)) as both:
        yield both


def everything_in(db):
    found = {"collation": db.execute("select @@collation_database").fetchall()}
    for table, kind in db.execute("show full tables").fetchall():
        name = "`" + table.replace("`", "``") + "`"
        found[table] = db.execute(f"select * from {name}").fetchall()
        if kind != "VIEW":
            found[table] += db.execute(f"show create table {name}").fetchall()
    exact = db.execute("select c + 0e0, hidden from kinds, `odd ``orders`").fetchall()
    # MySQL spells out a column's character set once it has been given one.
    return repr(found | {"exact": exact}).replace(" CHARACTER SET utf8mb4", "")


def test_a_copy_has_all_of_the_original_and_never_leads_back_to_it(mysql):
    name = own_database(mysql, *SHOP)
    with pytest.raises(InputError, match="may not read the code of") as refusal:
        server_for(mysql, mysql.url(name)).copy_users_database(may_start_empty=True)
    grant = "GRANT SELECT ON mysql.proc" if mysql.is_mariadb else "GRANT SHOW_ROUTINE ON *.*"
    assert grant in refusal.value.next_step
    mysql.sql(f"{grant} TO shop")
    with mysql.connect(name) as original, copy_of(mysql, name) as (storage, db):
        before = everything_in(original)
        assert everything_in(db) == before

        assert db.execute("insert into users (name) values ('new')").lastrowid == 41
        lines = db.execute("select line from audit where id > 6 order by id").fetchall()
        assert lines == [("first; 100%",), (f"{name}.audit",)]
        db.execute("insert into `odd ``orders` (user, net) values (41, 4)")
        with pytest.raises(pymysql.IntegrityError):
            db.execute("insert into `odd ``orders` (user) values (99)")
        query = f"select z_totals from {name}.a_report where name = :order"
        assert storage.read({"total": query}, {"order": "new"}) == {"total": [8]}
        assert storage.tables_read(query + ";", {"order": "new"}) == ["odd `orders", "users"]
        assert everything_in(original) == before


def test_a_copy_has_sequences_of_its_own(mysql):
    if not mysql.is_mariadb:
        pytest.skip("MySQL has no sequences")
    table = "create table invoices (number int default nextval(numbers)) with system versioning"
    name = own_database(mysql, "create sequence numbers nocache", table, "insert into invoices values ()")
    with copy_of(mysql, name) as (storage, db):
        db.execute("insert into invoices values ()")
        assert storage.contents() == {"`invoices`": [{"number": 1}, {"number": 2}]}
    assert mysql.sql("select nextval(numbers)", name) == [(2,)]


def test_a_database_is_dropped_under_an_open_transaction(mysql):
    server = server_for(mysql, f"mysql://shop:{PASSWORD}@/{own_database(mysql, *ORDERS)}?unix_socket={mysql.socket}")
    copy = server.copy_users_database(may_start_empty=False)
    with mysql.connect(copy, "shop") as db:
        db.execute("begin")
        db.execute("delete from orders")
        server.drop(copy)
    assert copy not in mysql.databases()


def test_what_keeps_a_database_from_being_copied_is_named(mysql):
    mysql.sql(f"create user meek identified by '{PASSWORD}'")
    broken = own_database(mysql, *ORDERS, "create view lost as select id from orders", "drop table orders")
    before = mysql.databases()
    for url, kind, message, next_step in [
        (mysql.url("shop", "meek"), InputError, "may not create one", r"GRANT ALL ON `paylab\_%`.* TO 'meek'@'%'"),
        (mysql.url(broken), InputError, "cannot be copied.*orders", ""),
        (mysql.url("shop").replace(PASSWORD, f"{PASSWORD}-é€"), LabError, "Access denied", "password"),
    ]:
        with pytest.raises(kind, match=message) as refusal:
            server_for(mysql, url).copy_users_database(may_start_empty=True)
        assert next_step in refusal.value.next_step
        assert PASSWORD not in str(refusal.value)
    with pytest.raises(InputError, match="Access denied"):
        server_for(mysql, mysql.url("not_its_own")).copy_users_database(may_start_empty=False)
    assert mysql.databases() == before


def test_a_dump_is_never_restored_over_the_users_database(mysql):
    name = own_database(mysql, *ORDERS)
    with pytest.raises(LabError, match="no sidecars"):
        server_for(mysql, mysql.url(name)).restore_sidecar(None, b"[]")
    assert mysql.sql("select count(*) from orders", name) == [(2,)]


def test_a_query_is_read_by_mysqls_rules(orders):
    queries = {
        "backticks": "select `:odd` from orders where id = :order",
        "escapes": r"""select id from orders where code like 'it\'s % 5%' and "\":no" <> :order""",
        "comment": "select id # isn't :no\nfrom orders where id = 6--:one and id = :order",
        "value": "select id from orders where code = :code",
        "text": "select id from orders where code = :order",
        "bit": "select paid from orders where paid = :yes",
        "null": "select :nothing is null",
    }
    rows = orders[0].read(queries, {"order": 7, "code": "it's \\ 5%", "one": 1, "yes": True, "nothing": None})
    assert rows == {"backticks": [5], "escapes": [8], "comment": [7], "value": [8], "text": [], "bit": [1], "null": [1]}


@pytest.mark.parametrize("where", ["id = :order", "`:odd` + 2 = :order", "id in (:order, 1)", "code = 7"])
def test_a_text_is_never_taken_for_the_number_that_it_begins_with(orders, where):
    with pytest.raises(InputError, match="takes a text for a number"):
        orders[0].read({"field": f"select code from orders where {where}"}, {"order": "7a"})


def test_a_query_cannot_write_by_way_of_a_function_or_a_file(orders, tmp_path):
    storage, db = orders
    db.execute("create function emptied() returns int deterministic begin delete from orders; return 1; end")
    into = f"into outfile '{tmp_path}/out'"
    for query in ["select emptied()", f"select 1 {into}", f"select 1 /*!50000{into} */", "set transaction read write"]:
        with pytest.raises(InputError, match="because it writes"):
            storage.read({"field": query}, {})
    assert db.execute("select count(*) from orders").fetchall() == [(2,)]


def test_the_queries_of_one_reading_see_one_moment(orders):
    storage, db = orders

    class Parameters(dict):
        def __missing__(self, _):
            db.execute("delete from orders")

    queries = {"before": "select count(*) from orders", "after": "select count(*) from orders where :order is null"}
    assert storage.read(queries, Parameters()) == {"before": [2], "after": [2]}
    assert storage.read(queries, {"order": None}) == {"before": [0], "after": [0]}


def test_a_slow_query_and_a_locked_table_are_not_the_labs_failure(mysql):
    name = own_database(mysql, *ORDERS)
    with copy_of(mysql, name, timeout_s=0.2) as (storage, _), pytest.raises(TargetError, match="did not end"):
        storage.read({"field": "select id from orders where sleep(60)"}, {})
    with copy_of(mysql, name) as (storage, db), pytest.raises(Locked):
        db.execute("lock tables orders write")
        storage.read({"field": "select id from orders"}, {})


def test_no_way_to_skip_a_duplicate_skips_a_failed_write(orders):
    storage, db = orders
    with storage.failing_writes(["orders"]):
        for statement in [
            "insert ignore into orders (id) values (9)",
            "insert into orders (id) values (7) on duplicate key update code = 'x'",
            "replace into orders (id) values (7)",
            "update ignore orders set code = 'x'",
            "delete ignore from orders",
        ]:
            with pytest.raises(pymysql.OperationalError, match="paylab made this write fail"):
                db.execute(statement)


def test_an_open_transaction_leaves_writes_working_and_says_so(orders):
    storage, db = orders
    db.execute("create table first (id int)")
    db.execute("begin")
    db.execute("select * from orders")
    with pytest.raises(NotApplicable, match="keeps a transaction open"), storage.failing_writes(["first", "orders"]):
        pytest.fail("The writes were said to fail.")
    assert db.execute("insert into first values (1)").rowcount == 1


def test_a_binary_log_that_forbids_triggers_is_named(mysql, orders):
    if mysql.is_mariadb:
        pytest.skip("MariaDB keeps no binary log by default")
    mysql.sql("set global log_bin_trust_function_creators = 0")
    try:
        with pytest.raises(NotApplicable, match="--skip-log-bin"), orders[0].failing_writes(["orders"]):
            pytest.fail("The writes were said to fail.")
    finally:
        mysql.sql("set global log_bin_trust_function_creators = 1")
