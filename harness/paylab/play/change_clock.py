"""Gives each change at the provider a later second than the last, and none a second that has not come yet.

Apps order events by `created`, which is in whole seconds, and compare it with their own clock. So the provider's clock
starts a little behind, and gains a second with each change. Once the target has made a payment itself, an event from
before that would be as wrong, so the clock catches up, and changes wait for the next real second. Only a change that
takes time, such as a renewal, puts the clock ahead, as a provider's own test clock would be.
"""

import time

from paylab.config.scenario import Scenario
from paylab.config.target import Target
from paylab.play.lab import Lab

# Well inside the five minutes after which an app may take an event for a replay.
_MOST_BEHIND_S = 120


class ChangeClock:
    def __init__(self, lab: Lab, target: Target, scenario: Scenario, refunds: bool) -> None:
        """`refunds` says that its calls ask for refunds, of payments that the lab makes first."""
        self._lab = lab
        self._spaces_changes = bool(target.webhook) and not scenario.same_second
        # Events that are meant to meet may share a second, which spares many tries their waits.
        self._waits = scenario.tries == 1
        payments = {(step.about.order, step.purchase) for step in scenario.steps if step.about}
        seeded = {(ask.tenant, ask.payment) for ask in scenario.asks_made if refunds}
        changes = sum(bool(step.about and not step.open) for step in scenario.steps) + len(payments) + 2 * len(seeded)
        is_behind = self._spaces_changes and changes and not target.checkout
        self.behind_s = min(changes * scenario.tries + 1, _MOST_BEHIND_S) if is_behind else 0
        self._last_second = 0
        self.is_ahead = False

    def stop_spacing(self) -> None:
        self._spaces_changes = False

    def before_change(self) -> None:
        if not self._spaces_changes:
            return
        if self.behind_s or self.is_ahead:
            self._advance(1)
        elif self._waits:
            time.sleep(max(self._last_second + 1 - time.time(), 0))

    def after_change(self) -> None:
        self._last_second = int(time.time())

    def catch_up(self) -> None:
        """Before the target is asked to move money."""
        if self.behind_s:
            self._advance(self.behind_s)

    def _advance(self, seconds: int) -> None:
        self.behind_s = max(self.behind_s - seconds, 0)
        self._lab.ask_provider("POST", "/clock", {"advance_s": seconds})
