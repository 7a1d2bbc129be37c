"""The real proxy and the real Toxiproxy, in front of a real server."""

import json
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.postgres import PASSWORD, local_server
from support.postgres_wire import DEADLINE_S, SECRET


class Hop:
    def __init__(self, proxy, server):
        self.proxy, self.server = proxy, server
        self.lead_to(f"127.0.0.1:{server.port}")

    def lead_to(self, upstream, **settings):
        self.port, self.far = map(
            self.proxy.control("PUT", "/database", {"upstream": upstream, **settings}).get, ("port", "far")
        )

    def connect(self, user="shop", **options):
        url = f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/postgres?connect_timeout={DEADLINE_S}"
        connection = psycopg.connect(url, **{"autocommit": True, **options})
        self.proxy.stack.callback(connection.close)
        return connection

    def arm(self, sql, toxic=None, stream="upstream", **rule):
        """Answers a function that removes the toxic."""
        name = f"f{len(self.proxy.rules) + 1}"
        attributes = {"latency": 1000 * DEADLINE_S} if toxic == "latency" else {"timeout": 0}
        lane = self.proxy.add_lane(name, *[(toxic, stream, attributes)] if toxic else [], far=self.far)
        self.proxy.control(
            "PUT", f"/rules/{name}", {"hop": "database", "lane": lane, "sql": sql, "attempts": 1, **rule}
        )
        self.proxy.rules.append(name)
        return lambda: self.proxy.remove_toxic(toxic, name)

    def events(self, event_type, *fields):
        """With one field, just its values."""
        found = [[each[name] for name in fields] for each in self.proxy.events() if each["type"] == event_type]
        return [tuple(each) if fields[1:] else each[0] for each in found]

    def statements(self, *fields):
        return self.events("db.statement", *fields)

    def story(self):
        return self.proxy.story().replace("db.statement", "").split()

    def stored(self):
        return [number for (number,) in self.admin.execute("select id from orders order by id")]


@pytest.fixture(scope="session")
def server():
    with local_server() as server, psycopg.connect(server.url("postgres", "admin"), autocommit=True) as server.admin:
        server.admin.execute("create table orders (id int unique deferrable initially deferred, note text)")
        server.admin.execute("alter table orders owner to shop")
        server.admin.execute(f"set statement_timeout = '{DEADLINE_S}s'")
        server.admin.execute(f"alter role shop set statement_timeout = '{DEADLINE_S}s'")
        yield server


@pytest.fixture
def hop(proxy, server):
    """Afterwards, the tap must not have failed, or have recorded a value or a password."""
    server.admin.execute("truncate orders")
    hop = Hop(proxy, server)
    hop.admin = server.admin
    yield hop
    recorded = json.dumps(proxy.events()) + proxy.log_path.read_text()
    assert not [word for word in (SECRET, PASSWORD, "tap.broken", "Traceback") if word in recorded]


@pytest.fixture
def in_background():
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)
