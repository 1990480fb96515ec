"""What a study has paid for: each reply in journal/calls/ or grades/, and the count of its tokens in journal/spent/.

Each job appends to files of its own, so nothing depends on locks or atomic appends, which shared filesystems do not
promise.
"""

import json
import os
import threading
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.core.metrics import write_money
from bakeoff.core.secrets import with_stand_ins, without_stand_ins
from bakeoff.migrations.journal import enter_earlier_spending, upgraded, upgraded_entry
from bakeoff.study.folder import Study
from bakeoff.study.models import ChosenModel
from bakeoff.study.prices import Prices, call_money, stored_prices

FORMAT = 5
_SPENT_FORMAT = 2
_ENTRY = ("tokens_in", "tokens_cached", "tokens_out", "tokens_cache_write", "tokens_cache_write_long", "charged")
_RUN = "BAKEOFF_RUN"


def begin_run() -> None:
    """The jobs that are started from here on mark their records as those of one run."""
    os.environ[_RUN] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def this_run() -> str | None:
    """The time at which it began."""
    return os.environ.get(_RUN)


def read_records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as lines:
        for line in lines:
            checksum, _, body = line.rstrip(b"\r\n").partition(b" ")
            if body and checksum == b"%08x" % zlib.crc32(body):
                record = json.loads(body)
                if record["format"] > FORMAT:
                    raise BakeoffError(f"{path}: written by a newer bakeoff; upgrade bakeoff")
                yield upgraded(record, path)


