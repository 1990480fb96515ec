"""When a request may go to the server, over all jobs together: with a slot, and after any wait that it asked for.

A slot is a locked file, so the kernel frees it when its holder dies, however it dies. filelock is not used:
its waiting is unordered and covers one file, where here a queue waits for any of several.
"""

import fcntl
import os
import threading
import time
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from bakeoff.core.errors import BakeoffError

# After a slow call, the slot waits this share of the call's time for the same episode's next one, whose
# prompt the server still has in its cache. Handing it to another episode at once would evict that prompt.
_PATIENCE = 0.03
_SLOW_CALL = 0.5
# Python runs one thread at a time. Having freed a slot, a thread rests for this share of its call's time, so that
# the next one sends its request before this one works on its reply.
_HEAD_START = 0.02


class Slots:
    def __init__(self, folder: Path, count: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._unheld: list[IO[str]] = [(folder / f"{number}.lock").open("a") for number in range(count)]
        self._kept: dict[Hashable, IO[str]] = {}
        self._queue: deque[threading.Condition] = deque()
        self._lock = threading.Lock()

    @contextmanager
    def hold(self, episode: Hashable) -> Iterator[None]:
        slot = self._acquire(episode)
        began = time.monotonic()
        try:
            yield
        finally:
            seconds = time.monotonic() - began
            with self._lock:
                is_kept = seconds >= _SLOW_CALL and episode not in self._kept
                hands_over = not is_kept and bool(self._queue)
                if not is_kept:
                    self._free(slot)
                else:
                    self._kept[episode] = slot
                    timer = threading.Timer(min(seconds * _PATIENCE, 0.2), self.leave, [episode])
                    timer.daemon = True
                    timer.start()
            if hands_over:
                time.sleep(min(seconds * _HEAD_START, 0.01))

    def leave(self, episode: Hashable) -> None:
        """Stop keeping a slot for this episode."""
        with self._lock:
            if slot := self._kept.pop(episode, None):
                self._free(slot)

    def _acquire(self, episode: Hashable) -> IO[str]:
        with self._lock:
            if slot := self._kept.pop(episode, None):
                return slot
            ticket, began = threading.Condition(self._lock), time.monotonic()
            self._queue.append(ticket)
            try:
                while self._queue[0] is not ticket:
                    ticket.wait()
                while (slot := self._lock_any()) is None:
                    # Another job's release cannot wake us, so poll, and less often the longer it takes.
                    ticket.wait(min(max((time.monotonic() - began) / 50, 0.002), 0.025))
                return slot
            finally:
                self._queue.remove(ticket)
                self._wake_the_first()

    def _lock_any(self) -> IO[str] | None:
        for slot in self._unheld:
            try:
                fcntl.flock(slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                continue
            except OSError as error:
                raise BakeoffError(
                    f"{slot.name}: this filesystem has no file locks ({error.strerror}), so model.slots cannot be "
                    "held over jobs; mount it with locking, or move the study"
                ) from None
            self._unheld.remove(slot)
            return slot
        return None

    def _free(self, slot: IO[str]) -> None:
        fcntl.flock(slot, fcntl.LOCK_UN)
        self._unheld.append(slot)
        self._wake_the_first()

    def _wake_the_first(self) -> None:
        if self._queue:
            self._queue[0].notify()


class Waits:
    """The waits that the server has asked of any job.

    Each is an empty file whose name is the time at which it ends, so no job can overwrite a longer one.
    """

    def __init__(self, folder: Path, longest: float) -> None:
        """A wait of more than `longest` seconds is not kept: the job that hears of one stops instead."""
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._longest = folder, longest

    def add(self, seconds: float) -> None:
        if 0 < seconds <= self._longest:
            (self._folder / str(time.time_ns() + int(seconds * 1e9))).touch()

    def sit_out(self, cancelled: threading.Event) -> None:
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
