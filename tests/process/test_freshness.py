"""One case after another."""

import sys
from contextlib import closing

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


def test_each_stage_is_new_and_the_last_ones_target_is_gone(folder, until, living):
    first, second = target(folder, "first"), target(folder, "second")
    used, tokens = set(), set()
    with closing(ProcessRuntime()) as runtime:
        for each in (first, first, second):
            stage = runtime.stage(each)
            parts = {int(part.id) for part in stage.start()}
            assert parts.isdisjoint(used)
            assert stage.token not in tokens
            assert not list(stage.state_dir.iterdir())
            used, tokens = used | parts, tokens | {stage.token}
            stage.start_target({})
            until(lambda stage=stage: (stage.state_dir / "begun").exists() or stage.exit_code("target") is not None)
            assert stage.exit_code("target") is None
            stage.close()
            assert not living(used)
