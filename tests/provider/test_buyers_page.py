"""The page at a Checkout Session's `url`, and those for 3-D Secure and the billing portal."""

import shutil
from urllib.parse import quote, urlsplit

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
