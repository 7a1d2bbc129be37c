"""Queries and `database` URLs are built from known parts here, so that what each should mean is known."""

import traceback
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paylab.config.database import check_query, parameters_of, parse_database, rename_in_env, replace_parameters
from paylab.config.sql_tokens import MYSQL

TEXTS = st.lists(st.sampled_from([":other", ";", "'", '"', "\\", "--", "/*", "$$", "$1", " x", "\n"])).map("".join)
QUOTINGS = [
    lambda text: "' " + text.replace("'", "''") + "'",
    lambda text: '" ' + text.replace('"', '""') + '"',
    lambda text: "E' " + text.replace("\\", "\\\\").replace("'", "\\'") + "'",
    lambda text: "e' " + text.replace("\\", "\\\\").replace("'", "''") + "'",
    lambda text: f"$tag${text} $tag$",
    lambda text: f"$${text.replace('$', '')}$$",
    lambda text: f"/* {text.replace('/*', '')} */",
    lambda text: "--" + text.replace("\n", "") + "\n",
]
WITHOUT_PARAMETER = st.one_of(
    st.builds(lambda quoting, text: quoting(text), st.sampled_from(QUOTINGS), TEXTS),
    st.sampled_from(["a::text", "a[1:n]", "price$usd$", "j #>> '{a}'", "a like'\\'", "date'\\'"]),
)
PARAMETERS = {":order": "?", ":order::int": "?::int", "id=:order": "id=?", "a[:order]": "a[?]"}
MARK = "s3cret"
PASSWORDS = st.text("@:/?#%[]{}, &=é\\", max_size=4).map(lambda odd: f"{MARK}{odd}{MARK}")


@given(st.lists(WITHOUT_PARAMETER | st.sampled_from(list(PARAMETERS)), max_size=6))
def test_only_a_parameter_outside_quotes_and_comments_is_one(parts):
    query = f"select {' '.join(parts)};"
    assert check_query(query, ("order",)) == query
    assert bool(parameters_of(query)) == any(part in PARAMETERS for part in parts)
    bound = " ".join(PARAMETERS.get(part, part) for part in parts)
    assert replace_parameters(query, lambda _: "?") == f"select {bound};"
    with pytest.raises(ValueError, match="must be one SELECT"):
        check_query(f"{query} delete from orders", ("order",))


def test_a_no_break_space_is_refused_outside_quotes():
    assert check_query("select 'a\u00a0b'")
    with pytest.raises(ValueError, match="no-break space"):
        check_query("select\u00a01")


@pytest.mark.parametrize("text", ["':order'", "'{order}'", "E':order'"])
def test_a_parameter_in_quotes_is_taken_for_a_mistake(text):
    with pytest.raises(ValueError, match="only text"):
        check_query(f"select 1 from orders where id = {text}", ("order",))


@given(
    st.sampled_from(["postgres", "postgresql", "postgresql+psycopg", "postgis", "pgsql", "ecto"]),
    PASSWORDS,
    st.sampled_from(["", "?schema=public", "?pool=5&connection_limit=1"]),
)
def test_a_url_is_read_as_frameworks_write_it(scheme, password, query):
    url = parse_database(f"{scheme}://shop:{quote(password, safe='')}@db:6543/orders{query}")
    assert (url.host, url.port, url.name, url.options) == ("db", 6543, "orders", {"user": "shop", "password": password})
    assert MARK not in repr(url)


@given(st.text("@:/?#[]&1 é", max_size=5), st.sampled_from(["", "?schema=public", "?application_name=jo@home"]))
def test_a_password_needs_no_escaping(odd, query):
    password = f"12{odd}{MARK}"
    url = parse_database(f"postgresql://shop:{password}@db:6543/orders{query}")
    assert (url.host, url.port, url.name, url.options) == ("db", 6543, "orders", {"user": "shop", "password": password})


