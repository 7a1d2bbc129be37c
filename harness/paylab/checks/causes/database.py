"""Why a fault on a statement broke something, and which statements show it."""

import math
from typing import NamedTuple

from paylab.checks.causes.cause import Cause
from paylab.trace import order_events as oe
from paylab.trace.interleaving import Interleaving, StaleRead, Turn
from paylab.trace.timeline import Timeline

CAUSES: dict[str, Cause] = {
    "stale-check": Cause(
        "two requests both passed a check, since neither could see the other's write yet",
        "Add a unique constraint on the change's own id. Insert that first, with `on conflict do nothing`, and go on "
        "only if a row was inserted, in the same transaction.",
    ),
    "stale-read": Cause(
        "a request acted on what it had read with no lock, after another had changed it",
        "Take a row lock with `select ... for update`, on a queue with `skip locked`, and write in the same "
        "transaction. Where the row may not exist yet, take an advisory lock. Or do it in one `update`.",
    ),
    "stale-snapshot": Cause(
        "under REPEATABLE READ, a request read from a snapshot that is older than the lock it had waited for",
        "Take the lock under READ COMMITTED, add a unique constraint, or use SERIALIZABLE and try again on 40001.",
    ),
    "stale-fetch": Cause(
        "a request stored what it had fetched from the provider, after another had stored something newer",
        "Take a row lock or an advisory lock first, and then fetch and write in the same transaction.",
    ),
    "shared-in-process": Cause(
        "two requests got in each other's way and no statement shows how, as when they share a connection or memory",
        "Give each request a connection and a transaction of its own, and let the database decide what is a duplicate.",
    ),
    "write-stands-alone": Cause(
        "one write was committed without the rest, so the next try skipped the work or did a part of it again",
        "Make the writes in one transaction, with the record that the change has been applied.",
    ),
    "answered-before-commit": Cause(
        "the event was acknowledged before its transaction had committed",
        "Commit before the reply is sent, and not in a hook or a clean-up that runs after it.",
    ),
    "commit-repeated": Cause(
        "a commit whose answer was lost was taken for one that had failed, and its writes were made again",
        "Put the change's own id under a unique constraint, in the one transaction that is tried again.",
    ),
    "sent-after-commit": Cause(
        "the change was committed and its message was never sent, so the next try took it for done",
        "Store the message in the same transaction, in an outbox. Mark it as sent only once it has been sent.",
    ),
}

STALE, OVERTAKES, ALONE, AGAIN = "goes stale", "changes what the other read", "stands alone", "is made again"
FAILS = "gets nowhere, and the event is still acknowledged"


class Explanation(NamedTuple):
    # The most particular first. With none, the case's other circumstances name the cause.
    causes: list[str]
    # By the line of a statement.
    marks: dict[int, str]


def explain(seen: Interleaving, wrong: oe.StateRead | None) -> Explanation:
    """`wrong` is the reading that broke a rule, or None if it was money that moved twice."""
    judged = seen.case.view(Timeline).judged
    if wrong and wrong is not next(
        (each for each in judged if each.order == wrong.order and each.ms > seen.picked.ms), None
    ):
        return Explanation([], {})  # It was wrong before the fault, or still right after it.
    if seen.rivals:
        return _of_race(seen, is_excess=not wrong or seen.case.view(Timeline).has_excess(wrong))
    return _of_broken_request(seen, wrong) if wrong else Explanation([], {})


def _of_race(seen: Interleaving, *, is_excess: bool) -> Explanation:
    changes = _changes(seen)
    is_repeat = len(changes) < 2
    # To hold the first statement only puts two changes in the other order.
    otherwise = ["late-event-wins"] if not is_repeat and len({order for order, _ in changes}) == 1 else []
    if not is_repeat and (failed := _acknowledged_errors(seen)):
        return Explanation(["failure-acknowledged"], {turn.statement.line: FAILS for turn in failed})
    if seen.stale_reads and all(each.by_snapshot for each in seen.stale_reads):
        return Explanation(["stale-snapshot", *otherwise], _marks(seen.stale_reads))
    # A unique constraint keeps one change from being applied twice. Two changes need a lock.
    if is_repeat and (inserts := _on_what_the_reader_writes(seen, "insert")):
        return Explanation(["stale-check"], _marks(inserts))
    if stale := _on_what_the_reader_writes(seen, "write") or seen.stale_reads:
        return Explanation(["stale-read", *otherwise], _marks(stale))
    began_ms = seen.first[0].ms if seen.first else seen.picked.ms
    if not is_repeat and any(began_ms < each.request.ms < seen.picked.ms for each in seen.case.provider_exchanges):
        return Explanation(["stale-fetch", *otherwise], {})
    return Explanation(["stale-check"] if is_repeat and is_excess else otherwise or ["shared-in-process"], {})


