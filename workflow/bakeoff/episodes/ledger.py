"""One episode's account: what it has spent, and every call that it made.

Parts of an episode may run side by side. Each has a `Lane`, which gives its records a fixed place and keeps its clock,
so that the tables, the budget and the journal's keys do not depend on which part is the faster. Two limits remain:
between branches of several calls, timing can decide which gets the last of the budget, and gathered coroutines have no
order beyond their first calls.
"""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from bakeoff.core.errors import BakeoffError, EpisodeOver
from bakeoff.core.files import hash_value
from bakeoff.core.loop import Owner, on_a_loop
from bakeoff.core.tables import Row
from bakeoff.core.task import Question
from bakeoff.episodes.environment import OpenEnvironment
from bakeoff.study.config import Budget

T = TypeVar("T")

# How long a lane waits for idle ones. They may be waiting for it in turn, on a lock of the design's.
_PATIENCE = 10.0


def seed_of(*parts: object) -> int:
    """It fits the 32-bit integers of servers."""
    return int(hash_value(list(parts)), 16) % (2**31 - 1) + 1


class Key(NamedTuple):
    split: str
    condition: str
    design: str
    question_id: str
    repeat: int


@dataclass(frozen=True)
class Assignment:
    """An episode that is yet to run."""

    key: Key
    question: Question
    seed: int

    @classmethod
    def of(cls, question: Question, condition: str, design: str, repeat: int, seed: int) -> "Assignment":
        """Every design gets the same seed for a question and repeat."""
        key = Key(question.split or "test", condition, design, question.id, repeat)
        return cls(key, question, seed_of(seed, question.id, repeat))

    @property
    def question_id(self) -> str:
        return self.key.question_id


@dataclass(eq=False)
class Lane:
    """The episode itself, a branch of its graph, or one of several calls. The ledger's lock guards it."""

    parent: "Lane | None" = None
    path: tuple[int, ...] = ()
    """Its number among those that began with it, after its parent's path."""
    place: tuple[int, ...] = ()
    """Of a call of `run_together`, and part of its keys in the journal."""
    clock: float = 0.0
    """The seconds of the slowest chain that leads up to here: its calls as recorded, and the design's own time."""
    by_arrival: bool = False
    """Set where its path may differ from run to run, so that no seed may rest on that."""
    stops: int = 0
    """The calls and waits that it is in. The clock runs only without any, and while no lane of its own is running."""
    waits: int = 0
    """Those of them that do not count towards `episode_timeout`."""
    _read: float = field(default_factory=lambda: time.perf_counter())
    entries: list["Row | Lane"] = field(default_factory=list)
    running: list["Lane"] = field(default_factory=list)
    _latest: tuple[Hashable, int, float] = (None, 0, 0.0)

    @property
    def branches(self) -> tuple[int, ...]:
        """Its path, where the first of several lanes counts as its parent going on."""
        return self.path if self.parent is None or (self.path[-1] and not self.by_arrival) else self.parent.branches

    def tick(self, held_up: float = 0.0) -> None:
        """Brings the clock up to now, but for the last `held_up` seconds."""
        now = time.perf_counter()
        if not (self.stops or self.running):
            self.clock += max(now - self._read - held_up, 0.0)
        self._read = now

    def branch(self, step: Hashable = None, at_once: bool = True) -> "Lane":
        """Lanes of one `step` are numbered together. Without one, a lane joins any that are still running.

        Such a lane may be the second call of a gathered chain, so its time counts from the lanes that have ended.
        """
        self.tick()
        latest, number, began = self._latest
        together = step == latest if step is not None else bool(self.running)
        number, began = (number + 1, began) if together else (0, self.clock)
        self._latest = step, number, began
        lane = Lane(self, (*self.path, number), self.place, began if at_once and step is not None else self.clock)
        self.entries.append(lane)
        self.running.append(lane)
        return lane

    def end(self) -> None:
        assert self.parent
        self.tick()
        self.parent.tick()
        self.parent.running.remove(self)
        self.parent.clock = max(self.parent.clock, self.clock)

    def rows(self, before: "Lane | None" = None) -> Iterator[Row]:
        """In the order that they would have had with one lane running at a time."""
        for entry in list(self.entries):
            if entry is before:
                return
            yield from entry.rows() if isinstance(entry, Lane) else [entry]

    def past(self) -> list[Row]:
        """The rows that it can know of, whatever the speed of the lanes beside it."""
        rows, lane = list(self.rows()), self
        while parent := lane.parent:
            siblings = [entry for entry in parent.entries if isinstance(entry, Lane)]
            first = siblings[siblings.index(lane) - lane.path[-1]]
            rows, lane = [*parent.rows(before=first), *rows], parent
        return rows

    def ahead(self) -> list["Lane"]:
        """The running lanes whose rows stand before its own."""
        if self.parent is None:
            return []
        running = self.parent.running
        return [*self.parent.ahead(), *running[: running.index(self) if self in running else 0]]

    def holds(self, lane: "Lane | None") -> bool:
        return lane is not None and (lane is self or self.holds(lane.parent))

    def stop(self) -> None:
        """Stops the clock for good, at that of the slowest lane that is still running in it."""
        self.tick()
        self.stops += 1
        for lane in self.running:
            lane.stop()
            self.clock = max(self.clock, lane.clock)

    def is_working(self) -> bool:
        """Whether the design's own code or a tool is running in it."""
        inner = [lane for lane in self.entries if isinstance(lane, Lane) and (lane in self.running or lane.is_busy())]
        return any(lane.is_working() for lane in inner) if inner else not self.waits

    def is_busy(self) -> bool:
        """Also where a lane has ended, and left one of its own running."""
        return bool(self.running) or any(entry.is_busy() for entry in self.entries if isinstance(entry, Lane))


