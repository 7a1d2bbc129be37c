"""The kinds of scenario, by the name that scenarios and targets give as their `family`."""

from paylab.runner.app_family import AppFamily
from paylab.runner.plan import Family
from paylab.runner.tool_family import ToolFamily

FAMILIES: dict[str, Family] = {"tool": ToolFamily(), "app": AppFamily()}
