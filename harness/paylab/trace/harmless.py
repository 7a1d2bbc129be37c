"""Tells what people plainly write as a setting from what could be a secret."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

# `authentication` is as long as the words of a config get.
_LONGEST_WORD = 14
# Below this, letters and digits of one case are an abbreviation, such as `k8s` or `html`.
_SHORTEST_RANDOM_RUN = 6
_LONGEST_PLAIN_VALUE = 200
# Common words that the rules for words would refuse.
_TECHNICAL = re.compile(
    r"postgresql|pgsql|graphql|https?[23]?|(?:python|sqlite|psycopg|mysql|oauth|base|latin)[0-9]{1,2}"
    r"|xm[sx][0-9]{1,5}[kmg]",
    re.I,
)
_ABBREVIATION = re.compile(r".{1,3}|[A-Z]?[a-z0-9]{1,5}|[A-Z0-9]{1,5}")
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{5}|q[^ul]|j[^aeiouws]|(?:[jqxz].*){3}", re.I)
_RUN = re.compile(r"[0-9A-Za-z]+")
_CAMEL_CASE_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
# Such as `1`, `v2` and `sha256`.
_COUNTER = re.compile(r"[0-9]{1,2}|(?:[a-z]{1,3}|[A-Z]{1,3})[0-9]{1,3}")
# A number with any unit, a version, a date, a time, an IP address, or a host with its port.
_NUMERIC = re.compile(
    r"[-+]?[0-9]{1,12}(?:\.[0-9]{1,6})?(?:%|[A-Za-z]{1,3})?"
    r"|v?[0-9]{1,4}(?:[.:][0-9]{1,5}){1,4}"
    r"|[0-9]{4}-[0-9]{2}-[0-9]{2}(?:\.[a-z]{1,12}|[T ][0-9:.]{5,15}(?:Z|[-+][0-9:]{5})?)?"
    r"|[a-z][a-z.-]{0,63}:[0-9]{2,5}"
)
_MODULE = re.compile(r"[\w-]+(?:\.[\w-]+)+(?::\w+(?:\(\))?)?|\w+:(?:app|application|main|server|create_app(?:\(\))?)")
_PATH = re.compile(r"[\w.~<>*+@-]*(?:/[\w.~<>*+@:-]*)+")
_SAYS_SECRET = re.compile(r"secret|passw", re.I)
_PIECE = re.compile(r"""[^\s"'`,;&?=:@|\\()\[\]{}<>]+""")
_STARTS_OR_ENDS_AS_A_PATH = re.compile(r"\A[/.~]|\.[a-z]{1,4}\Z")
_SYMBOL = re.compile(r"[!#$%^]")


def is_plain(value: str) -> bool:
    """Whether it is a number, a few short words, a module's name or a path, or a list of those."""
    items = (item.strip(" :*") for item in re.split("[,;]|(?<=[a-z]{3})=(?=[a-z]{3})", value))
    return len(value) <= _LONGEST_PLAIN_VALUE and all(map(_is_plain_item, items))


def random_pieces(text: str) -> Iterator[str]:
    """For a command, a URL or a path, which is mostly names: the pieces of it that nobody would have made up."""
    for piece in _PIECE.findall(text):
        parts = piece.split("/") if _STARTS_OR_ENDS_AS_A_PATH.search(piece) else [piece]
        yield from (part for part in parts if _is_random(unquote(part)))


def _is_plain_item(item: str) -> bool:
    if _NUMERIC.fullmatch(item) or (len(item) <= 2 and not _RUN.search(item)):
        return True
    if _PATH.fullmatch(item):
        return not _is_random(item)
    if _MODULE.fullmatch(item):
        return all(map(_is_phrase, re.split(r"[.:]", item.removesuffix("()"))))
    return _is_phrase(item) and not _SAYS_SECRET.search(item)


def _is_phrase(text: str) -> bool:
    """Three words make a status, such as `requires_payment_method`. With hyphens or spaces they make a passphrase."""
    if not re.fullmatch(r"[A-Za-z0-9_. -]+", text):
        return False
    words: list[str] = []
    for run in _RUN.findall(text):
        if not (_COUNTER.fullmatch(run) or _TECHNICAL.fullmatch(run) or (len(run) <= 2 and run.isalpha())):
            if not (found := _words(run)):
                return False
            words += found
    return len(_RUN.findall(text)) <= 4 and len(words) <= (3 if "_" in text else 2)


def _is_random(text: str) -> bool:
    if len(text) >= 8 and _SYMBOL.search(text) and re.search("[0-9]", text):
        return True
    return not all(
        (len(run) < _SHORTEST_RANDOM_RUN and _ABBREVIATION.fullmatch(run))
        or _TECHNICAL.fullmatch(run)
        or _NUMERIC.fullmatch(run)
        or _words(re.sub(r"[0-9]{1,2}\Z", "", run))
        for run in _RUN.findall(text)
    )


def _words(run: str) -> list[str]:
    """The words that these letters spell. There are none unless each of them reads as a word."""
    words = _CAMEL_CASE_WORD.findall(run)
    # Random letters of both cases fall into many short pieces.
    spells_it = "".join(words) == run and (len(words) == 1 or len(run) >= 3.5 * len(words) - 1)
    return words if spells_it and all(map(_is_word, words)) else []


def _is_word(word: str) -> bool:
    if len(word) < _SHORTEST_RANDOM_RUN:
        return True
    vowels = sum(letter in "aeiouy" for letter in word.lower())
    return len(word) <= _LONGEST_WORD and 5 * vowels >= len(word) - 2 and not _UNPRONOUNCEABLE.search(word)
