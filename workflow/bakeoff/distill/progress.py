"""One live line on a terminal, and a line for each tenth of the steps elsewhere."""

import sys
import time
from datetime import timedelta
from statistics import fmean

LINES = 10


class Progress:
    def __init__(self, done: int, steps: int) -> None:
        self._first, self._steps, self._began = done, steps, time.monotonic()
        self._losses: list[float] = []

    def show(self, done: int, loss: float) -> None:
        self._losses.append(loss)
        left = (time.monotonic() - self._began) / (done - self._first) * (self._steps - done)
        line = (
            f"step {done:,} of {self._steps:,}: loss {fmean(self._losses):.3f}, {timedelta(seconds=round(left))} left"
        )
        new_tenth = done * LINES // self._steps > (done - 1) * LINES // self._steps
        if sys.stderr.isatty():
            print(f"\r\x1b[K{line}", end="\n" * (done == self._steps), file=sys.stderr, flush=True)
        elif new_tenth or done == self._first + 1:
            print(line, file=sys.stderr, flush=True)
        if new_tenth:
            self._losses.clear()
