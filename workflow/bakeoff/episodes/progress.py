"""One line of progress for all jobs. Jobs write small files, which reach the terminal from any node."""

import json
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from bakeoff.core.errors import BakeoffError

_FILE = "progress.json"
_EVERY = 5.0


class Reporter:
    """A job's side. `sizes` is the number of episodes in each shard of its design."""

    def __init__(self, folder: Path, sizes: list[int]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path, self._sizes = folder / _FILE, sizes
        self._done = self._paid = self._tokens = 0
        self._written = 0.0
        self._lock = threading.Lock()
        self.flush()

    def advance(self, paid_tokens: int) -> None:
        with self._lock:
            self._done += 1
            self._paid += bool(paid_tokens)
            self._tokens += paid_tokens
            if time.monotonic() - self._written > 0.5:
                self.flush()

    def flush(self) -> None:
        self._written = time.monotonic()
        state = {"sizes": self._sizes, "done": self._done, "paid": self._paid, "tokens": self._tokens}
        partial = self._path.with_suffix(".partial")
        partial.write_text(json.dumps(state))
        partial.replace(self._path)


def describe(done: int, total: int, paid: int, tokens: int, seconds: float) -> str:
    """Episodes that were read back or needed no model took no time, so only `paid` ones set the pace."""
    line = f"{done}/{total} episodes"
    if paid and seconds > 0:
        left = timedelta(seconds=round((total - done) * seconds / paid))
        line += f", {tokens / seconds:,.0f} tokens/s" + (f", about {left} left" if done < total else "")
    return line


class Monitor:
    """The terminal's side. `shards` holds the folder and number of each run job that is to come.

    `spent` says what the whole study has spent so far.
    """

    def __init__(self, shards: Sequence[tuple[Path, int]], spent: Callable[[], str]) -> None:
        self._shards, self._spent = shards, spent
        self._stopped = threading.Event()
        for folder, _ in shards:
            (folder / _FILE).unlink(missing_ok=True)
        if shards:
            threading.Thread(target=self._watch, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        if self._shards:
            self._say("the study has ")

    def _say(self, start: str) -> None:
        # What keeps the spending from being read also stops a job, which then says so.
        with suppress(BakeoffError, OSError):
            print(f"bakeoff: {start}{self._spent()}", file=sys.stderr, flush=True)

    def _watch(self) -> None:
        began, printed, last_done = None, 0.0, -1
        while not self._stopped.wait(1):
            states = []
            for folder, _ in self._shards:
                with suppress(OSError, ValueError):
                    states.append(json.loads((folder / _FILE).read_text()))
            if not states:
                continue
            now = time.monotonic()
            began = began or now - 0.5
            done, paid, tokens = (sum(state[name] for state in states) for name in ("done", "paid", "tokens"))
            total = sum(states[0]["sizes"][shard] for _, shard in self._shards)
            if done == total or now - printed >= (_EVERY if done > last_done else 6 * _EVERY):
                self._say(f"{describe(done, total, paid, tokens, now - began)}; ")
                printed, last_done = now, done
            if done == total:
                return
