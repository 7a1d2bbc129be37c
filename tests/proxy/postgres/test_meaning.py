"""A write or a table that is missed is a race that is never forced."""

from pathlib import Path

import pytest

from paylab_proxy.protocols.postgres.meaning import understand

LINES = Path(__file__).with_name("statements.txt").read_text().splitlines()


@pytest.mark.parametrize("line", [line for line in LINES if line and not line.startswith("#")], ids=lambda x: x[:80])
def test_what_a_statement_does(line):
    effect, reads, writes, source = line.split("|", 3)
    sql = understand(source.encode())
    assert (sql.effect, [*sql.reads], [*sql.writes]) == (effect.strip(), reads.split(), writes.split())


@pytest.mark.parametrize(
    ("source", "boundary", "isolation", "sets_session"),
    [
        ("BEGIN", "begin", None, False),
        ("BEGIN ISOLATION LEVEL SERIALIZABLE", "begin", "serializable", False),
        ("start transaction read write, isolation /* a */ level repeatable read", "begin", "repeatable read", False),
        ("SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;", None, "read committed", False),
        ("set local transaction_isolation = 'serializable'", None, "serializable", False),
        ("SET default_transaction_isolation TO 'repeatable read'", None, "repeatable read", True),
        ("SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE", None, "serializable", True),
        ("begin; insert into notes values ('isolation level serializable')", "begin", None, False),
        ("begin isolation level \N{LATIN SMALL LETTER LONG S}erializable", "begin", None, False),
        ("COMMIT;", "commit", None, False),
        ("end", "commit", None, False),
        ("begin; select 1; commit", "commit", None, False),
        ("abort", "rollback", None, False),
        ('ROLLBACK WORK TO SAVEPOINT "s1"', None, None, False),
        ("RELEASE SAVEPOINT active_record_1", None, None, False),
    ],
)
def test_what_a_statement_does_to_its_transaction(source, boundary, isolation, sets_session):
    sql = understand(source.encode())
    assert (sql.boundary, sql.isolation, sql.sets_session) == (boundary, isolation, sets_session)
