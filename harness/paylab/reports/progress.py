"""The last line of a terminal during a long run: how far it has got, and how long the rest may take."""

import shutil
import sys
import time

import click

# A shorter run is over before the line could be read, and its first cases say little of the rest.
_SHOWN_AFTER_S = 3


class ProgressLine:
    """It writes nothing to a file or a pipe."""

    def __init__(self, is_wanted: bool = True) -> None:
        self._began, self._width, self._done = time.monotonic(), 0, 0
        self._is_on = is_wanted and sys.stdout.isatty()

    def show(self, was_played: bool, left: int) -> None:
        """After each case. One that was skipped beforehand took no time, and does not count."""
        done = self._done = self._done + was_played
        elapsed_s = time.monotonic() - self._began
        if self._is_on and done and left and elapsed_s > _SHOWN_AFTER_S:
            text = f"  {done} of about {done + left} cases played, {time_left(elapsed_s * left / done)}"
            text = text[: shutil.get_terminal_size().columns - 1]
            click.echo(f"\r{text:<{self._width}}", nl=False)
            self._width = len(text)

    def clear(self) -> None:
        if self._width:
            click.echo(f"\r{'':<{self._width}}\r", nl=False)
            self._width = 0

    close = clear


def time_left(seconds: float) -> str:
    return (
        f"about {round(seconds / 60)} min left" if seconds >= 90 else f"about {max(5 * round(seconds / 5), 5)} s left"
    )