class Journal:
    """The records of one design under one condition, or those of all grades.

    A line is `CRC-32, space, JSON`; one that fails its checksum was half written, and is passed over. Nothing is ever
    rewritten: a record is withdrawn by a later one with a null value, and set aside by a later one that `replaces` it.
    """

    def __init__(self, folder: Path, questions: Collection[str] | None) -> None:
        """Only the records of `questions` are held in memory; with None, all."""
        self._folder = folder
        self._values: dict[str, Any] = {}
        self._hidden: set[str] = set()
        self._days: dict[str, str | None] = {}
        self._runs: dict[str, str | None] = {}
        self._file: int | None = None
        self._lock = threading.Lock()
        self.read(questions)

    def read(self, questions: Collection[str] | None) -> None:
        """Takes in what any job has written of these by now."""
        for path in sorted(self._folder.glob("*.jsonl")):
            wanted = (r for r in read_records(path) if questions is None or r["question_id"] in questions)
            for key, record in {r["key"]: r for r in wanted}.items():
                # Of two jobs that made the same call, the one that began first wins, unless the other knew of it.
                if record["value"] is not None and (key not in self._values or record.get("replaces")):
                    self._values[key], self._days[key] = without_stand_ins(record["value"]), record["date"]
                    self._runs[key] = record.get("run") or record["date"]

    def get(self, key: str) -> Any:
        return None if key in self._hidden else self._values.get(key)

    def hidden(self, key: str) -> Any:
        return self._values.get(key) if key in self._hidden else None

    def last_day(self, keys: Iterable[str]) -> str | None:
        """The day, in UTC, on which the latest of these records was written."""
        return max(filter(None, map(self._days.get, keys)), default=None)

    def runs(self, keys: Iterable[str]) -> str | None:
        """Those that wrote these records, with spaces between them. A day stands for a run that is not known."""
        return " ".join(sorted(set(filter(None, map(self._runs.get, keys))))) or None

    def hide(self, unwanted: Callable[[Any], bool]) -> None:
        """This job no longer finds such values. The files keep them."""
        with self._lock:
            self._hidden |= {key for key, value in self._values.items() if unwanted(value)}

    def put(self, key: str, question_id: str, value: Any) -> None:
        """Safe from the death of this process at once, and from a power cut after `sync`."""
        today, kept = datetime.fromtimestamp(time.time_ns() // 10**9, UTC).date().isoformat(), with_stand_ins(value)
        record = {"format": FORMAT, "key": key, "question_id": question_id, "date": today, "value": kept}
        record["run"] = run = this_run()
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
            self._values[key], self._days[key], self._runs[key] = value, today, run or today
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


class LimitReached(BakeoffError):
    """Its words are the same in every job, so that the pipeline prints them once."""

    def __init__(self, measure: str, limit: float) -> None:
        super().__init__(
            f"the study has spent its limit, limit.{measure}: {limit:,.15g}, and has stopped. No unfinished episode is "
            "scored, and every paid call is kept in journal/. To go on, raise or remove the limit in config.yaml and "
            "run the same command again: nothing is paid for twice."
        )


def _heading(condition: str, chosen: ChosenModel) -> str:
    prices = chosen.prices and chosen.prices.model_dump()
    named = {
        "format": _SPENT_FORMAT,
        "condition": condition,
        "key": chosen.key,
        "name": chosen.model.name,
        "prices": prices,
    }
    return f"{json.dumps(named)}\n"


@dataclass
class _Tally:
    """One file, as far as it has been read."""

    read: int = 0
    prices: Prices | None = None
    tokens: int = 0
    money: float = 0.0
    unpriced: int = 0


@dataclass(frozen=True)
class Spent:
    tokens: int
    money: float
    unpriced: int
    """The tokens that `money` leaves out."""


class Spending:
    """What all jobs and runs of a study have spent, held to `limit`.

    journal/spent/ has a file for each model of each job: a line of JSON that names the model, and then the counts and
    the charge of each paid call. It repeats the journal's counts so that a job need not read every other job's replies.
    Money is worked out when it is read, so that mending a price also mends what was spent.
    """

    def __init__(self, study: Study) -> None:
        self._config, self._limit = study.config, study.config.limit
        self.folder = study.journal.absolute() / "spent"
        self._models = study.config.all_models
        self._in_dollars = study.config.in_dollars
        self._tallies: defaultdict[str, _Tally] = defaultdict(_Tally)
        self._lock = threading.Lock()

    def admit(self) -> None:
        """Before a call is paid for. Those in flight are not yet counted, and so may pass the limit."""
        if limits := self._limit.model_dump(exclude_none=True):
            spent = self.total()
            for measure, limit in limits.items():
                # Rounded, so that the order of a sum cannot let one more call through.
                if round(getattr(spent, measure), 12) >= limit:
                    raise LimitReached(measure, limit)

    def total(self) -> Spent:
        with self._lock:
            enter_earlier_spending(self.folder, read_records, lambda name: _heading(name, self._config.main(name)))
            for entry in list(os.scandir(self.folder)) if self.folder.is_dir() else ():
                if entry.name.endswith(".txt") and entry.stat().st_size > self._tallies[entry.name].read:
                    self._read_on(Path(entry), self._tallies[entry.name])
            tallies = self._tallies.values()
            return Spent(
                tokens=sum(tally.tokens for tally in tallies),
                money=sum(tally.money for tally in tallies),
                unpriced=sum(tally.unpriced for tally in tallies),
            )

    def describe(self) -> str:
        spent, limit = self.total(), self._limit
        text = f"spent {spent.tokens:,}{'' if limit.tokens is None else f' of {limit.tokens:,}'} tokens"
        if spent.money or limit.money is not None:
            text += (
                f" and {write_money(spent.money)}{'' if limit.money is None else f' of {limit.money:,.15g}'} in money"
            )
            text += f" ({spent.unpriced:,} of the tokens have no price)" * bool(spent.unpriced)
        return text

    def _read_on(self, path: Path, tally: _Tally) -> None:
        """A last line without its end is still being written, or its job was killed."""
        with path.open("rb") as file:
            file.seek(tally.read)
            *lines, _ = file.read().split(b"\n")
        calls = []
        for line in lines:
            try:
                if tally.read:
                    entry = zip(_ENTRY, upgraded_entry(line.split()), strict=True)
                    calls.append([_number(name, text) for name, text in entry])
                else:
                    tally.prices = self._prices(path, line)
            except (ValueError, KeyError, TypeError):
                if self._limit.model_dump(exclude_none=True):
                    raise BakeoffError(
                        f"{path}: the file is damaged, so what the study has spent is not known. Delete this one "
                        "file, which only counts tokens, and allow for them in `limit`."
                    ) from None
            tally.read += len(line) + 1
        tokens, money = pl.col("tokens_in") + pl.col("tokens_out"), call_money(tally.prices, self._in_dollars)
        paid = pl.DataFrame(calls, dict.fromkeys(_ENTRY, pl.Float64), orient="row").with_columns(money=money)
        sums = paid.select(tokens.sum(), pl.sum("money"), unpriced=tokens.filter(pl.col("money").is_null()).sum()).row(
            0
        )
        tally.tokens += int(sums[0])
        tally.money += sums[1]
        tally.unpriced += int(sums[2])

    def _prices(self, path: Path, heading: bytes) -> Prices | None:
        """Today's for that model; for one that has left its place, those of the time, or else of its namesake."""
        was = json.loads(heading)
        if was["format"] > _SPENT_FORMAT:
            raise BakeoffError(f"{path}: written by a newer bakeoff; upgrade bakeoff")
        alike = [(condition, one) for condition, one in self._models if one.model.name == was["name"]]
        same = [one.prices for condition, one in alike if (condition, one.key) == (was["condition"], was["key"])]
        then = was["prices"] and stored_prices(was["prices"])
        return next(filter(None, [*same, then, *(one.prices for _, one in alike)]), None)


def _number(name: str, text: bytes) -> float | None:
    if name != "charged":
        return float(int(text))
    return None if text == b"-" else float(text)


class Account:
    """Where one job enters what it pays one model."""

    def __init__(self, spending: Spending, condition: str, chosen: ChosenModel) -> None:
        self.admit = spending.admit
        self._path = spending.folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.txt"
        self._heading = _heading(condition, chosen)
        self._lock = threading.Lock()

    def enter(self, counts: Mapping[str, Any]) -> None:
        charged = "-" if counts.get("charged") is None else counts["charged"]
        entry = " ".join(str(counts.get(name) or 0) for name in _ENTRY[:-1])
        with self._lock:
            if self._heading:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(f"{self._heading}{entry} {charged}\n".encode())
            self._heading = ""
