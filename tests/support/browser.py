"""A pack's review page in real Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.containers import skip_outside_ci

TIMEOUT_MS = 60_000


@contextmanager
def opened(pack, anchor="", **options):
    """Fails if the page logs anything, raises, opens an alert, or asks for anything but itself."""
    if not (program := shutil.which("chromium")):
        skip_outside_ci("chromium is not installed")
    address, surprises = (pack / "review.html").as_uri(), []
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        page = browser.new_page(offline=True, **options)
        page.set_default_timeout(TIMEOUT_MS)
        for event in ("console", "pageerror"):
            page.on(event, lambda surprise: surprises.append(str(surprise)))
        page.on("dialog", lambda alert: (surprises.append(alert.message), alert.dismiss()))
        page.on("request", lambda request: request.url.partition("#")[0] == address or surprises.append(request.url))
        page.goto(f"{address}#{anchor}")
        yield page
    assert surprises == []
