"""For tests of the database hop: PostgreSQL's messages, written without the tap's own code."""

import os
import socket
import struct

from hypothesis import settings

from support.background import until

DEADLINE_S = 30
# In every value that a test sends to a real server.
SECRET = "card-of-a-buyer"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def eventually(condition):
    until(condition, DEADLINE_S)


def message(kind, body=b""):
    return kind.encode() + struct.pack("!I", len(body) + 4) + body


def packet(code, body=b""):
    return struct.pack("!II", len(body) + 8, code) + body


def query(sql):
    return message("Q", f"{sql}\0".encode())


def parse(sql, name=""):
    return message("P", f"{name}\0{sql}\0".encode() + bytes(2))


def bind(*values, name="", portal=""):
    listed = b"".join(struct.pack("!I", len(value)) + value for value in values)
    return message("B", f"{portal}\0{name}\0".encode() + struct.pack("!HH", 0, len(values)) + listed + bytes(2))


def execute(portal="", rows=0):
    return message("E", f"{portal}\0".encode() + struct.pack("!I", rows))


def extended(sql, *values):
    return parse(sql) + bind(*values) + message("D", b"P\0") + execute()


def complete(tag):
    return message("C", f"{tag}\0".encode())


def error(code, text="it failed"):
    return message("E", f"SERROR\0C{code}\0M{text}\0\0".encode())


def ready(status="I"):
    return message("Z", status.encode())


def take_over(connection):
    """The bare socket of a psycopg connection that has signed in."""
    bare = socket.socket(fileno=os.dup(connection.fileno()))
    bare.settimeout(DEADLINE_S)
    return bare


def read_until(bare, marker):
    data = b""
    while marker not in data:
        data += (more := bare.recv(65536))
        assert more, f"closed after {data!r}"
    return data


SYNC, FLUSH, PARSED, BOUND = map(message, "SH12")
STARTUP, TLS_REQUEST, GSS_REQUEST = packet(3 << 16, b"user\0shop\0\0"), packet(80877103), packet(80877104)
WELCOME = message("R", bytes(4)) + message("K", struct.pack("!II", 42, 7)) + ready()
