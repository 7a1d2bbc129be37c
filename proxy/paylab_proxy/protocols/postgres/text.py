"""Turns SQL into a text with no value in it, which is the same each time that the target sends that statement."""

import hashlib
import re
from typing import NamedTuple

VALUE = "?"
_LONGEST_TEXT, _KEPT_HEAD, _KEPT_TAIL = 600, 380, 180

# All but ASCII counts as a letter. These classes say what is left out, since a wide range takes long to compile.
_LETTER = r"[^\x00-@\[-^`{-\x7f]"
_LETTER_OR_DIGIT = r"[^\x00-/:-@\[-^`{-\x7f]"
# A string goes on in the next one, under the same rules, if only space with a line break stands between them.
_GOES_ON = r"[ \t\f\v]*+(?:--[^\n\r]*+)?[\n\r](?:[ \t\n\r\f\v]++|--[^\n\r]*+)*+"
_PLAIN, _ESCAPED = (rf"'(?:{inside}|''|'{_GOES_ON}')*+(?:'|\Z)" for inside in (r"[^']++", r"[^'\\]++|\\.?"))
_QUOTED, _WORD = r'"(?:[^"]++|"")*+"', rf"{_LETTER}(?:{_LETTER_OR_DIGIT}++|\$)*+"
_DOLLARS = rf"\$(?:{_LETTER}{_LETTER_OR_DIGIT}*+)?\$"
_TOKEN = re.compile(rf"([ \t\n\r\f\v]*+)(?:({_QUOTED})|({_WORD})|(.))")


def _syntax(string: str) -> re.Pattern[str]:
    """SQL up to a value or a comment, and then that. What is left open runs to the end, and is never taken for SQL."""
    return re.compile(
        rf"""
        (?P<sql> (?: (?! [EeBbXxNn]?' | [Uu]&' | {_DOLLARS} | [$.]?[0-9] | -- | /\* ) (?:{_QUOTED}|{_WORD}|[^"]) )*+ )
        (?: (?P<comment> /\* | --[^\n\r]*+ )
          | (?P<value> [Ee]{_ESCAPED} | (?:[BbXx]|[Uu]&){_PLAIN} | [Nn]?{string} | ".*
            | (?P<dollars> {_DOLLARS} ) .*? (?:(?P=dollars)|\Z)
            | \$[0-9]++ | \.?[0-9] (?:[eE][+-]|[0-9A-Za-z_.])*+ ) )?
        """,
        re.DOTALL | re.VERBOSE,
    )


# By whether a backslash escapes in every string, as it does with `standard_conforming_strings` off.
_SYNTAXES = {False: _syntax(_PLAIN), True: _syntax(_ESCAPED)}
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_ONE_VALUE = r"\?(?:::\w++(?:\[\])*+)?"
_LIST_OF_VALUES = re.compile(rf"(\b(?:in ?\(|array ?\[) ?{_ONE_VALUE})(?: ?, ?{_ONE_VALUE})++")
_EQUAL_ROWS = re.compile(r"(\([^()]*+\))(?: ?, ?\1)++")
# After these, the driver makes a name up anew each time.
_NAMING_WORDS = ("savepoint", "release", "deallocate", "declare", "fetch", "move", "close")
_SETTINGS_WITH_NO_VALUE = ("transaction", "characteristics", "constraints")
_OWNERS_OF_SETTINGS = ("role", "user", "database", "system")
_CONSTANTS = ("true", "false", "null")
_OPERATORS = frozenset("=<>+-*/%")
_BEFORE_A_SIGN = _OPERATORS | {"(", "[", ",", "select", "between", "and", "or", "when", "then", "else", "limit"}


class Token(NamedTuple):
    # A word is in lower case, and a value is VALUE.
    text: str
    is_name: bool
    follows_space: bool


def without_values(sql: str, *, backslash_escapes: bool = False) -> str:
    """VALUE takes the place of each literal and parameter, and a space that of each comment."""
    syntax, parts, at = _SYNTAXES[backslash_escapes], list[str](), 0
    while at < len(sql) and (found := syntax.match(sql, at)):
        parts += found["sql"], VALUE if found["value"] else " "
        at = _end_of_comment(sql, found.end()) if found["comment"] == "/*" else found.end()
    return "".join(parts)


def tokens_of(sql: str) -> list[list[Token]]:
    """Those of each of its statements. `sql` has been through `without_values`."""
    statements: list[list[Token]] = [[]]
    for space, quoted, word, other in _TOKEN.findall(sql.rstrip(" \t\n\r\f\v")):
        token = Token(quoted or word.lower() or other, not other, bool(space))
        own = statements[-1]
        if token.text == ";":
            statements.append([])
        elif own and (token.text == VALUE or (token.text in _CONSTANTS and own[-1].text not in ("is", "not"))):
            if len(own) > 1 and own[-1].text == "-" and own[-2].text in _BEFORE_A_SIGN:
                own.pop()
            own.append(Token(VALUE, False, _is_spaced(own[-2:])))
        else:
            own.append(token)
    return [_without_bare_values(each) for each in statements if each]


def spelt(statements: list[list[Token]]) -> str:
    """A long text is shortened, and a digest then keeps it apart from others."""
    text = "; ".join("".join(" " * token.follows_space + token.text for token in each).lstrip() for each in statements)
    text = _EQUAL_ROWS.sub(r"\1", _LIST_OF_VALUES.sub(r"\1", text))
    if len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[:_KEPT_HEAD]} ... {text[-_KEPT_TAIL:]} #{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def _is_spaced(before: list[Token]) -> bool:
    """Drivers put a space before some values, so only what stands before a value may decide that."""
    if before[-1].text in _OPERATORS:
        return any(token.follows_space for token in before if token.text in _OPERATORS)
    return before[-1].text not in ("(", "[")


def _end_of_comment(sql: str, at: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(sql, at):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(sql)


def _without_bare_values(tokens: list[Token]) -> list[Token]:
    """In a few statements, a value needs no quotes."""
    words, value = [token.text for token in tokens], Token(VALUE, False, True)
    alters_a_setting = words[0] == "alter" and "set" in words and words[1] in _OWNERS_OF_SETTINGS
    if alters_a_setting or (
        words[0] == "set" and ("." in words or set(words[1:3]).isdisjoint(_SETTINGS_WITH_NO_VALUE))
    ):
        sign = next((index for index, word in enumerate(words) if word in ("=", "to")), len(words) - 2)
        return [*tokens[: max(sign, 0) + 1], value]
    if words[0] == "declare":
        return [tokens[0], value, *tokens[2:]]
    if words[0] in _NAMING_WORDS or (words[0] == "rollback" and "to" in words):
        return [*tokens[: max(len(tokens) - 1, 1)], value]
    return tokens
