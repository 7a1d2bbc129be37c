"""Requests go out as a browser sends them, to a real server on loopback."""

import threading
from types import SimpleNamespace

import pytest
from flask import Flask, redirect, request
from hypothesis import given, settings
from hypothesis import strategies as st
from werkzeug.serving import make_server

from paylab.clients.http import Endpoint
from paylab.config.flows import FlowRequest
from paylab.errors import TargetError
from paylab.play.visitor import Visitor
from paylab.stages.base import Address

app = Flask(__name__)
PAGE = """<META name=csrf-token content="from meta"><form><input name=other value=1>
<input type=hidden value='a&amp;b' name="token"></form><a href="/orders/42/pay">"""


@app.route("/echo/<path:rest>", methods=["GET", "POST"])
def echo(rest):
    parts = {"form": request.form.to_dict(flat=False), "query": request.args, "cookies": request.cookies}
    return parts | {"method": request.method, "rest": rest, "number": 7}


@app.post("/to")
def to():
    answer = redirect(request.args["url"], int(request.args.get("status", 302)))
    answer.headers.add("Set-Cookie", "__Secure-session=a%20b; Secure; Domain=shop.example; Path=/")
    answer.headers.add("Set-Cookie", "admin=1; Path=/admin")
    return answer


app.add_url_rule("/page", "page", lambda: PAGE)
app.add_url_rule("/loop", "loop", lambda: redirect("/loop"))
app.add_url_rule(
    "/out", "out", lambda: ("", {"Set-Cookie": "__Secure-session=; Max-Age=0; Domain=shop.example; Path=/"})
)


@pytest.fixture(scope="module")
def visit():
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = Endpoint(Address("127.0.0.1", server.port), {"Host": "localhost:8000"})
    host = SimpleNamespace(
        all_values={"app_url": "http://localhost:8000"},
        request=lambda to, method, url, headers, body, jar: to.request(method, url, headers, body, 30, cookies=jar),
    )

    def visit(*flow, **values):
        visitor = Visitor(host, endpoint, values)
        for each in map(FlowRequest.model_validate, flow):
            visitor.saved |= visitor.values_in(each, reply := visitor.send(each), "`checkout`")
        return visitor.saved, reply

    yield visit
    server.shutdown()


def test_a_cookie_for_the_public_site_comes_back_until_it_is_removed(visit):
    _, reply = visit({"path": "/to?url=/echo/x"})
    assert b'"cookies":{"__Secure-session":"a%20b"}' in reply.answers[-1].body
    _, reply = visit({"path": "/to?url=/out"}, {"path": "/echo/x"})
    assert b'"cookies":{}' in reply.answers[-1].body


@pytest.mark.parametrize(
    ("url", "ends_at"),
    [
        ("/echo/x", "/echo/x"),
        ("echo/x", "/echo/x"),
        ("http://localhost:8000/echo/x", "/echo/x"),
        ("http://127.0.0.1:8000/echo/x", "/echo/x"),
        ("http://localhost:8001/echo/x", None),
        ("https://checkout.example/echo/x", None),
        ("//checkout.example:8000/echo/x", None),
    ],
)
def test_only_a_redirect_within_the_app_is_followed(visit, url, ends_at):
    _, reply = visit({"path": "/to?url={url}"}, url=url)
    assert (reply.succeeded, reply.url if reply.answers[1:] else None) == (True, ends_at)


def test_a_redirect_keeps_the_body_only_where_its_status_says_so(visit):
    flow = {"path": "/to?url=/echo/x&status={status}", "form": {"a": "1"}, "save": {"method": "/method"}}
    assert [visit(flow, status=status)[0]["method"] for status in (302, 303, 307, 308)] == [
        "GET",
        "GET",
        "POST",
        "POST",
    ]
    assert len(visit({"path": "/to?url=/echo/x", "follow": False})[1].answers) == 1
    assert len(visit({"path": "/to?url=/loop"})[1].answers) == 11


def test_a_value_is_saved_from_each_place(visit):
    of_the_page = {
        "token": {"field": "token"},
        "meta": {"field": "csrf-token"},
        "link": {"pattern": r"/orders/(\d{1,9})/"},
        "where": {"header": "location"},
        "cookie": {"cookie": "__Secure-session"},
        "page": {"url": True, "pattern": "/(.*)"},
    }
    saved, _ = visit({"path": "/to?url=/page", "save": of_the_page}, {"path": "/echo/{link}", "save": {"n": "/number"}})
    assert saved == {
        "token": "a&b",
        "meta": "from meta",
        "link": "42",
        "where": "/page",
        "cookie": "a b",
        "page": "page",
        "n": 7,
    }


@pytest.mark.parametrize(
    "source", ["/absent", "/form", {"header": "X-Absent"}, {"field": "absent"}, {"pattern": "(absent)"}]
)
def test_a_value_that_is_missing_or_no_single_value_is_an_error(visit, source):
    with pytest.raises(TargetError, match="the reply to `checkout` has no `it` at "):
        visit({"path": "/echo/x", "save": {"it": source}})


def test_a_saved_address_is_asked_of_the_app_whichever_host_it_names(visit):
    saved, _ = visit({"path": "{next}", "save": {"a": "/query/a"}}, next="https://shop.example/echo/x?a=1#top")
    assert saved == {"a": "1"}


@settings(max_examples=25)
@given(
    st.text(st.characters(exclude_categories=["Cs"]), min_size=1) | st.sampled_from(["{email}", "a&b=c", "../x?y#z"])
)
def test_a_value_stays_text_in_a_form_and_in_a_query(visit, text):
    save = {"form": "/form/a/0", "query": "/query/a"}
    assert visit({"path": "/echo/x?a={text}", "form": {"a": "{text}"}, "save": save}, text=text)[0] == dict.fromkeys(
        save, text
    )
