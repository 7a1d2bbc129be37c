"""The review page in one real Chromium."""

import json
import re
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect

from paylab.checks import judge
from paylab.checks.findings import ForcedSchedule
from paylab.evidence.pack import write_pack
from paylab.trace import events as ev
from support.browser import TIMEOUT_MS, opened
from support.packs import saved_events, write_trace
from support.released import unpack

DEAD_LINKS = """[...document.querySelectorAll("a[href^='#']")]
    .flatMap((a) => a.getAttribute("href").slice(1).split(","))
    .filter((id) => id && !document.getElementById(id))"""
OPT_IN = "paylab run --suite beyond --target seeded"


@pytest.fixture(scope="module")
def browser(drawn):
    with opened(drawn) as page:
        yield page.context.browser


@pytest.fixture(scope="module")
def tabs():
    """By their options. A new tab is most of a test's cost."""
    return {}


@pytest.fixture
def show(browser, tabs):
    surprises = tabs.setdefault("surprises", [])

    def show(pack, anchor="", **options):
        if not (page := tabs.get(str(options))):
            page = tabs[str(options)] = browser.new_page(offline=True, **options)
            page.set_default_timeout(TIMEOUT_MS)
            for event in ("console", "pageerror"):
                page.on(event, lambda surprise: surprises.append(str(surprise)))
            page.on("request", lambda sent: "/review.html" in sent.url or surprises.append(sent.url))
        page.goto("about:blank")
        page.goto(f"{(pack / 'review.html').as_uri()}#{anchor}")
        return page

    yield show
    seen, surprises[:] = surprises[:], []
    assert seen == []


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    """The saved run as a user's, with known findings, a skipped case and scenarios that were left out."""
    known = [
        ev.KnownEntry(problem="keys", reason="See <b>SHOP-1</b>", cases={"lost-after-commit": ["*"]}),
        ev.KnownEntry(problem="mended", cases={"baseline": ["*"]}),
        ev.KnownEntry(problem="overdue", until="2001-01-01", cases={"killed-after-commit": ["*"]}),
    ]
    seeded = {
        "known": [each.model_dump() for each in known],
        "left_out": [ev.LeftOut(why="opt-in", scenarios=["key-expired", "new-key"], command=OPT_IN).model_dump()],
        "lacks": {"`webhook`": ["duplicate"]},
    }
    *events, end = saved_events()
    for event in (each for each in events if each["type"] == "target.described"):
        event |= {"reference": None, "not_run": {}, "lacks": {}} | (seeded if event["name"] == "seeded" else {})
    skipped = [
        ev.CaseStarted(target="fixed", scenario="new-key"),
        ev.CaseSkipped(reason="the target makes no request that error-before-commit could hit"),
        ev.CaseFinished(),
    ]
    events += [each.model_dump() | {"case": "fixed/new-key"} for each in skipped]
    folder = write_trace(tmp_path_factory.mktemp("mine"), [*events, end])
    write_pack(folder)
    return folder


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = unpack("packs.tar.xz", tmp_path_factory.mktemp("released")) / "tool-search"
    write_pack(folder)
    return folder


def top(locator):
    return locator.bounding_box()["y"]


def test_a_reader_filters_opens_a_case_and_follows_an_arrow(show, drawn):
    page = show(drawn)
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
    expect(page.get_by_role("dialog")).to_be_hidden()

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
    page.locator("a.cell[href='#shop-seeded/late-success']").click()
    expect(case.locator("svg.diagram")).to_contain_text("expected status refunded")
    expect(case.locator("tr.wrong td")).to_have_text(["status", '"refunded"', '"paid"', "✕ differs"])
    case.get_by_text("The query behind each field").click()
    expect(case.get_by_text("select status")).to_be_visible()

    assert page.evaluate(DEAD_LINKS) == []


def test_it_works_by_keyboard_on_a_dark_phone(show, drawn):
    page = show(drawn, viewport={"width": 360, "height": 700}, color_scheme="dark")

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
    page.get_by_label("Target", exact=True).focus()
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


