"""Names the mistakes that people make when they type or paste YAML and JSON. The parser's own words rarely do."""

import re

import yaml

from paylab import limits

TOO_DEEP = f"nesting is over the limit of {limits.NESTING_DEPTH} levels."

_SHOWN_CHARACTERS = 60
_SEARCHED_CHARACTERS = 1000
_ODD_SPACES = "\u00a0\u2007\u200b\u202f\u3000\ufeff"
_CURLY_QUOTES = "\u201c\u201d\u201e\u2018\u2019"
_ODD_SPACE = "there is a no-break or invisible space here, as in text from a web page. Type a plain space."
_CURLY = 'YAML and JSON do not read curly quotes as quotes. Type straight ones: ".'
_SLASHES = "a comment starts with `#` here, not with `//` or `/*`."
_BACKSLASH = "a backslash in double quotes starts an escape. Use single quotes, or write `\\\\`."
_NO_COLON = "a key is followed by a colon and a space, as in `key: value`."
_SLASHED_LINE = re.compile(r"\s*(//|/\*)")

# These parse, and would silently become part of a key or a value.
_IN_UNQUOTED_TEXT = (
    (re.compile(f"^[{_ODD_SPACES}]|[{_ODD_SPACES}]$|:[{_ODD_SPACES}]|^-[{_ODD_SPACES}]"), _ODD_SPACE),
    (re.compile(f"^[{_CURLY_QUOTES}](.*[{_CURLY_QUOTES},]|[^{_CURLY_QUOTES}]*)$"), _CURLY),
    (re.compile(r"^([\w.-]+ +)?(//|/\*) "), _SLASHES),
)
# By the parser's own words.
_IN_PROBLEM = (
    ("nesting depth", TOO_DEEP),
    ("another document", "a second document starts here, and a file holds one. Remove the `---`."),
    ("undefined alias", "no anchor above has this alias's name. Put text that starts with `*` in quotes."),
    ("escape", _BACKSLASH),
    ("hexdecimal", _BACKSLASH),
)
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'|(^|\s)#.*")
# By what a line holds outside quotes and comments. First match wins.
_IN_LINE = (
    (re.compile(r"^\s*```"), "this is a Markdown code fence. Remove it."),
    (re.compile(r"^(<{7}|={7}|>{7})"), "this is the marker of a merge conflict. Resolve the conflict."),
    (re.compile(r"(^|\s)(//|/\*)"), _SLASHES),
    (re.compile(f"[{_ODD_SPACES}]"), _ODD_SPACE),
    (re.compile(f"[{_CURLY_QUOTES[:3]}]"), _CURLY),
    (re.compile(r"^ *\t\s*[^\s\"{}\[\]]"), "the line is indented with a tab. YAML takes only spaces."),
    (re.compile(r"\{\w+\}[^\s,\]}]|[^\s,\[{]\{\w+\}"), "put a value that has a placeholder in it in quotes."),
    (re.compile(r"(^|[:,\[-]\s*)\s[@`%*&]|\[[@`%*&]"), "put a value that starts with @, `, %, * or & in quotes."),
    (re.compile(r"^[^{\[]*: [^{\[]*:( |$)"), "put a value that has `: ` in it in quotes, or start a new line."),
    (re.compile(r"^[\s-]*[\w-]+(:\w|\s*=)"), _NO_COLON),
)


def shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."


def in_scalar(text: str, *, quoted: bool) -> str | None:
    return None if quoted else next((cause for pattern, cause in _IN_UNQUOTED_TEXT if pattern.search(text)), None)


def in_syntax(error: yaml.MarkedYAMLError, rows: list[str]) -> tuple[int, str]:
    """The line to look at, and what is wrong with it."""
    last = max(len(rows), 1)
    stopped = min(error.problem_mark.line + 1, last) if error.problem_mark else 1
    began = min(error.context_mark.line + 1, last) if error.context_mark else stopped
    problem, context = error.problem or "", error.context or ""
    for words, cause in _IN_PROBLEM:
        if words in problem:
            return stopped, cause
    if "quoted scalar" in context:
        return began, "a quote opens here and never closes."
    # Such a line runs on as text, and the parser stops some lines later.
    for line, row in enumerate(rows[:stopped], 1):
        if _SLASHED_LINE.match(row):
            return line, _SLASHES
    # A block begins at its first key, which tells nothing. A stray line runs on into the next one.
    suspects = (stopped, stopped - 1) if "block" in context or not context else (began, stopped)
    for line in suspects:
        row = _QUOTED.sub('""', rows[line - 1][:_SEARCHED_CHARACTERS]) if 0 < line <= len(rows) else ""
        if found := next((cause for pattern, cause in _IN_LINE if pattern.search(row)), None):
            return line, found
    if "flow" in context:
        return stopped, f"a comma, a quote or the closing bracket is missing in what opens on line {began}."
    if "simple key" in context:
        return began, _NO_COLON
    return stopped, f"this is not valid YAML or JSON: {problem}. Check the indentation and the quotes here and above."
