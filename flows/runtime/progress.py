"""A progress bar on a terminal, and a line now and then anywhere else."""

import sys
import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from msabert.notices import Remedy, say, warn

LINE_SECONDS = 30
SLOW_SECONDS = 5400
SETTLE_SECONDS = 15


class ProgressBar:
    def __init__(self, title: str, total: int, unit: str, advice: Remedy | None = None) -> None:
        """`advice` is given once, if the time left runs to hours."""
        self._title, self._total, self._unit, self._advice = title, total, unit, advice
        self._done = 0
        self._started = self._last_line = time.monotonic()
        self._bar = Progress(
            TextColumn(title, markup=False),
            BarColumn(bar_width=24),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
            get_time=time.monotonic,
            speed_estimate_period=SLOW_SECONDS,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task(self._state(None), total=total or None)

    def __enter__(self) -> "ProgressBar":
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def advance(self, amount: int) -> None:
        now = time.monotonic()
        self._done += amount
        self._bar.advance(self._task, amount)
        left = self._bar.tasks[0].time_remaining if now - self._started >= SETTLE_SECONDS else None
        self._bar.update(self._task, description=self._state(left))
        if self._advice and left and left > SLOW_SECONDS:
            warn(f"{self._title} will take about {left / 3600:,.1f} more hours.", self._advice)
            self._advice = None
        if self._bar.disable and now - self._last_line >= LINE_SECONDS:
            say(f"{self._title}: {self._state(left)}")
            self._last_line = now

    def _state(self, left: float | None) -> str:
        count = f"{min(self._done, self._total):,} of {self._total:,}" if self._total else self._done
        count = f"{min(self._done, 100)}%" if self._unit == "%" else f"{count} {self._unit}"
        remaining = "" if left is None else f", {timedelta(seconds=round(left))} left"
        return f"{count}{remaining}"
