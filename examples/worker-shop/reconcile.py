"""Run by a scheduler: makes up for events that never came."""

from billing import FLAW, credit, queue, synchronize, transaction

with transaction() as db:
    orders = db.execute("select * from orders where session is not null").fetchall()
for order in orders:
    if synchronize(order["id"]) and FLAW == "job-credits-again" and order["paid"]:
        with transaction() as db:
            credit(db, order["user_id"], order["paid"])
    queue.lpush("jobs", order["id"])