def _acknowledged_errors(seen: Interleaving) -> list[Turn]:
    """Errors and tries for a lock after which their side committed nothing, though every event got a 2xx."""
    sent = {each.delivery for each in (*seen.first, *seen.later) if isinstance(each, oe.DeliverySent)}
    if seen.has_queue or not all(each.acknowledged for each in seen.case.of(oe.DeliveryEnded) if each.delivery in sent):
        return []
    last_ms = {turn.side: turn.ms for turn in seen.turns if turn.changed and seen.committed_ms(turn) < math.inf}
    return [
        turn
        for turn in seen.turns
        if (turn.statement.error or turn.statement.effect == "try-lock") and turn.ms > last_ms.get(turn.side, -math.inf)
    ]


def _changes(seen: Interleaving) -> set[tuple[str, str]]:
    """With its order, each that the two sides' events tell of."""
    caused = seen.case.view(Timeline).caused
    sent = (each for each in (*seen.first, *seen.others) if isinstance(each, oe.DeliverySent))
    return {(caused[each.event].order, caused[each.event].change) for each in sent if each.event in caused}


def _on_what_the_reader_writes(seen: Interleaving, effect: str) -> list[StaleRead]:
    def is_followed_by_a_write(stale: StaleRead) -> bool:
        own = (turn for turn in seen.turns if turn.side == stale.read.side and turn.ms >= stale.read.ms)
        return any(not stale.write.changed.isdisjoint(turn.statement.writes) for turn in own)

    return [each for each in seen.stale_reads if each.write.statement.effect == effect and is_followed_by_a_write(each)]


def _marks(stale: list[StaleRead]) -> dict[int, str]:
    """Where both requests' reads went stale, one is enough to follow."""
    side = min(each.read.side for each in stale)
    own = [each for each in stale if each.read.side == side]
    return {each.write.statement.line: OVERTAKES for each in own} | {each.read.statement.line: STALE for each in own}


def _of_broken_request(seen: Interleaving, wrong: oe.StateRead) -> Explanation:
    timeline, alone = seen.case.view(Timeline), seen.lone_writes
    marks = {turn.statement.line: ALONE for turn in alone}
    fields = {name for name in wrong.expected or {} if timeline.differs(_only(wrong, name))}
    if alone and fields and fields <= set(timeline.rules.effects) and not timeline.has_excess(wrong):
        return Explanation(["sent-after-commit"], marks)
    if any(isinstance(each, oe.DeliverySent) and each.event in timeline.given_up for each in seen.first[-1:]):
        return Explanation(["event-refused"], marks)
    if again := _made_again(seen, alone):
        return Explanation(["commit-repeated"], {turn.statement.line: AGAIN for turn in again})
    if isinstance(seen.answer, oe.DeliveryEnded) and seen.answer.acknowledged and not seen.has_queue:
        was_early = seen.is_killed or seen.answer.ms < seen.picked.ms
        return Explanation(["answered-before-commit" if was_early else "failure-acknowledged"], {})
    return Explanation(["write-stands-alone"], marks) if alone and not seen.case.calls else Explanation([], {})


def _only(read: oe.StateRead, name: str) -> oe.StateRead:
    return read.model_copy(update={"expected": {name: (read.expected or {})[name]}, "several": {}})


def _made_again(seen: Interleaving, committed: list[Turn]) -> list[Turn]:
    """By the same request, after it had lost the answer to their commit."""
    lost = {turn.statement.sql for turn in committed if turn.statement.in_transaction == seen.picked.in_transaction}
    later = (turn for turn in seen.turns if turn.side == 1 and turn.ms > seen.picked.ms)
    return [turn for turn in later if turn.changed and turn.statement.sql in lost]
