"""Progress and messages, on standard error."""

import sys
import time
from typing import Self

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from ..listener import Listener

_SECONDS_BETWEEN_LINES = (15, 600)
_TELLING_S = 180


class ConsoleListener(Listener):
    """A bar in a terminal, and a plain line now and then in a log."""

    def __init__(self, unit: str = "frames") -> None:
        self._unit = unit
        columns = (
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn(unit + "{task.fields[rate]}"),
            TimeRemainingColumn(elapsed_when_finished=True),
        )
        self._bar = Progress(*columns, console=Console(stderr=True), speed_estimate_period=300)
        self._start = self._last_line = time.monotonic()

    def say(self, message: str) -> None:
        click.echo(message, err=True)

    def progress(self, frames_done: int, frames_total: int) -> None:
        now = time.monotonic()
        if not frames_done:
            self._start = self._last_line = now
        if not frames_total:
            return
        each_s = (now - self._start) / max(frames_done, 1)
        rate = (f", {each_s:.2f} s each" if each_s > 0.1 else f", {1 / max(each_s, 1e-9):.0f} a second") * bool(
            frames_done
        )
        if sys.stderr.isatty():
            if not self._bar.tasks:
                self._bar.add_task("", rate="")
                self._bar.start()
            self._bar.update(self._bar.task_ids[0], completed=frames_done, total=frames_total, rate=rate)
        elif frames_done and (frames_done == frames_total or now - self._last_line > self._gap_s(now)):
            self._last_line = now
            left_min = each_s * (frames_total - frames_done) / 60
            left = f"{left_min:.1f} min" if left_min < 120 else f"{left_min / 60:.1f} hours"
            # The first frames bear all the starting and compiling.
            is_telling = frames_done >= frames_total / 5 or now - self._start > _TELLING_S
            self.say(f"{frames_done}/{frames_total} {self._unit}" + f"{rate}, {left} left" * is_telling)

    def _gap_s(self, now: float) -> float:
        """Longer as the run goes on, so that a week's log stays readable."""
        return min(max((now - self._start) / 100, _SECONDS_BETWEEN_LINES[0]), _SECONDS_BETWEEN_LINES[1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.tasks:
            self._bar.stop()
