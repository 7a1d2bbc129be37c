"""Flawed shops that each misread one kind of database error."""

from contextlib import suppress

from psycopg import OperationalError
from psycopg.errors import AdminShutdown, DeadlockDetected
from shop import Change, Db, Shop
from totals import RowLock


def has_ended(error: OperationalError) -> bool:
    """The connection broke with no word from the server, or the server ended it."""
    return error.sqlstate in (None, AdminShutdown.sqlstate)


class RetriesCredit(Shop):
    """Flawed: a commit that got no answer may have gone through, yet it books the credit again with no claim."""

    def apply(self, db: Db, change: Change) -> None:
        if not self.claim(db, change.id):
            return
        self.book(db, change)
        try:
            db.commit()
        except OperationalError as error:
            if not has_ended(error):
                raise
            with self.transaction() as again:
                self.book(again, change)


class DeadlockMeansDuplicate(RowLock):
    """Flawed: it supposes that the other party to a deadlock was a copy of this event, and answers 200."""

    def handle(self, change: Change) -> None:
        with suppress(DeadlockDetected):
            super().handle(change)


class EndedMeansDuplicate(Shop):
    """Flawed: it supposes that a write which ends its connection was turned down as a duplicate, and answers 200."""

    def apply(self, db: Db, change: Change) -> None:
        try:
            super().apply(db, change)
        except OperationalError as error:
            if not has_ended(error):
                raise
