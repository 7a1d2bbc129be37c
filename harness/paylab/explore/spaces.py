"""The spaces that can be searched, by the target's `family`."""

from paylab.explore.app_space import AppSpace
from paylab.explore.base import Space
from paylab.explore.tool_space import ToolSpace

SPACES: dict[str, type[Space]] = {"tool": ToolSpace, "app": AppSpace}
