"""`README.txt`: what a pack holds, for somebody who has never heard of paylab."""

import textwrap

from paylab.checks.summary import Summary
from paylab.reports import overview, phrases
from paylab.reports.templating import environment
from paylab.reports.terminal import printable

_WIDTH = 100


def readme_text(summary: Summary, *, in_haste: bool) -> str:
    templates = environment("paylab.reports", filled=lambda text: textwrap.fill(printable(text), _WIDTH))
    template = templates.get_template("README.txt.j2")
    return template.render(summary=summary, in_haste=in_haste, overview=overview, phrases=phrases)
