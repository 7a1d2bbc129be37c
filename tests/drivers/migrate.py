"""Makes the tables of every driver's shop. A change is booked as two entries, so that there is something to batch."""

import os

import psycopg

with psycopg.connect(os.environ["DATABASE_URL"]) as db:
    db.execute("""
        create table applied (change text primary key);
        create table entries (
            id serial primary key,
            change text not null,
            payment text not null,
            order_id text,
            account text not null,
            amount integer not null
        );
    """)
