"""Messages are matched with their answers however the bytes are split, in bounded memory, and whatever they are."""

import struct
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paylab_proxy.protocols.postgres.conversation import MAX_STATEMENT_BYTES, MOST_NAMES, Conversation
from paylab_proxy.protocols.postgres.framing import MAX_MESSAGE_BYTES
from paylab_proxy.protocols.postgres.meaning import understand
from support import postgres_wire as w
from support.postgres_wire import seeded

ROW, DONE = w.message("D", b"\0\1" + w.ready() + b"zq"), w.PARSED + w.BOUND + w.complete("UPDATE 2")
UPDATE = w.extended("update t set a = $1", b"zq")
# What the client sends, what the server answers, and the outcomes.
EXCHANGES = [
    (w.query("select 'zq' from t"), ROW * 3 + w.complete("SELECT 3") + w.ready(), ["ok"]),
    (w.query("begin"), w.complete("BEGIN") + w.ready("T"), ["ok"]),
    (w.query("commit"), w.complete("ROLLBACK") + w.ready(), ["rolled-back"]),
    (w.query(""), w.message("I") + w.ready(), ["ok"]),
    (w.query("select 1; oops"), w.complete("SELECT 1") + w.error("42601", "zq" * 900) + w.ready(), ["failed"]),
    (w.extended("select $1", b"zq" * 900) + w.SYNC, w.PARSED + w.BOUND + ROW + w.message("s") + w.ready(), ["ok"]),
    (UPDATE * 3 + w.SYNC, DONE + w.error("42P01") + w.ready(), ["ok", "failed", "not-run"]),
    (UPDATE * 2 + w.SYNC, DONE * 2 + w.error("23505") + w.ready(), ["ok", "failed"]),
    (UPDATE + w.query("select 1") + w.SYNC, w.error("42P01") + w.ready(), ["failed", "not-run"]),
    (w.parse("oops", "s1") + w.SYNC, w.error("42601") + w.ready(), []),
    (
        w.extended("copy t from stdin") + w.SYNC + w.message("d", b"zq\n") + w.message("c") + w.SYNC,
        w.PARSED + w.BOUND + w.message("G", bytes(3)) + w.complete("COPY 1") + w.ready(),
        ["ok"],
    ),
]
exchanges = st.lists(st.sampled_from(EXCHANGES), min_size=1, max_size=5)


class Followed:
    def __init__(self):
        self.statements = []
        self.conversation = Conversation(self.statements.append)
        self.conversation.from_server(w.WELCOME)

    def send(self, data, raises=None):
        sent = []
        for part in self.conversation.from_client(data):
            if isinstance(part, bytes):
                sent.append(part)
            else:
                part.request, part.raises = "r1", raises
        return b"".join(sent)

    def play(self, sent, answer, size=2**30):
        assert b"".join(map(self.send, pieces(sent, size))) == sent
        assert b"".join(map(self.conversation.from_server, pieces(answer, size))) == answer
        return self

    def ended(self):
        self.conversation.close()
        return [vars(replace(each, sent_ns=0, ended_ns=0)) for each in self.statements]


def pieces(data, size):
    return [data[start:end] for start, end in pairwise([*range(0, len(data), size), None])]


@seeded
@given(exchanges, st.integers(1, 40))
def test_any_split_gives_the_same_bytes_and_statements(exchanges, size):
    whole, split = Followed(), Followed()
    for sent, answer, _ in exchanges:
        whole.play(sent, answer)
        split.play(sent, answer, size)
    assert split.ended() == whole.ended()
    assert [each.outcome for each in split.statements] == [each for *_, outcomes in exchanges for each in outcomes]
    assert "zq" not in repr(split.statements)


@seeded
@given(exchanges)
def test_outcomes_are_the_same_if_the_client_sends_all_before_it_reads(exchanges):
    sent, answers, outcomes = zip(*exchanges, strict=True)
    followed = Followed().play(b"".join(sent), b"".join(answers))
    assert [each.outcome for each in followed.statements] == [each for some in outcomes for each in some]


def test_an_error_may_come_before_the_rest_of_its_statement_is_sent():
    followed = Followed().play(w.parse("oops"), w.error("42601"))
    followed.play(w.bind() + w.execute() + UPDATE + w.SYNC, w.ready())
    assert [(each.outcome, each.error) for each in followed.statements] == [("failed", "42601"), ("not-run", None)]


def test_a_query_may_be_sent_before_the_start_up_has_ended():
    conversation = Conversation((statements := []).append)
    list(conversation.from_client(w.query("select 1")))
    conversation.from_server(w.WELCOME + w.complete("SELECT 1") + w.ready())
    assert [each.rows for each in statements] == [1]


