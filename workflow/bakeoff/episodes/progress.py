"""How far the run jobs are. They write small files, which reach the terminal from any node."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

_FILE = "progress.json"
_FEWEST_FOR_A_FORECAST = 10
"""The first episodes also wait for the model to load and for its cache to fill."""


class Reporter:
    """A job's side. `sizes` is the number of episodes in each shard of its design."""

    def __init__(self, folder: Path, sizes: list[int]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path, self._sizes = folder / _FILE, sizes
        self._done = self._paid = self._tokens = 0
        self._lock = threading.Lock()
        self._write()

    def advance(self, paid_tokens: int) -> None:
        with self._lock:
            self._done += 1
            self._paid += bool(paid_tokens)
            self._tokens += paid_tokens
            self._write()

    def _write(self) -> None:
        state = {"sizes": self._sizes, "done": self._done, "paid": self._paid, "tokens": self._tokens}
        partial = self._path.with_suffix(".partial")
        partial.write_text(json.dumps(state))
        partial.replace(self._path)


class _Flights:
    """The episodes that are running, in a file from which the job's client can name them if the process dies."""

    _path: Path | None = None

    @contextmanager
    def kept_in(self, path: Path) -> Iterator[None]:
        path.write_text("")
        self._path = kept = path.absolute()
        try:
            yield
        finally:
            self._path = None
            kept.unlink(missing_ok=True)

    @contextmanager
    def of(self, question_id: str) -> Iterator[None]:
        self._enter(question_id, 1)
        try:
            yield
        finally:
            self._enter(question_id, -1)

    def _enter(self, question_id: str, change: int) -> None:
        # Opened without O_CREAT: an episode may end after its job has.
        if path := self._path:
            with suppress(OSError), os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND), "w") as file:
                file.write(f"{json.dumps([question_id, change])}\n")


FLIGHTS = _Flights()


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    paid: int
    """Episodes that were read back or needed no model took no time, so only these set the pace."""
    tokens: int

    def describe(self, seconds: float) -> str:
        line = f"{self.done}/{self.total} episodes"
        if self.paid and seconds > 0:
            line += f", {self.tokens / seconds:,.0f} tokens/s"
        if self.paid >= _FEWEST_FOR_A_FORECAST and self.done < self.total:
            line += f", about {timedelta(seconds=round((self.total - self.done) * seconds / self.paid))} left"
        return line


class Tally:
    """The terminal's side."""

    def __init__(self) -> None:
        self._shards: list[tuple[Path, int]] = []
        self._states: dict[Path, dict[str, Any]] = {}

    def expect(self, folder: Path, shard: int) -> None:
        """A run job that is to come."""
        (folder / _FILE).unlink(missing_ok=True)
        self._shards.append((folder, shard))

    def read(self) -> Progress | None:
        """None until a job has begun. The total leaves out a wave until one of its jobs has."""
        shards = list(self._shards)
        for folder, shard in shards:
            if (known := self._states.get(folder)) is None or known["done"] < known["sizes"][shard]:
                with suppress(OSError, ValueError):
                    self._states[folder] = json.loads((folder / _FILE).read_text())
        if not self._states:
            return None
        done, paid, tokens = (
            sum(state[name] for state in self._states.values()) for name in ("done", "paid", "tokens")
        )
        # All designs and conditions under one folder of shards share out the same questions.
        sizes = {folder.parents[2]: state["sizes"] for folder, state in self._states.items()}
        total = sum(sizes[folder.parents[2]][shard] for folder, shard in shards if folder.parents[2] in sizes)
        return Progress(done, total, paid, tokens)
