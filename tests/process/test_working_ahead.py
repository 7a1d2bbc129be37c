"""What the runtime does before a case asks for it, and after the case is over."""

import sys
from contextlib import closing

import psutil

from paylab.config.target import Target
from paylab.stages.process.runtime import ProcessRuntime

# Fails if another of its kind is alive, since the lock ends only with its holder.
ALONE = """
import fcntl, sys, time
fcntl.flock(lock := open("alone.lock", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
open(sys.argv[1], "w").close()
time.sleep(600)
"""


def target(folder, name):
    return Target(kind="mcp", command=[sys.executable, "-S", "-c", ALONE, "{state_dir}/begun"]).place(name, folder)


def parts_of(stage):
    return {int(part.id) for part in stage.start()}


def test_a_stage_that_was_started_early_is_as_fresh_as_any(folder, until, living):
    first, second = target(folder, "first"), target(folder, "second")
    used, tokens, early = set(), set(), []
    with closing(ProcessRuntime()) as runtime:
        for each in (first, first, first, first, second):
            running = {process.pid for process in psutil.Process().children(recursive=True)}
            stage = runtime.stage(each)
            parts = parts_of(stage)
            early.append(parts <= running)
            assert parts.isdisjoint(used)
            assert stage.token not in tokens
            assert not list(stage.state_dir.iterdir())
            used, tokens = used | parts, tokens | {stage.token}
            successor = stage.successor
            stage.start_target({})
            until(lambda stage=stage: (stage.state_dir / "begun").exists() or stage.exit_code("target") is not None)
            assert stage.exit_code("target") is None
            if successor:
                until(successor._started.done)
                unused = parts_of(successor)
            stage.retire()
        until(lambda: not living(used | unused))
    assert early == [False, False, True, True, False]
