"""The program that an agent's own interpreter runs: it imports the agent, and then answers turns or forks for episodes.

Standard library only, and Python 3.9. It talks to processes.py in lines of JSON, on descriptor 3.
"""

from __future__ import annotations

import contextlib
import fcntl
import gc
import hashlib
import importlib
import importlib.util
import json
import os
import random
import re
import socket
import stat
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit


def _beside(name: str) -> Any:
    """Under a name, and by a way, that can shadow no module of the agent's."""
    spec: Any = importlib.util.spec_from_file_location(f"_bakeoff_{name}", Path(__file__).with_name(f"{name}.py"))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING or __package__:
    from bakeoff.designs.shipped import calling, keeper, warmth
else:
    if sys.path and Path(sys.path[0]).resolve() == Path(__file__).resolve().parent:
        del sys.path[0]
    calling, keeper, warmth = map(_beside, ("calling", "keeper", "warmth"))

CHANNEL = 3
WITHHELD = "withheld-by-bakeoff"
"""Stands in for a key that a .env file would bring back."""
_UUID = re.compile(r"[\da-f]{8}-?[\da-f]{4}-?4[\da-f]{3}-?[89ab][\da-f]{3}-?[\da-f]{12}")
_OBJECTS_BETWEEN_COLLECTIONS = 200_003
"""Until the first turn. It is no round number, so that it differs from one that the agent sets."""
_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def digest(secret: str) -> str:
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()


