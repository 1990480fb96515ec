"""A wait that the server has asked of one job, which all jobs keep.

Each is an empty file whose name is the time at which it ends, so no job can overwrite a longer one.
"""

import os
import threading
import time
from pathlib import Path


class Waits:
    def __init__(self, folder: Path, longest: float) -> None:
        """A wait of more than `longest` seconds is not kept: the job that hears of one stops instead."""
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._longest = folder, longest

    def add(self, seconds: float) -> None:
        if 0 < seconds <= self._longest:
            (self._folder / str(time.time_ns() + int(seconds * 1e9))).touch()

    def keep(self, cancelled: threading.Event) -> None:
        """Returns once no wait is left."""
        while (seconds := self._left()) and not cancelled.wait(seconds):
            pass

    def _left(self) -> float:
        longest = 0.0
        for name in filter(str.isdecimal, os.listdir(self._folder)):  # noqa: PTH208
            seconds = (int(name) - time.time_ns()) / 1e9
            if seconds <= 0:
                (self._folder / name).unlink(missing_ok=True)
            elif seconds <= self._longest:
                longest = max(longest, seconds)
        return longest
