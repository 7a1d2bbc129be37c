"""The two runtimes, by name."""

from paylab.stages.base import Runtime


def make_runtime(name: str) -> Runtime:
    if name == "compose":
        from paylab.stages.compose.runtime import ComposeRuntime

        return ComposeRuntime()
    from paylab.stages.process.runtime import ProcessRuntime

    return ProcessRuntime()