LANE: ContextVar[Lane] = ContextVar("lane")


class _Flight(NamedTuple):
    lane: Lane
    most_tokens: Callable[[], int]


_BEGAN: ContextVar[float | None] = ContextVar("the clock as a metered call began", default=None)


@dataclass
class Ledger:
    episode: Assignment
    budget: Budget
    watch: Callable[[Row], None] | None = None
    environment: OpenEnvironment | None = None
    node: Callable[[], str] = lambda: ""
    """Gives the name of the part of the design that is running. Its adapter sets this."""
    turns: list[Row] = field(default_factory=list)
    """Those that have ended."""
    findings: list[str] = field(default_factory=list)
    """The runtime's. A design's own are among the rows of its lanes."""
    root: Lane = field(default_factory=lambda: Lane(stops=1))
    tokens: int = 0
    model_calls: int = 0
    repeats: bool = True
    """Whether the journal's calls are enough to run it again alike. If not, it is kept whole."""
    # These two are kept here as well as raised, so that a design's `except` cannot turn them into an answer.
    fatal: Exception | None = None
    exhausted: bool = False
    error: str | None = None
    """The design's exception, where one ended the episode."""
    stderr: str | None = None
    """The end of what the design's process wrote there."""
    closing: ExitStack = field(default_factory=ExitStack)
    """What the adapter has opened for the episode. It is closed after the last turn, however that ends."""
    worked: float = 0.0
    """The seconds that count towards `episode_timeout`."""
    owner: Owner = field(init=False)
    """Of the threads and tasks that run the design."""
    changed: threading.Condition = field(default_factory=threading.Condition)
    _asked: Counter[Hashable] = field(default_factory=Counter)
    _flights: list[_Flight] = field(default_factory=list)
    _by_arrival: list[Row] = field(default_factory=list)
    _overtaken: bool = False
    _calls_begun: int = 0
    _effects: threading.RLock = field(default_factory=threading.RLock)

    def __post_init__(self) -> None:
        self.owner = Owner(self._held_up)

    @property
    def key(self) -> Key:
        return self.episode.key

    @property
    def question_id(self) -> str:
        return self.episode.question_id

    @property
    def rows(self) -> list[Row]:
        """Calls, findings and plans. In the lanes' order, unless the environment had to be called in another."""
        return list(self._by_arrival if self._overtaken else self.root.rows())

    @property
    def calls(self) -> list[Row]:
        """Model calls and tool calls, in order; only a tool call has `tool`."""
        return calls_among(self.rows)

    @property
    def irreversible(self) -> bool:
        """Whether running the episode again may repeat an effect on something real."""
        return bool(self.environment and self.environment.used and self.environment.replayable is False)

    def _held_up(self, seconds: float) -> None:
        """Other episodes have blocked the event loop, which no user would wait for."""
        with self.changed:
            LANE.get().tick(seconds)

    def _stop_clock(self, stops: int, waits: int = 0) -> float:
        with self.changed:
            (lane := LANE.get()).tick()
            lane.stops, lane.waits = lane.stops + stops, lane.waits + waits
            return lane.clock

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Held while the design runs."""
        self._stop_clock(-1)
        try:
            yield
        finally:
            self._stop_clock(1)

    @contextmanager
    def as_if_at_once(self, began: float) -> Iterator[None]:
        """For one of several parts of a lane that take turns here, and would all have begun when its clock was so."""
        with self.changed:
            latest, LANE.get().clock = self.clock(), began
        try:
            yield
        finally:
            with self.changed:
                LANE.get().clock = max(self.clock(), latest)

    def clock(self) -> float:
        return self._stop_clock(0)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Held while the time that passes is not the design's."""
        self._stop_clock(1, 1)
        try:
            yield
        finally:
            self._stop_clock(-1, -1)

    @contextmanager
    def calling(self, tool: bool = False) -> Iterator[None]:
        """Held around a metered call and its record, whose seconds take the place of the time that passes."""
        with self.changed:
            self.owner.check()
            self._calls_begun += 1
            token = _BEGAN.set(self._stop_clock(1, not tool))
        try:
            yield
        finally:
            with self.changed:
                _BEGAN.reset(token)
                self._stop_clock(-1, -(not tool))
                self._calls_begun -= 1
                self.changed.notify_all()

    def is_working(self) -> bool:
        with self.changed:
            return self.root.is_working() and not self.owner.is_held_up()

    def abandon(self) -> None:
        """No call begins any more. Those that have begun end by their own deadlines, and are recorded."""
        with self.changed:
            self.owner.abandoned, self.repeats = True, False
            self.changed.notify_all()
            self.changed.wait_for(lambda: not self._calls_begun)
            self.root.stop()
        self.owner.stop()

    @contextmanager
    def admitted(self, max_output: int, most_tokens: Callable[[], int]) -> Iterator[int]:
        """Held around a model call and its record. Gives the most that the call may write.

        Beside other calls, it starts only if even their worst case leaves it a full allowance. Lanes that are ahead
        of it go first, so room is left for a call like this one in each.
        """
        flight, yields = _Flight(LANE.get(), most_tokens), not on_a_loop()
        with self.changed:
            self.repeats &= bool(flight.lane.place) or not (flight.lane.branches or self._flights)
            while not self._has_room(flight, max_output, yields):
                yields &= self.changed.wait(_PATIENCE) or bool(self._flights)
            self._flights.append(flight)
            cap = min(max_output, self.budget.tokens - self.tokens)
        try:
            yield cap
        finally:
            with self.changed:
                self._flights.remove(flight)
                self.changed.notify_all()

    def _has_room(self, flight: _Flight, max_output: int, yields: bool) -> bool:
        self.owner.check()
        if self.fatal:
            raise self.fatal
        tokens, calls = self.budget.tokens - self.tokens, self.budget.calls - self.model_calls
        if self.exhausted or tokens <= 0 or calls <= 0:
            self.exhausted = True
            raise EpisodeOver("budget_exhausted")
        ahead = flight.lane.ahead() if yields else []
        idle = sum(not any(lane.holds(other.lane) for other in self._flights) for lane in ahead)
        if not idle and not self._flights:
            return True
        needed = (idle + 1) * flight.most_tokens() if idle else max_output
        return calls > len(self._flights) + idle and tokens >= needed + sum(f.most_tokens() for f in self._flights)

    @contextmanager
    def in_order(self) -> Iterator[None]:
        """Held around a call to the environment and its record: replay takes the records for the order of effects."""
        lane = LANE.get()
        with self.waiting():
            with self.changed:
                while lane.ahead() and not on_a_loop() and (self.changed.wait(_PATIENCE) or self._flights):
                    self.owner.check()
                self._overtaken |= bool(lane.ahead())
            self._effects.acquire()
        try:
            yield
        finally:
            self._effects.release()

    def _count(self, *asked: Hashable) -> int:
        with self.changed:
            self._asked[asked] += 1
            return self._asked[asked]

    def journal_key(self, request: object) -> str:
        """Asking the same thing twice in an episode gives two keys, and so two replies."""
        content, place = hash_value(request), LANE.get().place
        return hash_value([self.episode.key, place, content, self._count(place, content)])

    def sample_seed(self, request: object) -> int:
        """The episode's seed, but for a request that is repeated or stands in a further branch."""
        path = LANE.get().branches
        times = self._count("seed", *path, hash_value(request))
        return seed_of(self.episode.seed, path, times) if path or times > 1 else self.episode.seed

    def enter(self) -> Row:
        """An empty row, which keeps the place of a call that has begun."""
        row: Row = {}
        with self.changed:
            LANE.get().entries.append(row)
            self._by_arrival.append(row)
        return row

    def record(self, call: Row, row: Row | None = None) -> None:
        row = self.enter() if row is None else row
        with self.changed:
            row |= call | {"node": self.node(), "turn": len(self.turns)}
            # The clock has run through a call of any other kind.
            if (began := _BEGAN.get()) is not None:
                LANE.get().clock = max(LANE.get().clock, began + call["seconds"])
            if "tool" not in call:
                self.tokens += call["tokens_in"] + call["tokens_out"]
                self.model_calls += 1
            self.changed.notify_all()
        if self.watch:
            self.watch(row)

    def branch(self, step: Hashable = None, at_once: bool = True, by_arrival: bool = False) -> Lane:
        with self.changed:
            self.owner.check()
            lane = LANE.get().branch(step, at_once)
            lane.by_arrival = by_arrival
            return lane

    @contextmanager
    def running(self, lane: Lane) -> Iterator[None]:
        """For a context of its own, such as a new thread's."""
        LANE.set(lane)
        try:
            yield
        finally:
            with self.changed:
                lane.end()
                self.changed.notify_all()

    def await_others(self, failed: Lane) -> None:
        """A design may catch a lane's exception and go on, and should then find the lanes beside it at rest."""
        assert failed.parent
        with self.changed:
            while failed.parent.is_busy() and not self.owner.abandoned:
                if not (self.changed.wait(_PATIENCE) or self._flights):
                    break

    def wait_for_calls(self) -> None:
        """One lane may fail while others have calls in flight, which are paid."""
        with self.changed:
            self.changed.wait_for(lambda: self.owner.abandoned or not (self.root.is_busy() or self._flights))


def calls_among(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if "seconds" in row]


CURRENT: ContextVar[Ledger] = ContextVar("ledger")


def current() -> Ledger:
    if (ledger := CURRENT.get(None)) is None:
        raise BakeoffError(
            "the model and the tools work only inside a node of the graph: not while `build` runs, and from "
            "another thread only through langchain_core.runnables.config.ContextThreadPoolExecutor"
        )
    return ledger


async def in_thread(function: Callable[[], T]) -> T:
    """For a call that blocks, made from an async node. It has a lane, since others may be gathered with it."""
    ledger = current()
    lane = ledger.branch()

    async def run() -> T:
        with ledger.running(lane):
            return await asyncio.to_thread(function)

    try:
        # A thread cannot be cancelled, and its lane must last as long as it does.
        return await asyncio.shield(run())
    except asyncio.CancelledError:
        ledger.repeats = False
        raise


def note(finding: str) -> None:
    """Count something about this episode, such as a reply that could not be read."""
    if ledger := CURRENT.get(None):
        ledger.enter()["finding"] = finding


def record_plan(plan: Row) -> None:
    """Keep a plan for plans.parquet."""
    if ledger := CURRENT.get(None):
        ledger.enter()["plan"] = plan
