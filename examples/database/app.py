"""Reference shops on PostgreSQL: python app.py migrate | MODULE:CLASS

A class whose description starts with "Flawed" has one flaw, planted on purpose. The others are sound.
"""

import os
import pkgutil
import sys
from pathlib import Path

import waitress
from flask import Flask
from shop import connect

# More than the requests that the lab ever sends at once, so that none waits for a thread.
THREADS = 16

if sys.argv[1] == "migrate":
    with connect() as db:
        db.execute(Path(__file__).with_name("schema.sql").read_bytes())
else:
    app = Flask(__name__)
    pkgutil.resolve_name(sys.argv[1])().start(app)
    waitress.serve(app, host=os.environ["HOST"], port=int(os.environ["PORT"]), threads=THREADS)
