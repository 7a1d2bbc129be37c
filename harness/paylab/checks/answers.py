"""What an app answered to the deliveries that it did not acknowledge, in words."""

from collections.abc import Sequence

from paylab.trace.timeline import Delivery

_SHOWN_CHARACTERS = 160


def refusal_words(refused: Sequence[Delivery]) -> str:
    """`the app answered charge.refunded with 500, 6 times: "no such table"`. A failure goes before a 4xx."""
    last = max(reversed(refused), key=lambda each: not each.is_declined)
    alike = [each for each in refused if each.answer == last.answer]
    *others, final = dict.fromkeys(each.sent.event_type for each in alike)
    types = f"{', '.join(others)} and {final}" if others else final
    times = f", {len(alike)} times" if len(alike) > 1 else ""
    reply = last.ended.reply if last.ended and any(map(str.isalnum, last.ended.reply)) else ""
    shown = reply if len(reply) <= _SHOWN_CHARACTERS else f"{reply[:_SHOWN_CHARACTERS]}..."
    return f"the app answered {types} with {last.answer}{times}{f' ({shown})' if shown else ''}"
