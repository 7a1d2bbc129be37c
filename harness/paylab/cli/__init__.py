"""The `paylab` command: `group.py`, and a module for each of its commands."""

from paylab.cli.group import COMMANDS, cli, main

__all__ = ["COMMANDS", "cli", "main"]
