"""The page at a Checkout Session's `url`, and those for 3-D Secure and the billing portal."""

import shutil
from urllib.parse import quote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browser import TIMEOUT_MS
from support.containers import skip_outside_ci

MARKUP = '<img src=x onerror="alert(1)">'


def press(lab, url, value, **form):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    return lab.api(f"POST {urlsplit(url).path}", secret=None, raw={"press": value, **form}, headers=headers)


def test_in_chromium_a_buyer_is_declined_pays_and_lands_on_the_return_url(served):
    if not (program := shutil.which("chromium")):
        skip_outside_ci("chromium is not installed")
    shop = f"http://127.0.0.1:{served.ports['control']}/health"
    line = {"price_data": {"currency": "usd", "unit_amount": 900, "product_data": {"name": MARKUP}}, "quantity": 2}
    session = served.checkout(line_items=[line], success_url=shop + "?session={CHECKOUT_SESSION_ID}")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        page = browser.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(session["url"])
        assert (page.get_by_text(MARKUP).count(), page.locator("img").count()) == (1, 0)
        page.get_by_role("button", name="Pay with a card that is declined").click()
        expect(page.get_by_text("Your card was declined.")).to_be_visible(timeout=TIMEOUT_MS)
        page.get_by_role("button", name="Pay", exact=True).click()
        page.wait_for_url(f"{shop}?session={session['id']}")
    assert [(each["amount"], each["caused_by"]) for each in served.listed("movements")] == [(1800, "buyer")]


def test_it_sends_the_buyer_only_where_the_session_says(lab):
    session, other = lab.checkout(cancel_url="https://shop.example/cart"), lab.checkout()
    left = press(lab, session["url"], "back", return_url="https://elsewhere.example")
    assert (left.status_code, left.headers["Location"]) == (303, "https://shop.example/cart")
    assert press(lab, session["url"], f"pay {other['id']}").status_code == 409
    assert press(lab, session["url"], f"pay {session['id']}").headers["Location"] == "https://shop.example/done"
    assert (press(lab, session["url"], f"pay {session['id']}").status_code, len(lab.moved())) == (409, 1)
    missing = lab.api(f"GET /hosted/{quote(MARKUP)}", secret=None)
    assert (missing.status_code, "<img" in missing.body) == (404, False)


def test_3d_secure_returns_to_the_target(lab):
    payment = lab.pay(payment_method="pm_card_authenticationRequired", return_url="https://shop.example/back?a=1")
    answer = press(lab, payment["next_action"]["redirect_to_url"]["url"], f"pass_challenge {payment['id']}")
    assert answer.headers["Location"].startswith(f"https://shop.example/back?a=1&payment_intent={payment['id']}&")
    assert lab.moved() == [("C1", 1000)]


def test_the_portal_cancels_only_its_customers_subscriptions(lab):
    own, other = lab.subscribe(), lab.subscribe()
    url = lab.ok("POST /v1/billing_portal/sessions", {"customer": own["customer"]})["url"]
    assert [press(lab, url, f"cancel {each['id']}").status_code for each in (own, other)] == [200, 409]
    assert [each["status"] for each in lab.listed("subscriptions")] == ["canceled", "active"]


def open_flow(lab, subscription, kind, after=None, customer=None, **terms):
    flow = {"type": kind, kind: {"subscription": subscription["id"], **terms}} | (
        {"after_completion": after} if after else {}
    )
    asked = {"customer": customer or subscription["customer"], "flow_data": flow}
    return lab.api("POST /v1/billing_portal/sessions", asked)


def test_a_flow_changes_the_plan_once_the_buyer_confirms_and_sends_them_on(lab):
    own, plus = lab.subscribe(), lab.price(4000)
    item, path = own["items"]["data"][0], f"GET /v1/subscriptions/{own['id']}"
    after = {"type": "redirect", "redirect": {"return_url": "https://shop.example/changed"}}
    portal = open_flow(lab, own, "subscription_update_confirm", after, items=[{"id": item["id"], "price": plus}]).json
    assert portal["flow"]["subscription_update_confirm"]["items"] == [{"id": item["id"], "price": plus, "quantity": 1}]
    assert lab.ok(path)["items"]["data"] == [item]
    assert press(lab, portal["url"], f"cancel {own['id']}").status_code == 409
    assert press(lab, portal["url"], f"change_plan {own['id']}").headers["Location"] == "https://shop.example/changed"
    assert [each["price"]["id"] for each in lab.ok(path)["items"]["data"]] == [plus]
    assert press(lab, portal["url"], f"change_plan {own['id']}").status_code == 409


@pytest.mark.parametrize(
    ("after", "shown"),
    [
        (None, "Keep sub_"),
        ({"type": "hosted_confirmation", "hosted_confirmation": {"custom_message": MARKUP}}, "&lt;img"),
    ],
)
def test_a_flow_gives_notice_once(lab, after, shown):
    own = lab.subscribe()
    url = open_flow(lab, own, "subscription_cancel", after).json["url"]
    assert shown in press(lab, url, f"cancel_at_period_end {own['id']}").body
    assert lab.ok(f"GET /v1/subscriptions/{own['id']}")["cancel_at_period_end"] is True
    assert "already set to be canceled" in open_flow(lab, own, "subscription_cancel").json["error"]["message"]


def test_a_flow_that_cannot_be_followed_is_refused(lab):
    own, other, ended = lab.subscribe(), lab.subscribe(), lab.subscribe()
    lab.ok(f"DELETE /v1/subscriptions/{ended['id']}")
    item, foreign = ({"id": each["items"]["data"][0]["id"]} for each in (own, other))

    def update(*items):
        return open_flow(lab, own, "subscription_update_confirm", items=list(items))

    answers = {
        "No such subscription:": open_flow(lab, other, "subscription_cancel", customer=own["customer"]),
        "has ended": open_flow(lab, ended, "subscription_cancel"),
        "[after_completion][redirect]": open_flow(lab, own, "subscription_cancel", {"type": "redirect"}),
        "does not model": open_flow(lab, own, "subscription_update"),
        "no changes": update(item),
        "only that item": update(item, item),
        "No such subscription item": update(foreign | {"quantity": 2}),
        "No such price": update(item | {"price": "price_absent"}),
        "type=one_time": update(item | {"price": lab.price(interval=None)}),
    }
    for words, answer in answers.items():
        assert (answer.status_code, words in answer.json["error"]["message"]) == (400, True), answer.json
