"""Faults on statements, as people write them in scenario files."""

import pytest

from paylab.config.catalogue import load_scenarios
from paylab.config.database import parse_database
from paylab.errors import InputError

HELD = "deliver: {faults: [{kind: hold-request, statement: each}]}"


def load(tmp_path, *steps, heading=""):
    path = tmp_path / "mine.yaml"
    path.write_text(heading + "steps:\n" + "".join(f"  - {step}\n" for step in steps))
    return load_scenarios(path)[0]


def test_a_statement_puts_a_fault_on_the_database_hop(tmp_path):
    (fault,) = load(tmp_path, "pay", "deliver: {faults: [{kind: lose-response, statement: COMMIT}]}").all_faults
    assert (fault.on_hop, fault.statement.sql, fault.is_unaimed) == ("database", "COMMIT", False)
    assert load(tmp_path, "pay", "deliver: {faults: [deadlock]}").is_rehearsal


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([HELD], "and then `release`"),
        ([HELD, "redeliver"], "and then `release`"),
        ([HELD, "release"], "needs the steps of its rivals"),
        ([HELD, "restart", "release"], "`restart` cannot come between"),
        ([HELD, "redeliver: {kill_on_ack: true}", "release"], "`kill_on_ack` cannot come between"),
        (["deliver: {faults: [{kind: hold-request, statement: each, while_held: [redeliver]}]}"], "Write rivals as"),
        (["deliver: {together: true, faults: [deadlock]}"], "at the same instant"),
        (["deliver: {faults: [deadlock, serialization-failure]}"], "only one fault can have `statement: each`"),
        (["deliver: {faults: [{kind: deadlock, request: 2}]}"], "deadlock takes no `request`"),
        (["deliver: {faults: [{kind: deadlock, hop: provider}]}"], "the provider hop cannot suffer deadlock"),
        (["deliver: {faults: [{kind: rollback, statement: commit}]}"], "the database hop cannot suffer rollback"),
        (["deliver: {faults: [{kind: lose-request, hop: provider, statement: commit}]}"], "takes no `statement`"),
        (["deliver: {instance: 2, faults: [deadlock]}"], "hit the first instance"),
        (["deliver: {fail_writes: each, faults: [deadlock]}"], "another `each`"),
        (["open: {order: 2, buyer_of: 1}", "deliver"], "`buyer_of` needs"),
    ],
)
def test_what_cannot_be_played_is_refused_with_its_cause(tmp_path, steps, words):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, "pay", *steps)
    assert words in str(refusal.value)


def test_a_fault_on_a_statement_does_not_last_for_a_whole_case(tmp_path):
    with pytest.raises(InputError, match="belongs to one step"):
        load(tmp_path, "pay", "deliver", heading="faults: [deadlock]\n")


@pytest.mark.parametrize(
    ("typed", "moved"),
    [
        ("postgres://u:p%40w@localhost/shop", "postgres://u:p%40w@proxy:9/shop"),
        (
            "postgresql+psycopg://u:p/w@db:1/shop?sslmode=prefer",
            "postgresql+psycopg://u:p%2Fw@proxy:9/shop?sslmode=prefer",
        ),
        ("postgresql:///shop?host=/run/pg&port=5&sslmode=require", "postgresql://proxy:9/shop"),
        (
            "jdbc:postgresql://db/shop?user=u&options=-c%20a%3Db",
            "jdbc:postgresql://proxy:9/shop?user=u&options=-c%20a%3Db",
        ),
    ],
)
def test_a_url_that_is_led_to_the_proxy_keeps_all_but_its_address(typed, moved):
    url = parse_database(typed)
    assert url.at("proxy", 9).text == moved
    assert url.at(url.host, url.port).text == typed
