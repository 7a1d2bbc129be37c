import json
import re

from playwright.sync_api import expect

from support.browser import opened


def test_a_reader_filters_opens_a_case_and_follows_an_arrow(drawn):
    with opened(drawn) as page:
        rows = page.locator(".matrix tbody tr:visible")
        expect(rows.first).to_contain_text("Violated")
        expect(page.locator(".matrix").first.locator("tr").last).not_to_contain_text("Violated")
        page.get_by_label("Verdict").select_option("violated")
        expect(rows.filter(has_not_text="Violated")).to_have_count(0)
        page.get_by_role("searchbox").fill("Lost-After")
        expect(rows).to_have_count(1)
        page.get_by_label("Target", exact=True).select_option("fixed")
        expect(page.get_by_role("status")).to_have_text("0 cases match")
        page.get_by_label("Target", exact=True).select_option("")

        rows.get_by_role("link", name="charged twice").click()
        case = page.locator(".case:visible")
        for words in (
            "money moved twice",
            "response lost",
            "C2",
            "read as failed",
            "provider key changed",
            "paylab run",
        ):
            expect(case).to_contain_text(words)

        case.get_by_role("link", name="response lost").click()
        number = int(re.search(r"line (\d+)", page.locator("#line-title").inner_text())[1])
        line = json.loads((drawn / "trace.jsonl").read_text().splitlines()[number - 1])
        assert json.loads(page.locator("dialog pre").inner_text()) == line
        assert (line["type"], line["status"]) == ("tap.answered", 201)
        page.get_by_role("button", name="Close").click()

        case.get_by_role("link", name="Compare with fixed").click()
        expect(case).to_have_count(2)
        seeded, fixed = (each.locator("figure").bounding_box() for each in case.all())
        assert seeded["y"] == fixed["y"]
        assert seeded["x"] + seeded["width"] <= fixed["x"]
        expect(case.last).not_to_contain_text("money moved twice")

        page.get_by_role("link", name="All cases").click()
        page.get_by_role("searchbox").fill("")
        races = page.locator(".matrix", has_text="Simultaneous deliveries")
        expect(races.locator("tbody tr")).to_have_count(1)
        expect(races).to_contain_text(re.compile(r"Not seen in \d+ tr"))
        page.locator("a[href='#shop-seeded/late-success']").click()
        expect(case.locator("svg.diagram")).to_contain_text("expected status refunded")
        expect(case.locator("tr.wrong td")).to_have_text(["status", '"refunded"', '"paid"', "✕ differs"])
        case.get_by_text("The query behind each field").click()
        expect(case.get_by_text("select status")).to_be_visible()

        dead_links = """[...document.querySelectorAll("a[href^='#']")]
            .flatMap((a) => a.getAttribute("href").slice(1).split(","))
            .filter((id) => id && !document.getElementById(id))"""
        assert page.evaluate(dead_links) == []


def test_it_works_by_keyboard_on_a_dark_phone(drawn):
    with opened(drawn, viewport={"width": 360, "height": 700}, color_scheme="dark") as page:

        def enter(words):
            for _ in range(30):
                page.keyboard.press("Tab")
                if words in page.evaluate("document.activeElement.textContent"):
                    return page.keyboard.press("Enter")
            raise AssertionError(f"Tab never reaches `{words}`")

        def assert_fits():
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            boxes = [text.bounding_box() for text in page.locator(".case:visible svg text").all()]
            assert all(0 <= box["x"] <= 360 - box["width"] for box in boxes)

        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 17, 23)"
        assert_fits()
        enter("charged twice")
        expect(page.locator(".case:visible")).to_have_count(1)
        assert_fits()
        enter("money moved twice")
        expect(page.get_by_role("dialog")).to_contain_text('"id": "C2"')
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_be_hidden()
        page.keyboard.press("Escape")
        expect(page.locator("a.cell:focus")).to_contain_text("charged twice")

        page.goto(f"{page.url.partition('#')[0]}#seeded/killed-after-commit")
        expect(page.locator(".case:visible svg.diagram")).to_contain_text("✕ killed")
