"""The two runtimes, by name."""

from paylab.stages import usable_runtime
from paylab.stages.base import Runtime


def make_runtime(name: str) -> Runtime:
    if usable_runtime(name) == "compose":
        from paylab.stages.compose.runtime import ComposeRuntime

        return ComposeRuntime()
    from paylab.stages.process.runtime import ProcessRuntime

    return ProcessRuntime()
