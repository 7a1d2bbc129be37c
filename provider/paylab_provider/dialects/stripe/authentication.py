"""API keys. Any secret or restricted test key is let in, and its start says whose it is."""

import re
import string

from flask import request

from paylab_provider.core.dialect import Authentication
from paylab_provider.core.records import ACCOUNTS
from paylab_provider.dialects.stripe.records import random_text

# After the prefix. Some libraries insist on the shape of a real key.
KEY_LENGTH = 24
SECOND_ACCOUNT_MARK = "tenant2"


def caller_account() -> str | None:
    credentials = request.authorization
    if credentials is None:
        return None
    secret = {"bearer": credentials.token, "basic": credentials.username}.get(credentials.type)
    match = re.match(f"[sr]k_test_({SECOND_ACCOUNT_MARK})?", secret or "")
    return match and ACCOUNTS[bool(match[1])]


def _new_key(account: str) -> str:
    mark = SECOND_ACCOUNT_MARK if account == ACCOUNTS[1] else ""
    return f"sk_test_{mark}{random_text(KEY_LENGTH - len(mark), string.ascii_uppercase + string.digits)}"


AUTHENTICATION = Authentication(
    account=caller_account,
    refusal_message="Invalid API key: send a test key that starts with sk_test_ or rk_test_",
    new_key=_new_key,
)
