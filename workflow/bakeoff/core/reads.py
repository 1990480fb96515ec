"""The files that a user's code reads, imports or lists while a job runs, seen through Python's audit events.

No reading of the source can tell which data file a tool opens, or which module it imports by a computed name.
"""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.files import hash_file

_EVENTS = {"open", "exec", "os.listdir", "os.scandir", "os.mkdir", "sqlite3.connect"}
_WRITING = os.O_WRONLY | os.O_RDWR
_STANDARD, _OURS = sysconfig.get_path("stdlib") + os.sep, f"{PACKAGE}{os.sep}"
_SYSTEM = ("/dev/", "/proc/", "/sys/", "/etc/")
_MADE_BY_A_RUN = ("results", "journal", ".snakemake", "__pycache__")
# A larger file, such as a model's weights, goes by its size and time.
_MOST_HASHED = 100_000_000


def is_installed(name: str) -> bool:
    return "/site-packages/" in name or "/dist-packages/" in name


def content_of(path: Path) -> str | None:
    """A hash of a file, or of the names in a folder; None where there is neither."""
    try:
        if path.is_dir():
            names = sorted(name for name in os.listdir(path) if name not in _MADE_BY_A_RUN)  # noqa: PTH208
            return hashlib.sha256(os.fsencode("/".join(names))).hexdigest()
        if not path.is_file():
            return None
        status = path.stat()
        return hash_file(path) if status.st_size <= _MOST_HASHED else f"{status.st_size} {status.st_mtime_ns}"
    except (OSError, ValueError):
        return None


def _constants(value: object) -> Iterator[object]:
    for inner in value.co_consts if isinstance(value, CodeType) else value if isinstance(value, tuple) else ():
        yield inner
        yield from _constants(inner)


class Reads:
    """Nothing is seen until `watch` is called, which lasts as long as the process."""

    def __init__(self) -> None:
        self.code: set[str] = set()
        """The files whose frames are the user's."""
        self._folder = ""
        self._seen: dict[str, str | None] = {}
        self._written: set[str] = set()

    def watch(self, folder: Path) -> None:
        self._folder = f"{folder.resolve()}{os.sep}"
        sys.addaudithook(self._hear)

    def forget(self, files: Iterable[Path]) -> None:
        """For code that the fingerprints hold more finely."""
        for file in files:
            self._seen.pop(str(file.resolve()), None)

    def suspect(self, folder: Path, texts: Iterable[object]) -> None:
        """Those texts that name a file, since compiled code may read it, which raises no event."""
        for text in texts:
            with suppress(OSError, ValueError):
                if isinstance(text, str) and "." in text.strip(".") and (folder / text).is_file():
                    self._note(os.path.abspath(folder / text))  # noqa: PTH100

    def adopt(self, found: Mapping[str, str | None]) -> None:
        """What an earlier job read, for a result of it that this one uses."""
        for name in found if self._folder else ():
            self._note(os.path.abspath(Path(self._folder, name)))  # noqa: PTH100

    def found(self, installed: bool = True) -> dict[str, str | None]:
        """Each file's content when it was first read, by its path from the study. What the job wrote is no input."""
        return {
            name.removeprefix(self._folder) or ".": content
            for name, content in list(self._seen.items())
            if not self._is_written(name) and (installed or not is_installed(name))
        }

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        caller: FrameType | None = sys._getframe().f_back
        given = getattr(arguments[0], "co_filename", None) if event == "exec" else arguments[0]
        if not isinstance(given, str | bytes | os.PathLike):
            return
        # shutil removes a tree by names that are relative to an open folder, and none of them is an input.
        if caller and caller.f_code.co_name.startswith(("rmtree", "_rmtree")):
            return
        name = os.fsdecode(given)
        if event == "exec":
            if not name.endswith(".py") or not (self._is_users(name) or self._called_by_user(caller)):
                return
            self.code.add(name)
            for folder in () if is_installed(name) else (Path(self._folder), Path(name).parent):
                self.suspect(folder, _constants(arguments[0]))
        # The import system's own reading is followed by `exec`.
        elif not caller or "importlib" in caller.f_code.co_filename or not self._called_by_user(caller):
            return
        if event == "sqlite3.connect":
            name = name.removeprefix("file:").partition("?")[0]
        with suppress(OSError, ValueError):
            name = os.path.abspath(name)  # noqa: PTH100
            is_new = event in ("os.mkdir", "sqlite3.connect") and not Path(name).exists()
            # A temporary file is opened by the name of its folder, which may hold the whole study.
            if is_new or (event == "open" and arguments[2] & _WRITING and not Path(name).is_dir()):
                self._written.add(name)
            elif event != "os.mkdir" and not (event == "open" and Path(name).is_dir()):
                self._note(name)

    def _note(self, name: str) -> None:
        made = name.startswith(self._folder) and name.removeprefix(self._folder).partition(os.sep)[0] in _MADE_BY_A_RUN
        if made or name.startswith((*_SYSTEM, _OURS)) or (name.startswith(_STANDARD) and not is_installed(name)):
            return
        if name not in self._seen and not self._is_written(name):
            self._seen[name] = content_of(Path(name))

    def _is_written(self, name: str) -> bool:
        return any(str(path) in self._written for path in (Path(name), *Path(name).parents))

    def _is_users(self, name: str) -> bool:
        return name in self.code or not (name.startswith(("<", _STANDARD, _OURS)) or is_installed(name))

    def _called_by_user(self, frame: FrameType | None) -> bool:
        """The nearest caller decides that is neither a library nor Python itself."""
        while frame and not frame.f_code.co_filename.startswith(_OURS):
            if self._is_users(frame.f_code.co_filename):
                return True
            frame = frame.f_back
        return False


READS = Reads()
