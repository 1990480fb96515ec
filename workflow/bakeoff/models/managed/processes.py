"""Naming a process so that a reused pid is never taken for it, and ending a server's process group."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil

# Set for a server and inherited by its runners, which stay recognisable by it after the server has died.
MARK = "BAKEOFF_SERVER"
GRACE_SECONDS = 5


class Identity(NamedTuple):
    pid: int
    started: int

    @classmethod
    def of(cls, pid: int) -> "Identity":
        # Linux counts from boot, and the time of boot moves whenever the clock is set.
        origin = psutil.boot_time() if psutil.LINUX else 0
        return cls(pid, round((psutil.Process(pid).create_time() - origin) * 100))

    def alive(self) -> bool:
        try:
            return self == Identity.of(self.pid) and psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def send(self, number: signal.Signals) -> None:
        if self.alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def end(find: Callable[[], list[Identity]]) -> None:
    """Ask the processes that `find` lists to end, then kill them, and wait until they are gone."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        processes = find()
        for process in processes:
            process.send(number)
        deadline = time.monotonic() + GRACE_SECONDS
        while any(process.alive() for process in processes) and time.monotonic() < deadline:
            time.sleep(0.02)


def end_group(leader: Identity, mark: str) -> None:
    """End a server and its runners, whether or not the server itself still lives."""
    end(lambda: _group(leader, mark))


def _group(leader: Identity, mark: str) -> list[Identity]:
    led = leader.alive()
    members = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if os.getpgid(pid) == leader.pid and (led or psutil.Process(pid).environ().get(MARK) == mark):
                members.append(Identity.of(pid))
    return members
