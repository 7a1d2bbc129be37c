"""One real run of a tool that leaks and that answers in markup, and all that the run leaves behind."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from pypdf import PdfReader

from support.browser import opened
from support.packs import command, files_of
from support.runs import run

HTML = "</script></pre></svg><img src=x onerror=alert(1)><script>alert(2)</script>"
MARKDOWN = "[click](http://127.0.0.1/) ![](x) **bold** `code` | cell | ``` www.example.com ]]> {{ 7*7 }}"
MARKUP = f"{HTML} \x1b[2J\x1b]0;title\x07\x00\u202e\uffff\n# {MARKDOWN}"
PLAIN = 'planted "list/ed" é&secret'
CONFIG = {
    "secrets": ["PLAIN", "charge"],
    "targets": {
        "leaky": {
            "kind": "http",
            "command": [sys.executable, "-S", "indiscreet_tool.py", "--token", "planted-in-a-flag"],
            "provider": "native",
            "env": {
                "HOST": "{host}",
                "PORT": "{port}",
                "URL": "{provider_url}",
                "KEY": "{provider_key}",
                "PLAIN": PLAIN,
                "SIGNING_SECRET": "planted-by-its-name",
                "DATABASE": "postgresql://shop:planted-in-a-url@db/shop",
            },
            "headers": {"X-Api-Key": "planted-in-a-header"},
            "charge": {"method": "POST", "path": "/pay", "json": {"order": "{key}", "amount": "{amount}"}},
            "outcomes": [{"status": 200, "outcome": "succeeded"}, {"status": 502, "outcome": "unknown"}],
        }
    },
}
SCENARIO = """\
name: mine
asks: Is it <b>paid</b> once?  # planted-by-its-name
steps:
  - call: {faults: [reset-response]}
  - retry
"""


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leaky")
    shutil.copy(Path(__file__).with_name("indiscreet_tool.py"), folder)
    (folder / "markup.txt").write_text(MARKUP)
    (folder / "paylab.yaml").write_text(json.dumps(CONFIG))
    (folder / "mine.yaml").write_text(SCENARIO)
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-C", folder]
    for arguments in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "first"]):
        subprocess.run([*git, *arguments], check=True)
    return run(folder, "-c", "paylab.yaml", "--scenario", "mine.yaml", env={"GITHUB_STEP_SUMMARY": f"{folder}/step.md"})


def test_the_double_charge_is_caught_though_charge_is_a_secret(leaky):
    assert leaky.verdicts == {("leaky", "mine"): "violated"}, leaky.output
    assert [entry["kind"] for entry in leaky.findings["leaky", "mine"]["ledger"]] == ["charge", "charge"]
    assert leaky.findings["leaky", "mine"]["violations"][0]["cause"] == "key-changed"
    assert command("verify", leaky.folder).exit_code == 0


def test_a_planted_secret_appears_nowhere(leaky):
    texts = files_of(leaky.folder) | {"console": leaky.output.encode()}
    texts["note"] = PdfReader(leaky.folder / "note.pdf").pages[0].extract_text().encode()
    for name in ("pack.zip", "public.zip"):
        with zipfile.ZipFile(leaky.folder / name) as archive:
            texts |= {f"{name}/{entry}": archive.read(entry) for entry in archive.namelist()}
    secrets = re.compile(rb"planted(-in|-by|\.person|[ +]\W*(22|quot;|34;)?list)|4242 4242|sk_test_[A-Z0-9]{8}")
    assert secrets.search(PLAIN.encode())
    assert [name for name, data in texts.items() if secrets.search(data)] == []
    assert texts["logs/leaky/mine/target.log"].count(b"[redacted]") >= 10


def test_the_pack_holds_what_ran_and_none_of_the_users_source(leaky):
    manifest = json.loads((leaky.folder / "sha256.json").read_text())
    for name in ("paylab/checks/invariants/at_most_once.py", "paylab_provider/core/ledger.py", "paylab_proxy/tap.py"):
        assert f"ran/source/{name}" in manifest["files"]
    assert any(name.startswith("ran/scenarios/own/mine.") for name in manifest["files"])
    assert json.loads((leaky.folder / "ran/config.json").read_text())["targets"]["leaky"]["env"]["PORT"] == "{port}"
    assert not any(b"gives away every secret" in data for data in files_of(leaky.folder).values())
    assert re.fullmatch(r"[0-9a-f]{40}", manifest["commits"]["leaky"])
    assert {"paylab", "python"} <= set(manifest["versions"])


def test_no_output_holds_a_control_character(leaky):
    names = ("README.txt", "boundary.txt", "summary.md", "junit.xml", "review.html", "findings.json", "trace.jsonl")
    for text in (leaky.output, *((leaky.folder / name).read_text() for name in names)):
        assert not re.search("[\x00-\x08\x1b\u202e\uffff]", text)
    assert r"\x1b[2J" in leaky.output


def test_the_reply_stays_text_in_junit_and_markdown(leaky):
    failure = ElementTree.parse(leaky.folder / "junit.xml").find(".//failure")
    assert HTML in failure.text
    assert MARKDOWN in failure.text
    tokens = MarkdownIt("commonmark").enable("table").parse((leaky.folder.parent / "step.md").read_text())
    inline = [child for token in tokens for child in token.children or []]
    assert not {token.type for token in (*tokens, *inline)} & {"html_block", "html_inline", "link_open", "image"}
    assert any(HTML in token.content and MARKDOWN in token.content for token in inline if token.type == "text")
    # GitHub makes links of bare addresses too, which this parser does not.
    assert not re.search(r"://|www\.", (leaky.folder.parent / "step.md").read_text().replace(r"\:", ""))


def test_the_reply_stays_text_in_the_browser(leaky):
    with opened(leaky.folder, "leaky/mine") as page:
        assert HTML in page.locator(".facts pre").first.inner_text()
        assert "Is it <b>paid</b> once?" in page.locator(".case header").inner_text()
        page.get_by_role("link", name="call 2 says succeeded").click()
        assert HTML in page.get_by_role("dialog").inner_text()
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