class Host:
    def __init__(self) -> None:
        self._connect()
        self._setup: dict[str, Any] = json.loads(self._reader.readline())
        self._episode: dict[str, Any] = self._setup["episode"]
        self._random_is_seeded = self._has_scratch = False
        self._reported: set[str] = set()

    def _connect(self) -> None:
        self._channel = socket.socket(fileno=CHANNEL)
        self._channel.setblocking(True)
        self._channel.set_inheritable(False)
        self._reader = self._channel.makefile("rb")
        self._sending = threading.RLock()

    def _send(self, **message: Any) -> None:
        with self._sending:
            keeper.send(self._channel, message)

    def run(self) -> None:
        self._guard_environment()
        self._watch()
        files, seed = _open_files(), random.seed

        def noting_seed(a: Any = None, version: int = 2) -> None:
            self._random_is_seeded = a is not None
            seed(a, version)

        random.seed = noting_seed
        # By default the collector takes a good part of the time that a large library needs to import.
        thresholds = gc.get_threshold()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        try:
            agent = calling.load(self._setup["agent"])
        except BaseException as error:
            self._send(unusable=calling.explain_import(error))
            return
        finally:
            random.seed = seed
        _flush()
        if self._setup["to_fork"]:
            forkable = self._is_forkable(files)
            self._send(ready=True, forkable=forkable)
            if not (forkable and self._fork_for_episodes()):
                return
        if gc.get_threshold()[0] == _OBJECTS_BETWEEN_COLLECTIONS:
            gc.freeze()
            gc.set_threshold(*thresholds)
        self._send(ready=True)
        self._answer_turns(agent)

    def _answer_turns(self, agent: calling.Agent) -> None:
        before = warmth.of_this_process(calling.is_library) if self._episode.get("reports_warmth") else None
        for line in self._reader:
            turn = json.loads(line)
            try:
                outcome = {"answer": agent.reply(turn["messages"], turn["tools"], self._episode["base"])}
            except calling.Unusable as error:
                outcome = {"unusable": str(error)}
            except BaseException as error:
                with contextlib.suppress(Exception):
                    traceback.print_exception(type(error), error, calling.own_frames(error), file=sys.__stderr__)
                outcome = {"failed": f"raised {calling.describe(error)}"}
            _flush()
            if before and "answer" in outcome:
                self._send(warmth=warmth.gained(before, warmth.of_this_process(calling.is_library)))
                before = None
            self._send(**outcome)

    def _guard_environment(self) -> None:
        """`load_dotenv(override=True)` would put the real key and address back, and the agent would spend unseen."""
        names, values = set(self._setup["withheld_names"]), set(self._setup["withheld_digests"])
        write = type(os.environ).__setitem__

        def guarded(environ: Any, name: str, value: str) -> None:
            if isinstance(value, str) and value and (name in names or digest(value) in values):
                value = WITHHELD
            write(environ, name, self._episode["variables"].get(name, value))

        os.environ.__class__ = type("environ", (type(os.environ),), {"__setitem__": guarded})

    def _watch(self) -> None:
        """Notes where the agent connects, and whether it makes temporary files."""

        def place(host: Any, port: Any) -> tuple[str, str]:
            name = (host.decode(errors="replace") if isinstance(host, bytes) else str(host)).lower().rstrip(".")
            return "127.0.0.1" if name in _LOOPBACK else name, str(port)

        def place_of(url: str) -> tuple[str, str]:
            parts = urlsplit(url)
            return place(parts.hostname, parts.port or (443 if parts.scheme == "https" else 80))

        endpoint, servers = place_of(self._episode["base"]), set(map(place_of, self._setup["servers"]))
        services = re.compile(self._setup["services"])

        def watch(event: str, arguments: tuple[Any, ...]) -> None:
            if event == "socket.getaddrinfo":
                to = place(*arguments[:2])
            elif event == "socket.connect" and isinstance(arguments[1], tuple):
                to = place(*arguments[1][:2])
            else:
                self._has_scratch |= event in ("tempfile.mkdtemp", "tempfile.mkstemp")
                return
            if to == endpoint:
                # A client made at import holds the job's token, so only its address can name the episode.
                if event == "socket.connect" and "source" in self._episode:
                    with contextlib.suppress(OSError):
                        arguments[0].bind((self._episode["source"], 0))
            elif (to in servers or services.search(to[0])) and (name := ":".join(to)) not in self._reported:
                self._reported.add(name)
                self._send(elsewhere=name)

        sys.addaudithook(watch)

    def _is_forkable(self, files: set[str]) -> bool:
        """Whether forks would share nothing but memory. `files` were open before the import."""
        # uvloop opens its sockets where no audit hook sees them, and DSPy reads the folder of its cache only once.
        if sys.platform != "linux" or sys.modules.keys() & {"uvloop", "dspy"} or threading.active_count() > 1:
            return False
        if _open_files() - files or keeper.children(os.getpid()):
            return False
        if self._has_scratch or b" rw-s " in Path("/proc/self/maps").read_bytes() or _holds_its_own_chance():
            return False
        # OpenBLAS ends its threads at a fork, and starts them again when it needs them.
        if (pid := os.fork()) == 0:
            os._exit(0)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)
        return len(list(Path("/proc/self/task").iterdir())) == 1

    def _fork_for_episodes(self) -> bool:
        """Returns True in each fork, and False here when the job is over."""
        self._reader.close()
        # Nobody reads this process's stderr any more.
        os.dup2(1, 2)
        state, parents = random.getstate(), self._episode["variables"]
        episode = keeper.serve(self._channel, self._warm)
        if episode is None:
            return False
        self._connect()
        self._episode, self._reported = episode, set()
        os.environ.update(episode["variables"].items() - parents.items())
        # Chance is as in a fresh process: new in each episode, unless the agent set a seed at import.
        if self._random_is_seeded:
            random.setstate(state)
        numpy: Any = sys.modules.get("numpy.random")
        if numpy and getattr(numpy.mtrand._rand._bit_generator, "_seed_seq", True) is not None:
            numpy.seed()
        return True

    def _warm(self, request: dict[str, Any]) -> None:
        """Does once what each fork would do lazily, as far as a trial shows that to be safe."""
        if not (reported := request.get("warmth")):
            return
        files = _open_files()

        def stays_forkable() -> bool:
            warmth.take_on(reported)
            return self._is_forkable(files)

        if _holds_in_a_fork(stays_forkable):
            warmth.take_on(reported)
            if _holds_in_a_fork(lambda: warmth.rehearsal_is_private() and self._is_forkable(files)):
                warmth.rehearse()
            _flush()


def _holds_its_own_chance() -> bool:
    """Whether a global of the agent's is a random generator or a session's id, which every fork would repeat."""
    modules = [getattr(module, "__dict__", {}) for name, module in list(sys.modules.items()) if name != "__main__"]
    own = [held for held in modules if not calling.is_library(str(held.get("__file__") or "<"))]
    return any(
        type(value).__name__ in ("Random", "RandomState", "Generator", "UUID")
        or (type(value).__name__ in ("str", "dict", "PosixPath") and _UUID.search(repr(value)))
        for held in own
        for name, value in list(held.items())
        if not name.startswith("__")
    )


def _holds_in_a_fork(condition: Callable[[], bool]) -> bool:
    if (pid := os.fork()) == 0:
        try:
            os._exit(0 if condition() else 1)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


def _open_files() -> set[str]:
    """But for devices, and logs that are only appended to, which forks can share."""
    found = set()
    for path in list(Path("/proc/self/fd").glob("*")):
        with contextlib.suppress(OSError):
            fd = int(path.name)
            if not (stat.S_ISCHR(os.fstat(fd).st_mode) or fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_APPEND):
                found.add(path.name)
    return found


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stderr__):
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]


if __name__ == "__main__":
    Host().run()
    # The agent's threads and exit handlers must not keep the process.
    os._exit(0)
