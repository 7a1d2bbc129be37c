"""The kinds of scenario, by the name that scenarios and targets give as their `family`."""

from paylab.engine.app_family import AppFamily
from paylab.engine.plan import Family
from paylab.engine.tool_family import ToolFamily

FAMILIES: dict[str, Family] = {"tool": ToolFamily(), "app": AppFamily()}
