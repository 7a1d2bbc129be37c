"""Shops that keep one balance for each customer, over all of that customer's orders."""

from flask import abort
from shop import Change, Db, Shop

UPSERT = "insert into wallets values (%s, %s) on conflict (customer) do update set balance ="


class Wallet(Shop):
    def book(self, db: Db, change: Change) -> None:
        if change.kind == "paid":
            db.execute("insert into payments (id, customer) values (%s, %s)", [change.payment, change.customer])
        # The lock makes the changes of one payment take turns. It does nothing about the customer's other payments.
        payment = db.execute("select customer from payments where id = %s for update", [change.payment]).fetchone()
        if payment is None:
            abort(409, "This refund came before its payment. Send it again.")
        self.add(db, payment[0], change.credit)

    def add(self, db: Db, customer: str, amount: int) -> None:
        db.execute(f"{UPSERT} wallets.balance + excluded.balance", [customer, amount])


class OverwritesWallet(Wallet):
    """Flawed: two orders of one customer read the same balance, and the second write undoes the first."""

    def add(self, db: Db, customer: str, amount: int) -> None:
        (balance,) = db.execute("select balance from wallets where customer = %s", [customer]).fetchone() or (0,)
        db.execute(f"{UPSERT} excluded.balance", [customer, balance + amount])
