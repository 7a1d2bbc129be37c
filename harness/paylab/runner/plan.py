"""One case to be run, and the interface of whatever plays it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from paylab.config.scenario import Scenario
from paylab.config.target import BaseTarget
from paylab.play.host import Host
from paylab.trace.case import Case
from paylab.trace.vocabulary import MoneyKind


@dataclass(frozen=True)
class Plan:
    target: BaseTarget
    scenario: Scenario
    # The scenario's name, with a suffix for a variant of it.
    name: str
    operation: MoneyKind | None = None
    order: tuple[int, ...] = ()
    is_baseline: bool = False
    probe: bool = False
    trial: bool = False
    # Tells this play from others of the same scenario in one run.
    label: str = ""
    # What the family learnt from the target's baseline.
    learnt: Any = None

    def numbered(self, number: int) -> "Plan":
        """With a scenario of its own, in which the faults on `each` request take that one."""
        scenario = self.scenario.model_copy(deep=True)
        for fault in scenario.all_faults:
            if fault.request == "each":
                fault.request = number
        return replace(self, scenario=scenario, name=f"{self.name}.{number}", order=(*self.order, number))


class Family(ABC):
    """How one kind of scenario is fitted to a target and played."""

    # The scenario with no fault, which a target must get through before anything else is judged.
    baseline: str

    @abstractmethod
    def variants(self, target: BaseTarget, scenario: Scenario) -> list[Plan]:
        """The cases that the scenario makes on this target, such as one for charges and one for refunds."""

    @abstractmethod
    def learn(self, baseline: Case) -> Any:
        """What later cases need to know of the baseline. They find it in `Plan.learnt`."""

    def expand(self, plan: Plan) -> list[Plan]:
        """The cases that can be told apart only once the baseline has run."""
        return [plan]

    @abstractmethod
    def check_applies(self, plan: Plan) -> None:
        """Raises NotApplicable, before anything is started."""

    @abstractmethod
    def heading(self, plan: Plan) -> dict[str, Any]:
        """Its own fields of CaseStarted."""

    @abstractmethod
    def play(self, plan: Plan, host: Host) -> None:
        """Start the stage, take the steps and record the final state. Raises TargetError to break the case off."""

    def warnings(self, target: BaseTarget) -> list[str]:
        return []

    def assumptions(self, target: BaseTarget) -> list[str]:
        finishes = "It declares no `settled`, so it is taken to finish its work before it replies."
        return [] if target.settled else [finishes]

    def rerun_reason(self, case: Case) -> str | None:
        """Why a case that has no doubt should still be tried again."""
        return None
