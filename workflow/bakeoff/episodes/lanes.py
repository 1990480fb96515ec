"""The parts of an episode that run side by side, and the fixed order in which their records stand."""

import time
from collections.abc import Hashable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from bakeoff.core.tables import Row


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
        return self.path if self.parent is None or self.path[-1] else self.parent.branches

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
