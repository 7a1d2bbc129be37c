"""What a secret, a signature or personal data looks like. Every pattern is bounded, so no text can make it slow."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

Span = tuple[int, int]

# The start of a word, also straight after a URL or JSON escape.
_START = r"(?:(?<![0-9A-Za-z])|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt]))"
# Neither a config nor a Compose service may hold one.
LIVE_KEY = re.compile(rf"{_START}[srp]k_(?:org_)?(?:live|prod)_\w")
_HEADER_NAMES = r"authorization|cookie|signature"
_FIELD_NAMES = (
    r"secret(?:[_-]?key(?:_base)?)?|passw(?:or)?d|passphrase|token|credentials?|(?:api|access|private|signing)[_-]?key"
    r"|card(?:_|-|\[|%5B)?number|cvc|cvv|e-?mail|phone(?:[_-]?number)?|iban|ssn|line[12]|postal[_-]?code"
    r"|(?:first|last|full|customer|cardholder)[_-]?name"
)
_SENSITIVE_FIELD = re.compile(rf"(?:{_HEADER_NAMES}|{_FIELD_NAMES})\Z", re.IGNORECASE)
_SENSITIVE_SETTING = re.compile(
    r"secret|passw|token|credential|private|authorization|cookie|signature|(?:key|pass|pwd|auth|dsn|salt|_pat)s?\Z",
    re.IGNORECASE,
)
PLACEHOLDER = re.compile(r"\{[a-z_]+\}")
_QUOTE = r"""\\{0,3}["']"""
_ASSIGNED = rf"(?:\]|%5D)?(?:{_QUOTE})?[ \t]{{0,4}}[:=][ \t]{{0,4}}"
_QUOTED_VALUE = rf"""{_QUOTE}(?P<quoted>(?:[^"'\\\n]|\\(?!\\{{0,2}}["'])){{1,4096}}+)"""
_URL_PASSWORD = re.compile(
    r"(?::\\?/\\?/|%3A%2F%2F)[^/\s:@]{0,128}?(?::|%3A)([^/\s\"]{1,256})(?:@|%40(?![^/\s]{0,256}@))"
)

# Each with the lower-case texts of which one must be present. Looking for those is far quicker than matching.
_PATTERNS: tuple[tuple[tuple[str, ...], re.Pattern[str]], ...] = (
    (
        ("k_", "whsec_"),
        re.compile(rf"{_START}((?:[sr]k_(?:test|live|prod|org)|whsec)_(?:[\w+/=]|%2[BF]|%3D|\\/)+)"),
    ),
    (("_secret_",), re.compile(r"(?<=[A-Za-z0-9]_secret_)([A-Za-z0-9]{16,})")),
    (("bearer",), re.compile(r"[Bb]earer(?: |%20|\+)([\w.~+/=-]{8,})")),
    (("v1", "v0"), re.compile(r"v[01](?:=|%3D)([0-9a-f]{32,})|v1a?(?:,|%2C)((?:[A-Za-z0-9+/=]|%2[BF]|%3D){40,})")),
    (("private key",), re.compile(r"PRIVATE KEY-----((?:[\sA-Za-z0-9+/=]|\\[nr/]){40,})")),
    (("@", "%40"), _URL_PASSWORD),
    (
        ("@", "%40"),
        re.compile(r"(?<![\w.+-])((?:[\w.+-]|%2B){1,256}+(?:@|%40)(?:[\w-]{1,63}\.){1,6}[^\W\d_]{2,24})"),
    ),
    (
        ("authorization", "cookie", "signature"),
        re.compile(rf"(?:{_HEADER_NAMES}){_ASSIGNED}(?:b?{_QUOTED_VALUE}|(?!null\b)([^\s\"'{{\[][^\r\n\"&\\]*))", re.I),
    ),
    (
        (
            "secret",
            "pass",
            "token",
            "credential",
            "key",
            "number",
            "cv",
            "mail",
            "phone",
            "iban",
            "ssn",
            "line",
            "name",
            "postal",
        ),
        re.compile(
            rf"(?:{_FIELD_NAMES}){_ASSIGNED}(?:{_QUOTED_VALUE}|(?!(?:null|none|true|false)\b)([^\s\"'&,;{{}}\[\\]+))",
            re.I,
        ),
    ),
)
_CARD = re.compile(
    rf"{_START}[2-6]\d{{3}}(?:\d{{9,15}}|(?P<gap>[ +-]|%20)\d{{4,6}}(?P=gap)\d{{4,5}}(?:(?P=gap)\d{{4}})?)"
    r"(?![0-9A-Za-z])",
    re.ASCII,
)
_FOUR_DIGITS = re.compile(r"[2-6][0-9]{3}")
_JSON_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}


def spans(text: str) -> Iterator[Span]:
    lowered = text.lower()
    for hints, pattern in _PATTERNS:
        if any(hint in lowered for hint in hints):
            for found in pattern.finditer(text):
                if not PLACEHOLDER.fullmatch(found[found.lastindex or 0].rpartition(" ")[2]):
                    yield found.span(found.lastindex or 0)
    if _FOUR_DIGITS.search(text):
        yield from (found.span() for found in _CARD.finditer(text) if _passes_luhn(found[0].replace("%20", "")))


def is_sensitive_field(name: str) -> bool:
    return _SENSITIVE_FIELD.search(name[-40:]) is not None


def in_any_encoding(secret: str) -> re.Pattern[str]:
    """Matches the secret as it is, JSON-escaped once or twice, URL-encoded, or any mix of those."""
    return re.compile("".join(map(_spellings, secret)))


def secret_settings(config: Any, name: str = "") -> Iterator[str]:
    """The values in a target's config that its own names mark as secret: in `env`, headers, flags and URLs."""
    if isinstance(config, dict):
        for key, value in config.items():
            if key not in ("outcomes", "state", "expect", "reference"):
                named = name in ("env", "headers") or is_sensitive_field(str(key))
                yield from secret_settings(value, str(key) if named or isinstance(value, dict) else "")
    elif isinstance(config, list):
        for before, word in zip(["", *config], config, strict=False):
            if isinstance(word, str) and (assigned := re.fullmatch(r"([\w-]+)=(.+)", word)):
                yield from secret_settings(assigned[2], assigned[1])
            else:
                is_value = str(before).startswith("-") and not str(word).startswith("-")
                yield from secret_settings(word, before if is_value else "")
    elif isinstance(config, str):
        found = [form for password in _URL_PASSWORD.findall(config) for form in (password, unquote(password))]
        if _SENSITIVE_SETTING.search(name) and "idempotency" not in name.lower():
            found += [config, re.sub(r"^(?:Bearer|Basic|Token) ", "", config)]
        yield from (secret for secret in found if secret and not PLACEHOLDER.search(secret))


def _spellings(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    encoded = [
        "".join(rf"\\{{1,2}}u{unit}" for unit in units),
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode("utf-8", "surrogatepass")),
    ]
    plain = [rf"\\{{0,3}}{re.escape(character)}" if character in "\"'/\\" else re.escape(character)]
    plain += [r"\+"] if character == " " else []
    plain += [rf"\\{{1,2}}{_JSON_ESCAPES[character]}"] if character in _JSON_ESCAPES else []
    return f"(?:(?i:{'|'.join(encoded)})|{'|'.join(plain)})"


def _passes_luhn(text: str) -> bool:
    digits = [int(each) for each in reversed(text) if each.isdigit()]
    return len(digits) >= 13 and sum(digits[::2] + [sum(divmod(2 * each, 10)) for each in digits[1::2]]) % 10 == 0
