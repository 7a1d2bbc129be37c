"""The two runtimes, by name."""

from collections.abc import Sequence

from paylab.config.launch import Launch
from paylab.stages.base import Runtime


def make_runtime(name: str, targets: Sequence[Launch]) -> Runtime:
    if name == "compose":
        from paylab.stages.compose.runtime import ComposeRuntime

        return ComposeRuntime()
    from paylab.stages.process.runtime import ProcessRuntime

    runtime = ProcessRuntime()
    if targets:
        runtime.expect(targets[0])
    return runtime
