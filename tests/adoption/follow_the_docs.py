"""Does what "A paid order in your own app" says, with the page's own text, in a namespace that has only loopback."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from paylab.stages.process.linux import raise_loopback
from paylab.stages.process.ports import is_served
from support.background import until
from support.browser import TIMEOUT_MS
from support.runs import ROOT
from support.up import running

assert [name for _, name in socket.if_nameindex()] == ["lo"], "an SDK must never have a route out"
raise_loopback()

folder = Path(sys.argv[1])
section = (ROOT / "docs" / "by-hand-and-pytest.md").read_text().split("\n## ")[1]
start_lab, env_lines, start_app, printed, mischief, reorder = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
address = re.search(r"Open <(.*?)>", section)[1]
buy, pay = re.findall(r"[Pp]ress \*\*(.*?)\*\*", section)


@contextmanager
def the_app():
    *preparations, last = start_app.splitlines()
    with subprocess.Popen(["sh", "-ec", "\n".join([*preparations, f"exec {last}"])], cwd=folder) as app:
        try:
            until(lambda: is_served(int(address.rpartition(":")[2])) or app.poll() is not None)
            yield
        finally:
            app.terminate()


def the_lab():
    return running(folder, ["sh", "-c", f"exec {start_lab}"], subprocess.PIPE, folder)


def buy_and_pay(page):
    page.goto(address)
    page.get_by_role("button", name=buy).click()
    page.get_by_role("button", name=pay, exact=True).click()
    page.wait_for_url(f"{address}/")
    expect(page.get_by_text("Order 1 is paid, with 1 shipped.")).to_be_visible()


def type_in(up, lines, last_answer):
    for line in lines.splitlines():
        up.type(line)
    up.shows(last_answer)
    assert up.tell("wait", "60").exit_code == 0


shutil.copytree(ROOT / "examples" / "by-hand", folder / "examples" / "by-hand")
(folder / re.search(r"these lines in `(.*?)`", section)[1]).write_text(env_lines)
expect.set_options(timeout=TIMEOUT_MS)
with (
    the_lab() as up,
    the_app(),
    sync_playwright() as playwright,
    playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
):
    page = browser.new_page()
    page.set_default_timeout(TIMEOUT_MS)
    buy_and_pay(page)
    assert up.tell("wait", "60").exit_code == 0
    log = re.sub(r"evt_\w+", "evt_...", up.shows("the app answered 200"))
    assert [line for line in printed.splitlines() if line.split(maxsplit=1)[1] not in log] == [], log

    type_in(up, mischief, "Made the refund")
    up.shows("(duplicate): the app answered 200")
    assert "Order 1 is paid, with 1 shipped." in page.request.get(address).text()
    type_in(up, reorder, "Delivering")
    expect(page.get_by_text("Order 1 is refunded, with 1 shipped.")).to_be_visible()
    assert "unmodelled" not in up.shows("charge.refunded")
    print(up.shows(""))
