"""Makes the target's writes to its own database fail, or wait."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from paylab.clients.storage import Storage, Unreadable
from paylab.errors import NotApplicable
from paylab.play.stage_context import StageContext
from paylab.trace import order_events as oe

# Long enough for simultaneous handlers to reach their first write, and short of any usual lock timeout.
LONGEST_STALL_S = 0.5


def every_table(context: StageContext) -> dict[Storage, list[str]]:
    found = {}
    for database in context.host.databases():
        with suppress(Unreadable):
            found[database] = database.tables()
    if not any(found.values()):
        raise NotApplicable("the target has no `database`, and no SQLite file with a table in `{state_dir}`")
    return found


@contextmanager
def failing_writes(context: StageContext, tables: Mapping[Storage, list[str]]) -> Iterator[None]:
    if not tables:
        yield
        return
    with ExitStack() as stack:
        for database, names in tables.items():
            stack.enter_context(database.failing_writes(names))
        context.recorder.record(oe.WritesFailing(tables=[name for names in tables.values() for name in names]))
        context.queue.writes_fail = True
        yield
        context.settle(context.baseline.grace_s)
        # A failed write may have ended a worker's thread, or left a transaction open that holds the tables.
        context.kill()
        context.faults.drain_unheld()
    context.queue.writes_fail = False
    context.recorder.record(oe.WritesRestored())


@contextmanager
def stalling_writes(context: StageContext, try_number: int) -> Iterator[bool]:
    """While writes are stalled, every handler gets through its checks and none can act. Yields whether they are.

    That widens a race before the first write, and can hide a later one. So every other try goes without.
    """
    databases = context.host.databases() if try_number % 2 else []
    with ExitStack() as stack:
        for database in databases:
            stack.enter_context(database.stalling_writes())
        yield bool(databases)
