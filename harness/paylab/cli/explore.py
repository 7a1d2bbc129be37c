"""`paylab explore`."""

from pathlib import Path

import click

from paylab.cli import options


@click.command("explore")
@options.config
@options.target
@click.option("--depth", type=click.IntRange(1, 6), default=2, show_default=True, metavar="K", help="Most faults.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="N", help="Fixes the order within a depth.")
@click.option(
    "--budget",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Start no schedule after this long. Without it, the search runs to its end.",
)
@click.option("--max-schedules", type=click.IntRange(1), metavar="N", help="Stop after this many schedules.")
@click.option("--no-prune", is_flag=True, help="Also try schedules that are equivalent to others.")
@options.runtime
@options.jobs
@options.shard
@options.out
@click.pass_context
def command(
    context: click.Context,
    config_path: Path | None,
    targets: tuple[str, ...],
    depth: int,
    seed: int,
    budget: float | None,
    max_schedules: int | None,
    no_prune: bool,
    runtime_name: str | None,
    jobs: int | None,
    shard: tuple[int, int] | None,
    out: Path,
) -> None:
    """Search for failures that no scenario describes.

    It tries every placement of up to K faults on the requests that the target really makes. Each failure is shrunk,
    confirmed and saved as a scenario file in DIR/found.
    """
    from paylab.explore.command import explore
    from paylab.explore.search import Bounds
    from paylab.runner.run import RunOptions

    bounds = Bounds(depth, seed, budget, max_schedules, not no_prune, shard)
    context.exit(explore(RunOptions(config_path, runtime_name, jobs, out=out), targets, bounds))
