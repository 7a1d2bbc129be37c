"""Tells by names and values which tables and columns may be drafted from."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from paylab.trace.harmless import is_plain
from paylab.trace.sensitive import is_sensitive_field

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_LABEL = re.compile(r"[^\W\d_][\w .-]{0,39}")
# Seconds since 1970, from the year 2001 on. No amount is as large.
_LEAST_TIMESTAMP = 10**9

# In the singular, as `words` gives them.
_IDS = {"id", "uuid", "guid", "pk", "ref", "reference", "number", "no", "seq", "sequence", "slug"}
_TIMES = {"at", "on", "date", "time", "timestamp", "ts", "ms", "until", "since", "year", "month", "day"}
_BOOKKEEPING = {"attempt", "retry", "try", "version", "revision", "lock", "previous", "prev", "old", "delivery"}
_SECRETS = {"secret", "password", "key", "hash", "salt", "otp", "pin", "code", "token", "nonce", "cookie"}
_LOGS = {"log", "audit", "history", "webhook", "processed", "seen", "handled", "dedup", "dedupe", "idempotency"}
# Only as the last word, since `event_tickets` and `job_postings` are goods.
_LISTS_OF_WORK = {
    "event", "hook", "inbox", "job", "queue", "task", "migration", "cache", "lock", "trail", "activity", "metric",
    "timeline", "note", "change",
}  # fmt: skip
_SENT = {"outbox", "mail", "email", "receipt", "shipment"}
_STATUSES = {"status", "state", "active", "paid", "access", "plan", "tier", "entitled", "premium", "pro", "subscribed"}
_GRANTS = {"credit", "balance", "point", "token", "coin", "quota", "wallet", "grant", "granted", "minute"}


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """Of a name in any style, in lower case and in the singular."""
    found = (word.lower() for word in _WORD.findall(name))
    return tuple(
        re.sub(r"(?<=[a-z]{2})ies\Z", "y", each) if each.endswith("ies") else _singular(each) for each in found
    )


def _singular(word: str) -> str:
    return word[:-1] if len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us")) else word


def is_id(name: str) -> bool:
    return not _IDS.isdisjoint(words(name)[-1:])


def is_time(name: str, values: Collection[Any]) -> bool:
    """A flag such as `cancel_at_period_end` is none."""
    return not _TIMES.isdisjoint(words(name)[-1:]) or any(map(_is_a_time, values))


def _is_a_time(value: Any) -> bool:
    return bool(_DATE.match(value)) if isinstance(value, str) else (value or 0) >= _LEAST_TIMESTAMP


def is_log(table: str) -> bool:
    """A `credit_history` is the app's books."""
    own = words(table)
    return not (_LOGS.isdisjoint(own) and _LISTS_OF_WORK.isdisjoint(own[-1:])) and not names_a_grant(table)


def reads_as_a_log(table: str, values: Iterable[Any]) -> bool:
    """Its rows have sentences or JSON in them, and its name does not say that they are sent or granted."""
    has_text = any(isinstance(each, str) and re.search(r"[^\W\d] |\A[{\[].", each) for each in values)
    return has_text and _SENT.isdisjoint(words(table)) and not names_a_grant(table)


def names_a_status(column: str) -> bool:
    return not _STATUSES.isdisjoint(words(column))


def names_a_grant(name: str) -> bool:
    return not _GRANTS.isdisjoint(words(name))


def is_label(value: Any) -> bool:
    """A word or two, such as a status, and so neither an id nor free text."""
    return isinstance(value, str) and bool(_LABEL.fullmatch(value)) and is_plain(value)


def why_left_out(column: str, values: Collection[Any]) -> str | None:
    """`values` are those in the rows of the orders, without null."""
    own = set(words(column))
    # `tokens` is something that is sold, and `status_code` is a status.
    is_sold = column.lower().endswith("tokens") or (names_a_grant(column) and len(own & _GRANTS) > 1)
    is_harmless = (is_sold and all(type(each) is int for each in values)) or own == {"status", "code"}
    if (is_sensitive_field(column) or own & _SECRETS) and not is_harmless:
        return "secret"
    if is_id(column):
        return "id"
    if is_time(column, values):
        return "time"
    return "bookkeeping" if (own & _BOOKKEEPING and not own & {"status", "state"}) or "previous" in own else None
