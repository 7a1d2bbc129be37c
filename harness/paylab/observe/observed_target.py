"""A target that can be played although nothing says yet how its storage is read."""

from pathlib import Path
from typing import Any

from paylab.config.document import Document
from paylab.config.file import Config, config_of
from paylab.config.state import Rules
from paylab.config.target import Target
from paylab.errors import InputError

# Where `webhook` is not known yet.
UNKNOWN_PATH = "/paylab-has-no-path-yet"
_NO_RULES = Rules.model_construct(None, **{status: dict[str, Any]() for status in Rules.model_fields})


class ObservedTarget(Target):
    # Whether a plain payment is made for a customer.
    needs_customer: bool = False

    @classmethod
    def of(cls, target: Target, **changes: Any) -> "ObservedTarget":
        settings: dict[str, Any] = target.__dict__ | {"state": {}, "expect": _NO_RULES} | changes
        return cls.model_construct(set(target.model_fields_set), **settings).place(target.name, target.folder)

    @property
    def fields(self) -> list[str]:
        """The player is to read none."""
        return []

    @property
    def knows_buyers(self) -> bool:
        return self.needs_customer or super().knows_buyers

    def has(self, key: str) -> bool:
        return key == "state" or super().has(key)


def load_unfinished(path: Path) -> tuple[Config, list[str]]:
    """An app gets stand-ins for the keys that it lacks. Also returns the names of those that a run would refuse."""
    document = Document(path)
    targets = document.data.get("targets") if isinstance(document.data, dict) else None
    unfinished = []
    for name, data in targets.items() if isinstance(targets, dict) else ():
        if isinstance(data, dict) and (data.get("kind") == "app" or data.get("webhook")):
            try:
                document.validate(Target, data, ("targets", name))
            except InputError:
                unfinished.append(name)
            _add_stand_ins(data)
    return config_of(document), unfinished


def _add_stand_ins(data: dict[str, Any]) -> None:
    if not data.get("webhook"):
        data["webhook"] = UNKNOWN_PATH
    if not (data.get("state") and data.get("expect")):
        prices = data.get("prices")
        recurs = (
            [isinstance(each, dict) and each.get("interval") for each in prices.values()]
            if isinstance(prices, dict)
            else []
        )
        subscribes = data["sells"] == "subscription" if data.get("sells") else recurs and all(recurs)
        data["state"] = {"stand_in": {"command": ["true"]}}
        data["expect"] = {"active" if subscribes else "paid": {"stand_in": None}}
