"""Whether a change is new: a unique constraint can tell, and a plain read cannot."""

from typing import ClassVar

from shop import Change, Db, Shop


class UniqueClaim(Shop):
    """It hears of each payment twice, from the charge and from the payment intent."""

    listens_to: ClassVar = Shop.listens_to | {"charge.succeeded": "paid"}


class CheckThenAct(Shop):
    """Flawed: two copies of an event both find no credit."""

    def apply(self, db: Db, change: Change) -> None:
        if not self.is_booked(db, change):
            self.book(db, change)


class ChecksSibling(UniqueClaim):
    """Flawed: the claim keeps out a copy of the event, but the payment's two events both find no credit."""

    def apply(self, db: Db, change: Change) -> None:
        if self.claim(db, change.event) and not self.is_booked(db, change):
            self.book(db, change)
