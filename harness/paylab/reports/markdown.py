"""`summary.md`, which also goes to the summary page of a GitHub Actions job."""

import html
import re

from paylab.checks.summary import Summary
from paylab.reports import overview, phrases, problems
from paylab.reports.templating import environment
from paylab.reports.terminal import printable

_MOST_CHARACTERS = 700
_MARKUP = re.compile(r"[\\`*_\[\]|~$#!@]|:(?=//|[\w+-]+:)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]", re.IGNORECASE)


def summary_markdown(summary: Summary) -> str:
    template = environment("paylab.reports", text=_text, printable=printable).get_template("summary.md.j2")
    return template.render(summary=summary, overview=overview, phrases=phrases, problems=problems)


def _text(text: str) -> str:
    """Shown as it is: no markup, no link and no HTML."""
    line = printable(text.strip() if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS].strip()}...")
    return html.escape(_MARKUP.sub(lambda found: f"\\{found[0]}", line), quote=False)
