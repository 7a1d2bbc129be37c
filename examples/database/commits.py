"""Flawed shops that commit the marker and the credit apart. They have no race, and go wrong only when stopped."""

from shop import Change, Db, Shop


class MarkerFirst(Shop):
    """Flawed: if it stops between its commits, the event's next copy is taken for a duplicate."""

    def apply(self, db: Db, change: Change) -> None:
        if self.claim(db, change.id):
            db.commit()
            self.book(db, change)


class CreditFirst(Shop):
    """Flawed: if it stops between its commits, the event's next copy is credited again."""

    def apply(self, db: Db, change: Change) -> None:
        # This lock outlasts a commit, and ends with the connection.
        db.execute("select pg_advisory_lock(hashtext(%s))", [change.payment])
        if not self.is_claimed(db, change):
            self.book(db, change)
            db.commit()
            self.claim(db, change.id)
