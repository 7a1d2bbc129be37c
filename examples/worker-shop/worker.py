"""Takes orders from the queue, brings each up to date, and sends what the outbox holds. Run one of these."""

import os
import smtplib
import time
import traceback
from email.message import EmailMessage

import requests
from billing import FLAW, credit, queue, synchronize, transaction

RETRY_AFTER_S = 0.1


def send_receipt(order_id: int) -> None:
    with transaction() as db:
        buyer = "select email from users join orders on users.id = user_id where orders.id = ?"
        (address,) = db.execute(buyer, [order_id]).fetchone()
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "shop@example.com", address, f"Receipt for order {order_id}"
    with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"])) as server:
        server.send_message(mail)


def ship(order_id: int) -> None:
    headers = {"Idempotency-Key": f"ship-{order_id}"}
    requests.post(
        "https://api.ship.example/orders", json={"order": order_id}, headers=headers, timeout=10
    ).raise_for_status()


def work_on(order_id: int) -> None:
    is_paid = synchronize(order_id)
    if FLAW == "mails-each-event" and is_paid:
        send_receipt(order_id)
    with transaction() as db:
        due = db.execute("select * from outbox where order_id = ?", [order_id]).fetchall()
    for entry in due:
        if entry["kind"] == "ship":
            ship(order_id)
        elif FLAW == "credits-with-receipt":
            with transaction() as db:
                credit(db, *db.execute("select user_id, paid from orders where id = ?", [order_id]).fetchone())
            send_receipt(order_id)
        elif FLAW != "mails-each-event":
            send_receipt(order_id)
        with transaction() as db:
            db.execute("delete from outbox where id = ?", [entry["id"]])


def main() -> None:
    if FLAW == "forgets-unfinished":
        queue.delete("working")
    while True:
        # A job stays in `working` until it is done, so the next worker finds what a dead one had taken.
        job = queue.lindex("working", 0) or queue.blmove("jobs", "working", 1, "RIGHT", "LEFT")
        try:
            if job:
                work_on(int(job))
                queue.lpop("working")
        except Exception:
            traceback.print_exc()
            time.sleep(RETRY_AFTER_S)


if __name__ == "__main__":
    main()