def test_the_database_is_renamed_after_a_password_with_a_slash():
    url = parse_database("postgresql://shop:a/orders?b@c@db/orders")
    assert url.named("copy") == "postgresql://shop:a/orders?b@c@db/copy"


def test_an_at_sign_in_an_option_does_not_end_a_password():
    url = parse_database("postgresql://db:6543/orders?user=jo@server&password=a@b")
    assert (url.host, url.name, url.options) == ("db", "orders", {"user": "jo@server", "password": "a@b"})


def test_a_password_that_reads_as_a_server_is_refused():
    with pytest.raises(ValueError, match="where the password ends") as refusal:
        parse_database(f"postgresql://shop:a@{MARK}/b?c=d@db/orders")
    assert MARK not in str(refusal.value)


@given(
    st.sampled_from(["postgresql://u:{}@db:x/x", "postgresql://u:{}@a,b/x", "mysql://u:{}@db/", "oracle://u:{}@db/x"]),
    PASSWORDS,
)
def test_no_refusal_holds_the_password(url, password):
    try:
        parse_database(url.format(password))
    except ValueError as error:
        assert MARK not in "".join(traceback.format_exception(error))


MYSQL_QUOTINGS = [
    lambda text: "' " + text.replace("\\", "\\\\").replace("'", "\\'") + "'",
    lambda text: '" ' + text.replace("\\", "\\\\").replace('"', '""') + '"',
    lambda text: f"` {text}``x`",
    lambda text: "# " + text.replace("\n", "") + "\n",
    lambda text: "-- " + text.replace("\n", "") + "\n",
]


@given(st.lists(st.builds(lambda quoting, text: quoting(text), st.sampled_from(MYSQL_QUOTINGS), TEXTS), max_size=4))
def test_mysqls_quotes_and_comments_hide_no_parameter_and_hold_none(parts):
    assert replace_parameters(" :order ".join(parts), lambda _: "?", MYSQL) == " ? ".join(parts)


@pytest.mark.parametrize(
    "query",
    [
        r"select 1 from t where a = 'it\'s; :other' and id = :order",
        r"select 1 from t where a = 'it\'s' and id = :order and b = 'it\'s'",
        "select `a;:other`, `it's` from t where id = :order",
        "# It's not :other; see below.\nselect 1 from t where id = :order # nor :this",
        "select flags # 1 from t where id = :order",
    ],
)
def test_a_query_is_understood_before_its_database_is_known(query):
    assert check_query(query, ("order",)) == query
    assert parameters_of(query) == {"order"}


@pytest.mark.parametrize(
    "start",
    [
        *(f"{scheme}://shop:a%40b@db" for scheme in ["mysql", "mariadb", "mysql2", "mysql+pymysql", "trilogy"]),
        *(f"{scheme}://shop:a@b@db:3306" for scheme in ["mariadb+mariadbconnector", "mysql-connector", "pdo-mysql"]),
        "mysql://shop:a@b@tcp(db:3306)",
        "jdbc:mysql://db",
    ],
)
def test_a_mysql_url_is_read_and_renamed_as_frameworks_write_it(start):
    query = "?user=shop&password=a%40b" if "jdbc" in start else "?charset=utf8mb4&serverVersion=8.0"
    url = parse_database(f"{start}/orders{query}")
    assert (url.kind, url.host, url.port, url.name) == ("mysql", "db", 3306, "orders")
    assert url.options == {"user": "shop", "password": "a@b"}
    assert url.named("copy") == f"{start}/copy{query}"


def test_a_mysql_database_is_renamed_in_connection_strings():
    env = {
        "GO": "shop:word@tcp(127.0.0.1:3306)/{}?parseTime=true",
        "PDO": "mysql:host=localhost;dbname={};charset=utf8mb4",
        "DOTNET": "Server=localhost;Database={};Uid=shop",
        "MYSQL_DATABASE": "{}",
    }
    renamed = rename_in_env({key: text.format("shop") for key, text in env.items()}, "shop")
    assert renamed == {key: text.format("{database_name}") for key, text in env.items()}
