"""No value gets into a statement's text, and no value changes it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paylab_proxy.protocols.postgres.meaning import understand
from support.postgres_wire import seeded

# Neither is in any template.
WORD, DIGITS = "zq", "77"
PIECES = ["'", "\\", '"', "$$", "$a$", "$1", "--", "/*", "*/", ";", "\n", " from ", "(", "é", "E'"]
contents = st.lists(st.sampled_from(PIECES), max_size=4).map(lambda pieces: WORD + WORD.join([*pieces, ""]))
TEMPLATES = [
    "select * from orders where id = {} and total between {} and {}",
    "insert into orders (a,b,c) values ({},{}, {})",
    "update wallets set balance=balance + {}, note={} where id in ({})",
    "begin; select credit({}, array[{}]); set local app.user to {}; commit",
    "with moved as (delete from holds where total >= {} returning {}) select {} from moved",
]


def quoted(*parts, prefix="", quote="''", between="\n"):
    escapes = quote != "''" or prefix.upper() == "E"
    inside = (part.replace("\\", "\\\\" if escapes else "\\").replace("'", quote) for part in parts)
    return prefix + between.join(f"'{part}'" for part in inside)


def literals(backslash_escapes):
    parts = st.lists(contents, min_size=1, max_size=2)
    between = st.sampled_from(["\n", " -- it's\r\n  "])
    forms = [("E", "''"), ("e", "\\'"), *([("", "\\'"), ("N", "\\'")] if backslash_escapes else [])]
    forms += [] if backslash_escapes else [("", "''"), ("N", "''"), ("U&", "''")]
    strings = st.builds(
        lambda parts, form, between: quoted(*parts, prefix=form[0], quote=form[1], between=between),
        *(parts, st.sampled_from(forms), between),
    )
    numbers = ["77", "-77", " -77.77", ".77", "77.", "77e+77", "0x77", "77_77", "$77", "B'77'", "x'77'"]
    return st.one_of(
        strings,
        contents.map(lambda text: f"$é1${text}$é1$"),
        contents.map(lambda text: f"$${text.replace('$$', '$a$')}$$"),
        st.sampled_from([*numbers, "NULL", "true"]),
        contents.map(lambda text: f"/* /* {text.replace('*', '')} */ {WORD} */ 77"),
    )


@st.composite
def statements(draw):
    escapes = draw(st.booleans())
    return draw(st.sampled_from(TEMPLATES)), draw(st.tuples(*[literals(escapes)] * 3)), escapes


@seeded
@given(statements())
def test_statements_that_differ_only_in_values_mean_the_same(statement):
    template, values, escapes = statement
    plain = understand(template.format("$1", "$2", "$3").encode())
    assert understand(template.format(*values).encode(), backslash_escapes=escapes) == plain


@seeded
@given(statements())
def test_no_value_survives_wherever_a_statement_is_cut(statement):
    template, values, escapes = statement
    raw = template.format(*values).encode()
    for end in range(1, len(raw) + 1, 3):
        kept = repr(understand(raw[:end], backslash_escapes=escapes))
        assert WORD not in kept
        assert DIGITS not in kept


@pytest.mark.parametrize(
    ("sql", "text"),
    [
        ("SET app.tenant = zq", "set app.tenant = ?"),
        ('set session search_path to zq, "zq"', "set session search_path to ?"),
        ("set role zq", "set role ?"),
        ("set constraints.key = zq", "set constraints.key = ?"),
        ("alter role shop set app.key to zq", "alter role shop set app.key to ?"),
        ("create role x password 'zq'", "create role x password ?"),
        ("SET CONSTRAINTS ALL DEFERRED", "set constraints all deferred"),
        ('SAVEPOINT "s1401_x1"', "savepoint ?"),
        ("ROLLBACK TO SAVEPOINT sa_1", "rollback to savepoint ?"),
        ("DEALLOCATE _pg3_0", "deallocate ?"),
        ('DECLARE "_curs_1" CURSOR FOR SELECT 1', "declare ? cursor for select ?"),
        ("select 1 -- zq\n+ 2 /* zq", "select ? + ?"),
        ('select "Total", "zq', 'select "Total", ?'),
        ("select a$1, a-1 from t where a is not null", "select a$1, a-? from t where a is not null"),
        ("select from t where id IN (1, 2,3)", "select from t where id in (?)"),
        ("select array['a'::uuid, 'b'::uuid]", "select array[?::uuid]"),
        ("insert into t values (1, 'a'), (2, null)", "insert into t values (?, ?)"),
        ("-- ping", ""),
    ],
)
def test_the_text_of(sql, text):
    assert understand(sql.encode()).text == text


def test_long_texts_are_shortened_and_stay_apart():
    one, other = (understand(f"select {'a, ' * 200}{name}{', a' * 200} from t".encode()).text for name in "bc")
    assert one != other
    assert len(one) <= 600
    assert " from t #" in one
