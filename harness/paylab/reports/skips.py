"""Why a case was skipped, in plain words and with what would make it run. The trace keeps the lab's own terms."""

import re

# A reason that matches none is plain as it is.
_PLAINER = (
    (
        r"the target makes no request that \S+ could hit",
        "this scenario breaks a call from the target to the provider, and the target made no such call",
    ),
    (
        r"the target makes no statement that \S+ could hit",
        "this scenario disturbs one SQL statement, and the target did not send it this time",
    ),
    (
        r"the target makes no call back to the provider about a payment",
        "the app never calls the provider while it handles an event, so there is no call to break",
    ),
    (
        r"`expect` has no rule for (`\w+`)",
        r"the config does not say what should be stored in this state: add the rule \1 under `expect`",
    ),
    (r"the target has no (`\w+`)", r"this scenario needs \1, which the target's config does not have"),
    (r"(`[\w.]+`) takes no (`\{\w+\}`)", r"this scenario varies \2, which the config does not pass to \1"),
    (
        r"with `amount: any`, nothing tells the target an order's price",
        "the app takes any amount as the price (`amount: any`), so no payment can be too small",
    ),
    (r"the config lists it under `skip`", "the config lists it under `skip`: remove it there to run it"),
)


def plainly(reason: str) -> str:
    return next((found.expand(words) for terms, words in _PLAINER if (found := re.fullmatch(terms, reason))), reason)
