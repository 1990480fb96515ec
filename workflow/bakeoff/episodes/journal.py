"""The paid model calls, kept for good.

Each job appends to a file of its own, so nothing depends on locks or atomic appends, which shared
filesystems do not promise. A line is `CRC-32, space, JSON`; one that fails its checksum was half written,
and is passed over. Nothing is ever rewritten: a record is withdrawn by a later one with a null value,
and set aside by a later one that `replaces` it.
"""

import json
import os
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.secrets import with_stand_ins, without_stand_ins

FORMAT = 4


def read_records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as lines:
        for line in lines:
            checksum, _, body = line.rstrip(b"\r\n").partition(b" ")
            if body and checksum == b"%08x" % zlib.crc32(body):
                record = json.loads(body)
                if record["format"] > FORMAT:
                    raise BakeoffError(f"{path}: written by a newer bakeoff; upgrade bakeoff")
                yield record


def _day(nanoseconds: int) -> str:
    return datetime.fromtimestamp(nanoseconds // 10**9, UTC).date().isoformat()


def _day_begun(path: Path) -> str | None:
    """An earlier bakeoff dated no record, but it too named each file after the time of its first."""
    time_ns = path.name.partition("-")[0]
    return _day(int(time_ns)) if time_ns.isdecimal() and len(time_ns) == 19 else None


class Journal:
    def __init__(self, folder: Path, questions: Collection[str]) -> None:
        """Only the records of `questions` are held in memory."""
        self._folder = folder
        self._values: dict[str, Any] = {}
        self._hidden: set[str] = set()
        self._days: dict[str, str | None] = {}
        self.older: set[str] = set()
        """The questions with records from before format 3, when the branches of a graph ran one at a time."""
        self._file: int | None = None
        self._lock = threading.Lock()
        for path in sorted(folder.glob("*.jsonl")):
            begun = _day_begun(path)
            for key, record in {r["key"]: r for r in read_records(path) if r["question_id"] in questions}.items():
                if record["format"] < 3:
                    self.older.add(record["question_id"])
                # Of two jobs that made the same call, the one that began first wins, unless the other knew of it.
                if record["value"] is not None and (key not in self._values or record.get("replaces")):
                    self._values[key], self._days[key] = without_stand_ins(record["value"]), record.get("date", begun)

    def get(self, key: str) -> Any:
        return None if key in self._hidden else self._values.get(key)

    def hidden(self, key: str) -> Any:
        return self._values.get(key) if key in self._hidden else None

    def last_day(self, keys: Iterable[str]) -> str | None:
        """The day, in UTC, on which the latest of these records was written."""
        return max(filter(None, map(self._days.get, keys)), default=None)

    def hide(self, unwanted: Callable[[Any], bool]) -> None:
        """This job no longer finds such values. The files keep them."""
        with self._lock:
            self._hidden |= {key for key, value in self._values.items() if unwanted(value)}

    def put(self, key: str, question_id: str, value: Any) -> None:
        """Safe from the death of this process at once, and from a power cut after `sync`."""
        today, kept = _day(time.time_ns()), with_stand_ins(value)
        record = {"format": FORMAT, "key": key, "question_id": question_id, "date": today, "value": kept}
        body = json.dumps(record | ({"replaces": True} if key in self._values else {})).encode()
        line = b"%08x %s\n" % (zlib.crc32(body), body)
        with self._lock:
            try:
                if self._file is None:
                    self._file = self._create()
                while line:
                    line = line[os.write(self._file, line) :]
            except OSError as error:
                raise BakeoffError(f"{self._folder}: cannot write the journal: {error.strerror}") from None
            self._values[key], self._days[key] = value, today
            self._hidden.discard(key)

    def withdraw(self, entries: Iterable[tuple[str, str]]) -> None:
        for key, question_id in entries:
            self.put(key, question_id, None)
        self.sync()

    def sync(self) -> None:
        if self._file is not None:
            os.fsync(self._file)

    def _create(self) -> int:
        self._folder.mkdir(parents=True, exist_ok=True)
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.jsonl"
        file = os.open(self._folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        # A new file survives a power cut only once its folder has been synced too.
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return file
