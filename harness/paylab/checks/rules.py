"""The versions of the rules. A pack is verified under the version that judged it, so a check can be corrected.

To change a verdict that a released trace could get: add a row under a new version, and ask for it with `Rules.has`.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Name = Literal["money-without-calls", "violation-before-skip", "nothing-stored", "baseline-works"]


class Correction(NamedTuple):
    version: int
    words: str


CORRECTIONS: dict[Name, Correction] = {
    "money-without-calls": Correction(
        2, "Money is counted in every case. Before, only a case with calls had it counted."
    ),
    "violation-before-skip": Correction(
        2, "Any proven violation stands when a later step does not apply. Before, only one in the storage did."
    ),
    "nothing-stored": Correction(
        2, "A baseline in which the target stored nothing at all is inconclusive. Before, it was violated."
    ),
    "baseline-works": Correction(
        3,
        "A baseline in which a tool does not confirm its payment, or an app does not acknowledge its events, is "
        "inconclusive. Before, it held.",
    ),
}
CURRENT_VERSION = max(correction.version for correction in CORRECTIONS.values())


@dataclass(frozen=True)
class Rules:
    version: int = CURRENT_VERSION

    def has(self, correction: Name) -> bool:
        return self.version >= CORRECTIONS[correction].version
