"""Every relative link in the manual leads to a file, and every anchor to a heading as GitHub names it."""

import re
from collections import Counter
from functools import cache
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from support.runs import ROOT


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors_of(page):
    tokens, seen = tokens_of(page), Counter()
    for heading in (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open"):
        text = "".join(part.content for part in heading.children)
        anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links(page):
    parts = (part for token in tokens_of(page) for part in token.children or [])
    for link in filter(None, (part.attrGet("href") or part.attrGet("src") for part in parts)):
        url = urlsplit(link)
        if url.scheme or url.netloc:
            continue
        goal = page.parent / unquote(url.path) if url.path else page
        if not goal.exists() or (url.fragment and goal.suffix == ".md" and url.fragment not in anchors_of(goal)):
            yield link


def test_every_link_of_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
    assert [f"{page.relative_to(ROOT)}: {link}" for page in pages for link in broken_links(page)] == []


def test_a_missing_file_picture_or_heading_is_noticed(tmp_path):
    (tmp_path / "other.md").write_text("# The `paylab` fixture\n\n```sh\n# comment\n```\n")
    (page := tmp_path / "page.md").write_text(
        "# Top\n\n[a](#top) [b](other.md#the-paylab-fixture) [c](https://example.com/x) `[d](code.md)`\n\n"
        "[e](gone.md) ![f](gone.png) [g](#bottom)\n\n| h |\n|---|\n| [i](other.md#comment) |\n"
    )
    assert list(broken_links(page)) == ["gone.md", "gone.png", "#bottom", "other.md#comment"]
