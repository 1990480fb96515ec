"""What the processes on one machine know about a study's server: its record, and who holds a lease on it."""

import json
import os
import socket
import stat
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value, read_json, write_json
from bakeoff.models.managed.processes import Identity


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

    def expect(self, slots: int, models: int) -> None:
        if self.expected() != (slots, models):
            write_json(self.folder / "expected.json", [slots, models])

    def expected(self) -> tuple[int, int]:
        """The most slots that one of the study's models has, and the number of its models."""
        path = self.folder / "expected.json"
        slots, models = read_json(path) if path.exists() else (1, 1)
        return slots, models

    def lease(self, holder: Identity) -> None:
        (self.folder / "leases" / f"{holder.pid}-{holder.started}").touch()

    def leased(self) -> bool:
        """Whether any holder is alive. The leases of dead ones are dropped on the way."""
        for lease in self.folder.glob("leases/*-*"):
            if Identity(*map(int, lease.name.split("-"))).alive():
                return True
            lease.unlink(missing_ok=True)
        return False