def test_nothing_commits_if_a_later_parse_fails():
    followed = Followed().play(UPDATE + w.parse("oops") + w.SYNC, DONE + w.error("42601") + w.ready())
    assert [(each.outcome, each.commits) for each in followed.statements] == [("ok", False)]


def test_a_backslash_is_not_read_past_while_its_meaning_may_be_changing():
    followed = Followed()
    followed.send(w.query("set standard_conforming_strings = off") + w.query(r"select 'a\'zq'"))
    assert "zq" not in repr(followed.ended())


def test_half_of_a_character_is_not_taken_for_a_backslash():
    followed = Followed().play(b"", w.message("S", b"client_encoding\0SJIS\0"))
    followed.send(w.message("Q", "select E'\N{KATAKANA LETTER SO}', 'zq'\0".encode("shift_jis")))
    assert "zq" not in repr(followed.ended())


@pytest.mark.parametrize("wrap", [w.query, w.extended])
def test_a_statement_over_the_limit_passes_whole_and_may_write_anything(wrap):
    for excess, effect in ((-40, "read"), (40, "write")):
        followed = Followed().play(wrap(f"select '{'zq' * (MAX_STATEMENT_BYTES // 2 + excess)}' from t"), b"", 50_000)
        assert "zq" not in repr(followed.ended())
        assert [each.sql.effect for each in followed.statements] == [effect]


def test_an_error_takes_the_place_of_all_of_a_query_over_the_limit():
    followed, long = Followed(), w.query(f"select '{'zq' * MAX_STATEMENT_BYTES}'")
    sent = b"".join(followed.send(piece, "40001") for piece in pieces(long + w.SYNC, 50_000))
    assert sent == Followed().send(w.query("select 1") + w.SYNC, "40001")


@pytest.mark.parametrize(("length", "is_lost"), [(3, True), (MAX_MESSAGE_BYTES, False), (MAX_MESSAGE_BYTES + 1, True)])
def test_a_message_of_an_impossible_length_ends_the_following(length, is_lost):
    data = b"d" + struct.pack("!I", length) + w.query("select 1")
    assert Followed().play(data, b"").conversation.is_lost == is_lost
    assert Followed().play(b"", data).conversation.is_lost == is_lost


def test_a_name_that_was_forgotten_may_write_anything():
    followed = Followed()
    followed.send(b"".join(w.parse("select 1", f"s{number}") for number in range(MOST_NAMES + 1)))
    followed.send(w.bind(name="s0") + w.bind(name="s1"))
    assert [(each.sql.text, each.sql.writes) for each in followed.conversation.running] == [
        ("execute ?", ("*",)),
        ("select ?", ()),
    ]


@pytest.mark.parametrize(
    ("start", "sent", "answer"),
    [
        ((b"B" + struct.pack("!I", 2**30) + bytes(2048), b"D" + struct.pack("!I", 2**30)), bytes(2**16), bytes(2**16)),
        ((w.query("select 1"), b""), b"", ROW * 50),
        ((b"", b""), UPDATE * 5, DONE * 5),
        ((UPDATE, w.error("42P01")), UPDATE * 5, b""),
    ],
    ids=["one value", "rows", "pipeline", "failed pipeline"],
)
def test_memory_does_not_grow_with(start, sent, answer):
    followed = Followed().play(*start).play(sent, answer)
    tracemalloc.start()
    try:
        for _ in range(200):
            followed.play(sent, answer).statements.clear()
        assert tracemalloc.get_traced_memory()[0] < 50_000
    finally:
        tracemalloc.stop()


noise = st.builds(w.message, st.sampled_from("PBECSQFcf12IsZGKDd"), st.binary(max_size=8)) | st.binary(max_size=6)


@settings(seeded, max_examples=200)
@given(st.lists(st.tuples(st.booleans(), noise | st.sampled_from([x for each in EXCHANGES for x in each[:2]]))))
def test_any_bytes_pass_unchanged(turns):
    followed, given, passed = Followed(), [b"", b""], [b"", b""]
    # These complete a message that was left open.
    for is_client, data in [*turns, (True, bytes(2 * MAX_STATEMENT_BYTES)), (False, bytes(2048))]:
        given[is_client] += data
        passed[is_client] += followed.send(data) if is_client else followed.conversation.from_server(data)
    followed.ended()
    assert passed == given
    assert len(set(followed.statements)) == len(followed.statements)


WORDS = """select from with recursive as not materialized into update only table copy lock truncate join set alter
rollback to declare explain analyze begin isolation level t "t" pg_class ( ( ) ) , . ; = - : 1 ' " $ /* \\"""


@settings(seeded, max_examples=400)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join).map(str.encode) | st.binary())
def test_any_text_is_understood_as_something_short(raw):
    sql = understand(raw)
    assert len(sql.text) <= 600
    assert sql.effect != "none" or not (sql.reads or sql.writes)
