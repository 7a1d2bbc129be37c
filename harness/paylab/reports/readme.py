"""`README.txt`: what a pack holds, for somebody who has never heard of paylab."""

import textwrap

from paylab.checks.summary import Summary
from paylab.reports import overview, phrases
from paylab.reports.terminal import printable

_WIDTH = 100
_GUIDE = """\
paylab breaks the network and kills processes around a payment integration. It then judges the
integration by what a mock provider's ledger and the application's own storage hold.

To read
  review.html    Start here. Every case, with a diagram of what happened. It needs no network.
  note.pdf       Claim, method, findings and boundary on one page.
  boundary.txt   What was tested, what was assumed, and what was not tested.

The record
  trace.jsonl    Everything that was seen, one event a line, written before anything was judged.
  findings.json  The verdicts. Their `lines` point into the trace.
  logs/          What each case's services printed.
  ran/           Copies of paylab's source, the scenarios and the config. Never the target's source.
  found/         After an exploration: each failure, as a scenario that `paylab run` replays.
  sha256.json    The SHA-256 of every file but itself and the two ZIPs.

To pass on
  pack.zip       All of this.
  public.zip     Only the trace, the findings, the boundary and the manifest.
  junit.xml and summary.md are for CI.

To check
  paylab verify FOLDER_OR_ZIP

That checks every hash, then judges the trace again and compares the verdicts. It needs no network,
and runs nothing from the pack. Secrets were replaced with [redacted] before anything was written.
"""
_HASTE = "The run was cut short, so the page, the note and the ZIPs were left out. `paylab report FOLDER` adds them."


def readme_text(summary: Summary, *, in_haste: bool) -> str:
    opening = [f"{overview.headline(summary)[1]}. {phrases.totals(summary)}", *overview.cautions(summary)]
    closing = f"{overview.INTEGRITY} Compare the manifest's digest with one that its author has published."
    paragraphs = [f"paylab evidence: {overview.when(summary)}", *opening, *([_HASTE] if in_haste else [])]
    return "\n\n".join([*map(_filled, paragraphs), _GUIDE + _filled(closing)]) + "\n"


def _filled(text: str) -> str:
    return textwrap.fill(printable(text), _WIDTH)
