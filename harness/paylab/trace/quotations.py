"""Finds a tool's reply in what a framework shows its model."""

import re

_A_WORD_OR_TWO = re.compile(r"\w+(?:[ -]\w+)?")


def quotation(block: str) -> re.Pattern[str]:
    """A reply such as `failed` is no quotation in "Tool call failed". It must be set off from the words around it."""
    if _A_WORD_OR_TWO.fullmatch(block):
        return re.compile(rf"""(?:^|(?<=[:=>"'`]))[ \t]*{re.escape(block)}(?=\.?[ \t]*(?:$|[<"'`]))""", re.MULTILINE)
    return re.compile(rf"(?:(?<!\w)|(?!\w)){re.escape(block)}(?:(?!\w)|(?<!\w))")
