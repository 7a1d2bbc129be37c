"""Which statements get a case."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paylab.config.fault import StepFault
from paylab.config.target import Target
from paylab.runner.statement_choice import choose_among
from paylab.trace.database_events import Statement

HOLD = StepFault(kind="hold-request", hop="database")
KILL = StepFault(kind="lose-request", hop="database", while_held=["kill"])
LOST_ANSWER = StepFault(kind="lose-response", hop="database")
RESET = StepFault(kind="reset-request", hop="database")
DEADLOCK, UNSERIALIZABLE = StepFault(kind="deadlock"), StepFault(kind="serialization-failure")
EFFECTS = {"select": "read", "lock": "lock", "try": "try-lock", "insert": "insert", "update": "write"}


def statements(script):
    """Such as `begin; select events; commit`. A statement outside a transaction commits by itself."""
    found, transaction, is_open = [], 0, False
    for number, sql in enumerate(script.split("; ")):
        verb, _, table = sql.partition(" ")
        transaction += not is_open
        is_open = verb == "begin" or (is_open and verb != "commit")
        tables = {"writes" if verb in ("insert", "update") else "reads": [table]} if table else {}
        effect = EFFECTS.get(verb, "none")
        own = {"ms": number, "transaction": transaction, "commits": not is_open, "is_background": table == "polled"}
        found.append(Statement(connection=1, sql=sql, effect=effect, **own, **tables))
    return found


def choose(script, fault, isolation="read committed", most=16, rivals=""):
    target = Target(
        kind="app",
        command=["app", "{database_url}"],
        webhook="/",
        database="postgresql://localhost/shop",
        state={"credits": "select sum(amount) from credits"},
        expect={"paid": {"credits": 1}},
        most_statements=most,
    )
    return choose_among(
        statements(script) if isinstance(script, str) else script,
        fault,
        target,
        isolation,
        statements(rivals) if rivals else (),
    )


def chosen(*arguments, **options):
    picked = choose(*arguments, **options).chosen
    return "; ".join(each.seen.sql + (f" #{each.nth}" if each.nth > 1 else "") for each in picked)


WORK = "begin; select settings; select events; try jobs; lock orders; update orders; insert events; commit"


@pytest.mark.parametrize(
    ("fault", "isolation", "wanted"),
    [
        (HOLD, "read committed", "select events; try jobs; lock orders; update orders; insert events; commit"),
        (KILL, "read committed", "commit"),
        (LOST_ANSWER, "read committed", "commit"),
        (RESET, "read committed", WORK.removeprefix("begin; ")),
        (DEADLOCK, "read committed", "lock orders; update orders; insert events"),
        (UNSERIALIZABLE, "read committed", ""),
        (UNSERIALIZABLE, "repeatable read", "try jobs; lock orders; update orders"),
        (UNSERIALIZABLE, "serializable", WORK.removeprefix("begin; ")),
    ],
)
def test_each_fault_takes_only_the_statements_that_it_could_really_hit(fault, isolation, wanted):
    assert chosen(WORK, fault, isolation) == wanted


def test_a_write_outside_a_transaction_is_its_own_commit_and_a_read_commits_nothing():
    assert chosen("insert events; select orders; begin; select orders; commit; update orders", KILL) == (
        "insert events; update orders"
    )


def test_a_read_is_held_only_if_somebody_writes_its_table():
    assert chosen("select refunds; insert orders", HOLD) == "insert orders"
    assert chosen("select refunds; insert orders", HOLD, rivals="insert refunds") == "select refunds; insert orders"
    assert chosen("select refunds; update *", HOLD) == "select refunds; update *"


def test_a_lone_statement_that_checks_and_acts_is_also_held_before_its_own_commit():
    (alone,) = statements("insert credits")
    alone.reads = ["credits"]
    assert [each.at for each in choose([alone], HOLD).chosen] == ["start", "commit"]
    assert [each.at for each in choose("insert credits", HOLD).chosen] == ["start"]


def test_a_poll_that_claims_a_job_loses_the_answer_that_has_rows():
    idle, claiming = statements("update polled; update polled")
    idle.rows, claiming.rows = 0, 1
    assert [each.at for each in choose([idle, claiming], LOST_ANSWER).chosen] == ["rows"]
    assert choose([idle], LOST_ANSWER).chosen == choose([idle, claiming], KILL).chosen == []


def test_background_work_gets_no_case_and_moves_no_count():
    assert chosen("update polled; insert events; update polled; insert events", RESET) == (
        "insert events; insert events #2"
    )


def test_of_a_loop_the_first_and_the_last_round_are_played_and_any_that_acts_on_a_read():
    loop = "; ".join(["insert audit"] * 20)
    assert chosen(f"{loop}; select events; {loop}; insert events", HOLD) == (
        "insert audit; select events; insert audit #21; insert audit #40; insert events"
    )


@given(st.integers(0, 60), st.integers(0, 60), st.integers(0, 60), st.integers(2, 16))
def test_however_many_statements_there_are_the_one_after_the_check_and_the_credit_are_played(
    before, between, after, most
):
    noise = [
        [f"insert table_{part}_{each}" for each in range(count)] for part, count in enumerate((before, between, after))
    ]
    script = [*noise[0], "select events", *noise[1], "insert credits", *noise[2], "insert events"]

    choice = choose("; ".join(script), HOLD, most=most)

    assert {script[before + 1], "insert credits"} <= {each.seen.sql for each in choice.chosen}
    assert len(choice.chosen) == min(most, len(script))
    assert len(choice.chosen) + choice.unplayed == choice.statements == len(script)
