"""The process that runs `ollama serve` and ends it once no holder of a lease is alive, and the state that it shares.

A pipeline that is killed cannot clean up, so this is done from outside its session and its tree of processes.
"""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock, Timeout

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value, read_json, write_json

# Set for a server and inherited by its runners, which stay recognisable by it after the server has died.
MARK = "BAKEOFF_SERVER"
GRACE_SECONDS = 5
POLL_SECONDS = 0.2


class Identity(NamedTuple):
    """Names a process so that a reused pid is never taken for it."""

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


@dataclass(frozen=True)
class Record:
    port: int
    keeper: Identity
    server: Identity
    ready: bool = False

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def alive(self) -> bool:
        return self.keeper.alive() and self.server.alive()


@dataclass(frozen=True)
class State:
    """What the processes on one machine know about a study's server: its record, and who holds a lease on it."""

    folder: Path

    @classmethod
    def of(cls, study: Path) -> "State":
        # Each Slurm job has a GPU of its own, and on some clusters the nodes share their temporary folder.
        key = [str(study.resolve()), socket.gethostname(), os.environ.get("SLURM_JOB_ID")]
        return cls(Path(tempfile.gettempdir()) / f"bakeoff-{os.getuid()}" / hash_value(key)[:16])

    def prepare(self) -> None:
        """Create the folder. Its record names processes to signal, so nobody else may write there."""
        root = self.folder.parent
        root.mkdir(mode=0o700, exist_ok=True)
        found = root.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise BakeoffError(
                f"{root} is not a private folder of yours (mode 0700). Remove it, or set TMPDIR elsewhere."
            )
        (self.folder / "leases").mkdir(parents=True, exist_ok=True)

    def lock(self, timeout: float = -1) -> FileLock:
        return FileLock(self.folder / "lock", timeout=timeout)

    def read(self) -> Record | None:
        try:
            saved = json.loads((self.folder / "server.json").read_bytes())
        except (OSError, ValueError):
            return None
        return Record(saved["port"], Identity(*saved["keeper"]), Identity(*saved["server"]), saved["ready"])

    def write(self, record: Record) -> None:
        write_json(self.folder / "server.json", asdict(record))

    def forget(self) -> None:
        (self.folder / "server.json").unlink(missing_ok=True)

    def expect(self, slots: int, models: int, pinned: bool) -> None:
        if self.expected() != (slots, models, pinned):
            write_json(self.folder / "needs.json", [slots, models, pinned])

    def expected(self) -> tuple[int, int, bool]:
        """The most slots that one of the study's models has, their number, and whether one needs the pinned Ollama."""
        path = self.folder / "needs.json"
        slots, models, pinned = read_json(path) if path.exists() else (1, 1, False)
        return slots, models, pinned

    def lease(self, holder: Identity) -> None:
        (self.folder / "leases" / f"{holder.pid}-{holder.started}").touch()

    def leased(self) -> bool:
        """Whether any holder is alive. The leases of dead ones are dropped on the way."""
        for lease in self.folder.glob("leases/*-*"):
            if Identity(*map(int, lease.name.split("-"))).alive():
                return True
            lease.unlink(missing_ok=True)
        return False


def keep(state: State, program: str, port: int) -> None:
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))

    mark = str(state.folder)
    child = subprocess.Popen([program, "serve"], stdout=sys.stderr, env={**os.environ, MARK: mark}, process_group=0)
    keeper, server = Identity.of(os.getpid()), Identity.of(child.pid)
    try:
        state.write(Record(port, keeper, server))
        # The starter waits for the end of our standard output: by then the record is there, if ever.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        while not signals and server.alive() and (record := state.read()) and record.keeper == keeper:
            if not state.leased():
                # Under the lock, nobody can take a lease on a server that is about to end.
                with suppress(Timeout), state.lock(timeout=0):
                    if not state.leased():
                        end_group(server, mark)
                        state.forget()
                        return
            time.sleep(POLL_SECONDS)
    finally:
        end_group(server, mark)
        child.poll()


if __name__ == "__main__" and os.fork() == 0:
    try:
        keep(State(Path(sys.argv[1])), sys.argv[2], int(sys.argv[3]))
    except OSError as error:
        sys.exit(str(error))
