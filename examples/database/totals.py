"""Shops that keep one row for each payment, with what was paid and what was refunded."""

from shop import Change, Db, Shop


class RowLock(Shop):
    read_total = "select refunded from payments where id = %s for update"

    def book(self, db: Db, change: Change) -> None:
        # A refund may come first, so either kind of event makes the row.
        db.execute("insert into payments (id) values (%s) on conflict do nothing", [change.payment])
        if change.kind == "paid":
            paid = [change.order, change.credit, change.payment]
            db.execute("update payments set order_id = %s, paid = %s where id = %s", paid)
        else:
            [(refunded,)] = db.execute(self.read_total, [change.payment])
            db.execute("update payments set refunded = %s where id = %s", [refunded - change.credit, change.payment])


class LostUpdate(RowLock):
    """Flawed: two refunds read the same total, and the second write undoes the first."""

    read_total = "select refunded from payments where id = %s"


class ParksRefunds(Shop):
    """Flawed: the refund finds no payment and the payment finds no parked refund, so the refund stays parked."""

    def book(self, db: Db, change: Change) -> None:
        if change.kind == "paid":
            parked = db.execute("delete from parked_refunds where payment = %s returning amount", [change.payment])
            row = [change.payment, change.order, change.credit, sum(amount for (amount,) in parked)]
            db.execute("insert into payments (id, order_id, paid, refunded) values (%s, %s, %s, %s)", row)
        elif db.execute("select 1 from payments where id = %s", [change.payment]).rowcount:
            db.execute("update payments set refunded = refunded + %s where id = %s", [-change.credit, change.payment])
        else:
            db.execute("insert into parked_refunds values (%s, %s)", [change.payment, -change.credit])
