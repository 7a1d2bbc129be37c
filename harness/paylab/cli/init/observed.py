"""`paylab init --app --observe`: prints the draft, and writes it into a copy of the config."""

import itertools
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from paylab.cli.init.seen import what_was_seen
from paylab.cli.init.yaml_text import Addition, as_yaml, merged
from paylab.config.file import Config, load_config
from paylab.config.target import Target
from paylab.errors import InputError
from paylab.observe.observed_target import load_unfinished
from paylab.observe.observer import Observation, Observer
from paylab.observe.stages import open_stages
from paylab.reports.terminal import labelled, printable
from paylab.runner.selection import choose_targets
from paylab.stages import default_runtime


def observe(path: Path, names: Sequence[str], runtime: str | None, jobs: int | None) -> None:
    config, unfinished = load_unfinished(path)
    targets = _observable(config, names, runtime or default_runtime())
    additions = {}
    with open_stages(config.secrets, jobs) as stages:
        for target in targets:
            click.echo(f"Playing purchases on {target.name}, in the process runtime. Nothing is judged.")
            observation = Observer(stages, target).observe()
            lines = what_was_seen(observation)
            click.echo(stages.redactor.without_secrets("\n".join(["", *lines, ""])))
            additions[target.name] = Addition([*observation.settings, "state", "expect"], list(_lines(observation)))
        if not stages.is_isolated:
            click.echo("The app was not cut off from the network: this system did not allow it.\n")
    click.echo("```yaml\ntargets:")
    for name, addition in additions.items():
        click.echo("\n".join([f"  {as_yaml(name)}:", *(f"    {line}" for line in addition.lines)]))
    click.echo("```\n")
    # With one of these in it, `paylab run` would refuse the whole file.
    left_out = [name for name in unfinished if name not in additions]
    new = _write_beside(path, merged(path, additions, left_out))
    load_config(new)
    click.echo(f"Wrote {printable(str(new))}, which is {printable(path.name)} with this draft in it.")
    click.echo("Check each line that is marked GUESS: it says what the app does, which may not be what it should do.")
    click.echo("\n".join(labelled([("next", shlex.join(["paylab", "run", "-c", str(new)]))])))


def _observable(config: Config, names: Sequence[str], runtime: str) -> list[Target]:
    targets = [each for each in choose_targets(config, names) if (names or each.webhook) and not each.agent]
    if not targets:
        raise InputError(f"{config.path} has no target of kind app, so there is nothing to observe.")
    for target in targets:
        if not target.webhook:
            raise InputError(f"{target.name} is not an app that receives webhooks, so it cannot be observed.")
        if not target.database:
            raise InputError(
                f"{target.name} has no `database`, so there is nothing to observe.",
                next_step='Add one, such as "sqlite:///{state_dir}/shop.db", or choose another target with --target.',
            )
        if not target.command or (target.sidecars and isinstance(target.sidecars, list)) or runtime != "process":
            raise InputError(
                f"--observe starts an app only as a process, and {target.name} is to run under Compose.",
                next_step="Observe it on this machine, with a `command` and a local `database`. "
                "The draft then works under Compose too.",
            )
    return targets


def _lines(observation: Observation) -> Iterator[str]:
    drafted = observation.drafted
    for key, (value, because) in observation.settings.items():
        yield f"{key}: {as_yaml(value)}  # GUESS: {because}."
    yield "state:  # GUESS"
    for name, query in observation.queries.items():
        is_plain = ": " not in query and " #" not in query
        yield f"  {as_yaml(name)}: {query if is_plain else as_yaml(query)}  # GUESS"
    yield "expect:  # GUESS"
    for status, rule in drafted.expect.items():
        broken = [name for name in rule if any(each.status == status for each, _ in drafted.fits[name].conflicts)]
        remark = f": the app did not always keep to this `{'` and `'.join(broken)}`." if broken else ""
        if drafted.looks_bought(status):
            remark = remark or f": the same as `{drafted.bought}`. Is that meant?"
        written = {name: values if values[1:] else values[0] for name, values in rule.items()}
        yield f"  {status}: {as_yaml(written)}  # GUESS{remark}"


def _write_beside(path: Path, text: str) -> Path:
    for number in itertools.count(1):
        new = path.with_name(f"{path.stem}.observed{f'-{number}' if number > 1 else ''}.yaml")
        try:
            # It holds whatever passwords the config does, so it is no easier to read.
            descriptor = os.open(new, os.O_WRONLY | os.O_CREAT | os.O_EXCL, path.stat().st_mode & 0o666 | 0o600)
            with open(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            continue
        except OSError as error:
            message = f"{new} could not be written: {error.strerror}."
            raise InputError(message, next_step="Copy the draft above into your config.") from error
        return new
    raise AssertionError