def test_it_leads_with_the_distinct_problems(show, drawn):
    page = show(drawn)
    problems = page.locator(".problem")
    expect(page.locator("#problems h2")).to_have_text(
        re.compile(rf"^{problems.count()} distinct problems, in \d+ cases")
    )
    assert top(problems.last) < top(page.locator(".matrix").first)
    keys = problems.filter(has_text="provider key changed").first
    expect(keys.locator("dt")).to_have_text(["Smallest case", "Fix", "Also shown by"])
    for link in (keys.get_by_role("link").first, keys.get_by_role("link").last):
        scenario = link.inner_text()
        link.click()
        expect(page.locator(".case:visible .where")).to_have_text(f"seeded in {scenario}")
        page.go_back()


def test_known_findings_follow_the_new_ones_look_different_and_can_be_filtered(show, mine):
    page = show(mine)
    expect(page.locator("h1")).to_contain_text("new problems")
    expect(page.locator("#known .tag")).to_have_text(["Known", "Fixed", "Out of date"])
    expect(page.locator("#known li").first).to_contain_text("Reason: See <b>SHOP-1</b>.")
    assert top(page.locator(".problem").last) < top(page.locator("#known"))
    known, new = (page.locator(f"a.cell[href='#seeded/{name}-after-commit']") for name in ("lost", "killed"))
    colour = "(cell) => getComputedStyle(cell).backgroundColor"
    assert known.evaluate(colour) != new.evaluate(colour)
    for chosen, shown, hidden in (("known", known, new), ("new", new, known)):
        page.get_by_label("Verdict").select_option(chosen)
        expect(shown).to_contain_text(chosen)
        expect(shown).to_be_visible()
        expect(hidden).to_be_hidden()
    assert page.evaluate(DEAD_LINKS) == []


def test_what_was_not_run_is_counted_with_its_reason_and_a_command_to_copy(show, mine):
    page = show(mine)
    expect(page.locator(".totals")).to_contain_text("3 more were not run (2 opt-in, 1 not for this target).")
    row = page.locator(".matrix tr", has_text="new-key")
    expect(row).to_contain_text("breaks a call from the target to the provider, and the target made no such call")
    row.get_by_role("link", name="Not run: opt-in").click()
    group = page.locator(".unplayed:focus-within")
    expect(group).to_be_in_viewport()
    expect(group.locator("li:visible")).to_have_count(0)
    group.get_by_text("since they are opt-in").click()
    expect(group.locator("li:visible")).to_have_text(["key-expired", "new-key"])
    expect(page.locator("#not-run")).to_contain_text("1 scenario, since the target has no webhook.")
    assert page.locator(".command + .copy").count() == page.locator(".command").count() > 3
    group.get_by_role("button", name="Copy").click()
    page.get_by_role("searchbox").press("ControlOrMeta+v")
    expect(page.get_by_role("searchbox")).to_have_value(OPT_IN)


def test_a_search_that_stopped_early_has_no_green_tick(show, tmp_path):
    started, *rest, end = (each for each in saved_events() if (each["case"] or "fixed/").startswith("fixed/"))
    rest = [each for each in rest if each["type"] != "target.described" or each["name"] == "fixed"]
    line = "fixed: stopped early. It covered 142 of 616 with 1 fault. Not played: 474 schedules."
    summary = write_pack(write_trace(tmp_path, [started | {"command": "explore"}, *rest, end | {"coverage": [line]}]))
    assert summary.exit_code == 0
    page = show(tmp_path)
    expect(page.locator("h1.inconclusive")).to_have_text(
        "?No violation in what was tested, but the search stopped early"
    )
    expect(page.locator("#overview .stopped")).to_contain_text("142 of 616")
    expect(page.locator("#overview .stopped")).to_be_in_viewport()
    expect(page.locator("details", has_text="Not tested").get_by_text("474 schedules")).to_be_visible()


def test_the_findings_of_a_search_differ_and_link_to_their_case_and_file(show, searched):
    page = show(searched)
    found = page.locator("#found li")
    expect(found).to_contain_text(["0 faults", "POST /charges arrives, and then the tool is killed"])
    for item in found.all():
        case, file = item.get_by_role("link").all()
        name = case.inner_text()
        assert unquote(urlparse(file.evaluate("(link) => link.href")).path) == f"{searched}/found/{name}.yaml"
        case.click()
        expect(page.locator(".case:visible .where")).to_have_text(f"fresh-key in {name}")
        page.go_back()
    files = page.eval_on_selector_all("a[href$='.yaml']", "(links) => links.map((a) => a.getAttribute('href'))")
    assert [name for name in files if not (searched / name).is_file()] == []
    assert page.evaluate(DEAD_LINKS) == []


