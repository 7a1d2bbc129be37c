"""A shop on MariaDB or MySQL: python app.py migrate | sound | check-then-act | ignores-errors

The last two are flawed on purpose. `check-then-act` credits an order twice if two copies of an event arrive together.
`ignores-errors` takes every database error for a duplicate, so it acknowledges a payment that it did not store.
"""

import os
import sys
from urllib.parse import unquote, urlsplit

import pymysql
import stripe
from flask import Flask, request

SCHEMA = [
    "create table payments (id varchar(255) primary key)",
    """create table credits (
        id bigint auto_increment primary key,
        payment_id varchar(255) not null,
        `order` varchar(255) not null,
        amount integer not null,
        foreign key (payment_id) references payments (id)
    )""",
]

app = Flask(__name__)
variant = sys.argv[1]


def connect():
    url = urlsplit(os.environ["DATABASE_URL"])
    login = {"user": url.username, "password": unquote(url.password or "")}
    return pymysql.connect(host=url.hostname, port=url.port or 3306, database=url.path[1:], ssl_disabled=True, **login)


def credit(cursor, payment):
    values = (payment.id, payment.metadata.order_id, payment.amount)
    cursor.execute("insert into credits (payment_id, `order`, amount) values (%s, %s, %s)", values)


def store(cursor, payment):
    if variant == "check-then-act":
        if not cursor.execute("select 1 from payments where id = %s", [payment.id]):
            cursor.execute("insert ignore into payments values (%s)", [payment.id])
            credit(cursor, payment)
    else:
        # The primary key refuses a second copy, even one that arrives at the same instant.
        cursor.execute("insert into payments values (%s)", [payment.id])
        credit(cursor, payment)


@app.post("/webhook")
def webhook():
    signature = request.headers.get("Stripe-Signature", "")
    try:
        event = stripe.Webhook.construct_event(request.get_data(), signature, os.environ["WEBHOOK_SECRET"])
    except (ValueError, stripe.SignatureVerificationError):
        return "bad signature", 400
    if event.type == "payment_intent.succeeded":
        duplicate = pymysql.Error if variant == "ignores-errors" else pymysql.IntegrityError
        with connect() as db:
            try:
                store(db.cursor(), event.data.object)
                db.commit()
            except duplicate:
                db.rollback()
    return "ok"


if variant == "migrate":
    with connect() as connection:
        for statement in SCHEMA:
            connection.cursor().execute(statement)
else:
    app.run(os.environ["HOST"], int(os.environ["PORT"]))
