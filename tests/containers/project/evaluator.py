"""A stdio target that evaluates each line, so that a test can look around from where a target stands."""

import json
import os
import smtplib
import socket
import sqlite3
import ssl
import sys
import urllib.error
import urllib.request
from contextlib import closing, suppress
from pathlib import Path


def sql(script):
    try:
        with closing(sqlite3.connect(f"{os.environ['STATE']}/app.db")) as database:
            database.executescript(script)
    except sqlite3.Error as error:
        return str(error)
    return "ok"


def touch(*paths):
    for path in paths:
        Path(path).touch()


def address(name):
    with suppress(socket.gaierror):
        return socket.gethostbyname(name)


def certified_for(host):
    with ssl.create_default_context().wrap_socket(socket.create_connection((host, 443)), server_hostname=host) as tls:
        return [name for _, name in tls.getpeercert()["subjectAltName"]]


def status(url):
    try:
        return urllib.request.urlopen(url).status
    except urllib.error.HTTPError as error:
        return error.code


def mail(subject):
    with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"])) as smtp:
        smtp.login("any", "any")
        return smtp.sendmail("shop@shop.test", ["buyer@buyer.test"], f"Subject: {subject}\n\n")


def lookup_error(name):
    try:
        socket.getaddrinfo(name, 443)
    except socket.gaierror as error:
        return error.errno


print("started", file=sys.stderr)
for line in sys.stdin:
    print(json.dumps(eval(line)), flush=True)