def test_a_case_says_what_broke_and_its_fix_above_the_diagram_and_calls_its_ledger_final(show, drawn):
    case = show(drawn, "seeded/lost-after-commit").locator(".case:visible")
    headings = [top(case.get_by_role("heading", name=name)) for name in ("What broke", "Likely cause and fix")]
    assert max(headings) < top(case.locator("figure"))
    expect(case.get_by_role("heading", name="final ledger")).to_be_visible()
    expect(case).to_contain_text("Run this in the folder in which paylab was started")


def test_the_fix_stands_above_the_statements_of_a_forced_schedule(show, tmp_path, monkeypatch):
    forced = ForcedSchedule(scenario="race", family="race", statement="commit", fault="held", request="a", others="b")
    monkeypatch.setattr(judge, "forced_schedule", lambda *_: forced)
    write_pack(
        write_trace(tmp_path, [each for each in saved_events() if each["case"] in (None, "shop-seeded/late-success")])
    )
    case = show(tmp_path, "shop-seeded/late-success").locator(".case:visible")
    assert (
        top(case.get_by_text("Likely cause and fix")) < top(case.locator(".statements")) < top(case.locator("figure"))
    )
    expect(case.locator(".statements code")).to_have_text("commit")


def test_every_wrong_state_is_marked(show, tmp_path):
    """The refunded order that ends as paid had wrong credits before anything was paid, too."""
    events = [each for each in saved_events() if each["case"] in (None, "shop-seeded/late-success")]
    first = next(each for each in events if each["type"] == "app.state" and each["state"]["status"] == "pending")
    first["state"]["credits"] = 7
    (finding,) = write_pack(write_trace(tmp_path, events)).findings
    assert [each.observed for each in finding.violations] == ['status "pending", credits 7']
    alarms = show(tmp_path, "shop-seeded/late-success").locator(".case:visible .alarm")
    expect(alarms).to_contain_text(["stores credits 7", "expected status refunded"])


def test_the_filter_searches_causes_and_shows_only_what_it_applies(show, drawn):
    page = show(drawn)
    rows = page.locator(".matrix tbody tr:visible")
    every = rows.count()
    page.get_by_role("searchbox").fill("provider key changed")
    expect(rows.filter(has_text="lost-after-commit")).to_have_count(1)
    expect(rows.filter(has_text="late-success")).to_have_count(0)
    page.get_by_label("Verdict").select_option("violated")
    page.goto("about:blank")
    for come_back in (page.go_back, page.reload):
        come_back()
        is_set = page.get_by_role("searchbox").input_value() or page.get_by_label("Verdict").input_value()
        assert bool(is_set) == (rows.count() < every)


def test_column_headings_stay_in_view(show, drawn):
    page = show(drawn)
    table = page.locator(".matrix").first
    table.evaluate("(table) => scrollBy(0, table.querySelector('tbody').getBoundingClientRect().top + 60)")
    assert top(table.locator("tbody")) < 0
    expect(table.locator("thead th").last).to_be_in_viewport(ratio=0.9)


def test_back_closes_a_line_and_leaves_its_case_where_it_was(show, drawn):
    page = show(drawn)
    page.locator("a.cell[href='#seeded/lost-after-commit']").click()
    case, dialog = page.locator(".case:visible"), page.get_by_role("dialog")
    for close in (page.go_back, page.get_by_role("button", name="Close").click, lambda: page.keyboard.press("Escape")):
        case.locator("a.row").last.click()
        expect(dialog).to_be_visible()
        before = top(case)
        close()
        expect(dialog).to_be_hidden()
        assert top(case) == before < 0
    page.go_back()
    expect(page.locator("h1")).to_be_visible()


def test_a_link_to_an_unknown_case_says_so(show, mine):
    page = show(mine, "seeded/<i>gone")
    expect(page.get_by_role("alert")).to_contain_text("This page has no case or line “seeded/")
    page.evaluate("location.hash = 'fixed/new-key'")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator(".cell:focus")).to_contain_text("Skipped")


def test_code_is_shown_as_code(show, mine):
    page = show(mine)
    expect(page.locator("#known code")).to_have_text("paylab accept")
    page.evaluate("document.querySelectorAll('script, style, pre, .trace').forEach((each) => each.remove())")
    assert "`" not in page.locator("body").text_content()
