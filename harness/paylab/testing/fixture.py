"""What the `paylab` fixture gives a test."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from paylab.config.ask import DEFAULT_CURRENCY
from paylab.evidence.folder import TRACE
from paylab.play.faults import Armed
from paylab.play.waiting import polls
from paylab.runner.manual_lab import ManualLab, manual_lab
from paylab.stages.base import Runtime
from paylab.trace import events as ev

# The proof may come after the block: a caller can give up on a lost response long before the proxy closes.
_PROOF_TIMEOUT_S = 10
_HOLD_TIMEOUT_S = 30


@dataclass(frozen=True)
class Ledger:
    """The money that the test's code moved. What `seed_payment` made is left out."""

    charges: list[ev.Movement]
    refunds: list[ev.Movement]


class ActiveFault:
    def __init__(self, lab: ManualLab, armed: Armed) -> None:
        self._lab, self._armed = lab, armed

    def wait_until_held(self, timeout_s: float = _HOLD_TIMEOUT_S) -> None:
        """For a call that runs in another thread: returns once its request has got as far as the fault lets it."""
        __tracebackhide__ = True
        if not any(self._lab.is_holding(self._armed) for _ in polls(timeout_s)):
            pytest.fail(f"No request reached {self._armed.fault.kind} within {timeout_s:g} s.")


class Paylab:
    """Use it from the test's own thread. The code under test may run in any thread or process."""

    def __init__(self, lab: ManualLab, trace_path: Path) -> None:
        self._lab = lab
        self.provider_url = lab.provider_url
        self.provider_direct_url = lab.provider_direct_url
        self.provider_key = lab.lab.keys[1]
        self.second_tenant_key = lab.lab.keys[2]
        self.trace_path = trace_path

    @property
    def ledger(self) -> Ledger:
        """As it is now, once open requests have ended."""
        moved = [movement for movement in self._lab.ledger().movements if not movement.seeded]
        charges = [movement for movement in moved if movement.kind == "charge"]
        return Ledger(charges, [movement for movement in moved if movement.kind == "refund"])

    @property
    def requests(self) -> list[ev.TapRequest]:
        """Those that went to `provider_url`, whether or not they got through."""
        self._lab.lab.sync()
        return self._lab.lab.recorder.of(ev.TapRequest)

    def lose_response(self, **settings: Any) -> AbstractContextManager[ActiveFault]:
        """In the block, each POST is carried out and its answer is lost."""
        return self.fault("lose-response", **settings)

    def lose_request(self, **settings: Any) -> AbstractContextManager[ActiveFault]:
        """In the block, no POST reaches the provider."""
        return self.fault("lose-request", **settings)

    @contextmanager
    def fault(self, kind: str, **settings: Any) -> Iterator[ActiveFault]:
        """The fault is on for the block, and lets go of what it holds at the end. If it never fired, the test fails."""
        __tracebackhide__ = True
        armed = self._lab.switch_on(kind, settings)
        try:
            yield ActiveFault(self._lab, armed)
        except Exception:
            # A `pytest.raises` round the block would otherwise take any error for the fault's.
            self._prove(armed)
            raise
        else:
            self._prove(armed)
        finally:
            self._lab.switch_off(armed)

    def seed_payment(self, amount: int, currency: str = DEFAULT_CURRENCY) -> dict[str, Any]:
        """A payment to refund. Its Stripe ids are `id` and `charge_id`, and its native id is `charge`."""
        return self._lab.seed_payment(amount, currency)

    def resolve(self, outcome: str = "succeeded") -> None:
        """End every `processing` payment and pending refund, as `succeeded` or `failed`."""
        self._lab.resolve(outcome)

    def advance_clock(self, seconds: int) -> None:
        """Move the provider's clock on. Its keys expire after 24 hours."""
        self._lab.advance_clock(seconds)

    def _prove(self, armed: Armed) -> None:
        __tracebackhide__ = True
        self._lab.switch_off(armed)
        if self._lab.took_nothing(armed):
            seen = ", ".join(dict.fromkeys(f"{request.method} {request.path}" for request in self.requests))
            hint = f"The proxy has seen {seen}." if seen else "Does your code use `paylab.provider_url`?"
            pytest.fail(f"{armed.fault.kind} never fired: no request in the block was one that it takes. {hint}")
        if not any(self._lab.has_fired(armed) for _ in polls(_PROOF_TIMEOUT_S + armed.fault.hold_ms / 1000)):
            pytest.fail(f"{armed.fault.kind} never fired: no witness saw it take effect. See {self.trace_path}.")


@contextmanager
def paylab_for_a_test(runtime: Runtime, folder: Path) -> Iterator[Paylab]:
    with manual_lab(runtime, folder) as lab:
        yield Paylab(lab, folder / TRACE)
        lab.lab.sync()
        answers = lab.lab.recorder.of(ev.ProviderAnswered)
        for detail in dict.fromkeys(answer.detail for answer in answers if answer.result == "unmodelled"):
            warnings.warn(f"paylab's provider lacks this, and refused the request: {detail}", stacklevel=1)
