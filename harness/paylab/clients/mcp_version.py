"""paylab may be installed beside mcp 1.x, so as not to break a server on it. Only an MCP target needs mcp 2."""

from functools import cache
from importlib import metadata

from paylab.errors import InputError


@cache
def require_mcp_2() -> None:
    if (installed := metadata.version("mcp")).startswith("1."):
        raise InputError(
            f"paylab calls an MCP target with mcp 2, and this environment has mcp {installed}.",
            next_step="Leave it as it is. Install paylab a second time with `pipx install` or `uv tool install`, "
            "and run that copy by its full path. It starts your server with the `python` on PATH.",
        )
