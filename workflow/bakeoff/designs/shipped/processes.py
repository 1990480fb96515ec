"""An agent as shipped, in a process of its own for each episode.

keeper.py starts and ends every process. A function or graph is run by host.py, which imports it once and forks for each
episode where that is safe, and is otherwise started anew for each. A command is started for each turn.
"""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from bakeoff.core.errors import BakeoffError
from bakeoff.designs.shipped import host, keeper
from bakeoff.designs.shipped.environment import MODEL_HOSTS, Environment, read
from bakeoff.inputs.text import read_text
from bakeoff.study.agents import Agent
from bakeoff.study.config import SCRIPTS, Design

if TYPE_CHECKING:
    from bakeoff.gateway.endpoint.server import Access

LONGEST_ANSWER = 1_000_000
"""In bytes."""
STDERR_KEPT = 8_000
"""In bytes, from its end."""
_SECONDS_TO_END = 10
_HEAD_START = 1.0
"""In seconds, at most."""
_OVERRIDES = re.compile(
    rb"(?m)^(?!\s*(#|//)).*((dotenv|config)\(.*override\s*[=:]\s*[Tt]rue|(^|[\s;])(source|\.) +\S*\.env\b)"
)


class AgentFailed(Exception):
    """The agent has failed in this episode, and may well work in the next."""


class _Process:
    """One process, as its keeper shows it. Its pipes are read only while somebody waits for it."""

    def __init__(self, control: socket.socket, request: dict[str, Any], stdin: Path | None = None) -> None:
        """A command has a `stdin`, and its stdout is read. host.py has a channel instead."""
        self.said: dict[str, Any] = {}
        """The fields of what its keeper and its host have sent."""
        self.elsewhere: list[str] = []
        self.stdout, self.stderr = bytearray(), bytearray()
        self.is_over = self.is_flooding = False
        self._reading = threading.RLock()
        self._line, far_line = socket.socketpair()
        self.channel, far_channel = socket.socketpair()
        (errors, far_errors), (output, far_output) = os.pipe(), os.pipe()
        self._pipes = [errors, output]
        self._unread = {
            self._line.fileno(): bytearray(),
            self.channel.fileno(): bytearray(),
            errors: self.stderr,
            output: self.stdout,
        }
        with far_line, far_channel, (stdin or Path(os.devnull)).open("rb" if stdin else "r+b") as given:
            streams = [far_output, far_errors] if stdin else [given.fileno(), far_errors, far_channel.fileno()]
            try:
                socket.send_fds(control, [b"."], [far_line.fileno(), given.fileno(), *streams])
                keeper.send(self._line, request)
                if sys.platform == "darwin":
                    # There a socket on its way may be lost if its sender closes it.
                    self.wait("started", timeout=_SECONDS_TO_END)
            except OSError:
                self.is_over = True
            finally:
                os.close(far_errors)
                os.close(far_output)

    def wait(self, *fields: str, timeout: float | None = None) -> None:
        """Until it has said one of these, has ended, floods its output, or the time is up."""
        deadline = None if timeout is None else time.monotonic() + timeout
        with self._reading:
            while not (self.is_over or self.said.keys() & set(fields) or (self.is_flooding and timeout is None)):
                left = None if deadline is None else deadline - time.monotonic()
                if left is not None and left <= 0:
                    return
                self._read(left)
                if "exit" in self.said or self._line.fileno() not in self._unread:
                    self.is_over = True
                    # Only what the pipes hold by now, since a process that got away may write for ever.
                    for _ in range(64):
                        if not self._read(0):
                            break

    def _read(self, seconds: float | None) -> bool:
        poll = select.poll()
        for fd in self._unread:
            poll.register(fd, select.POLLIN)
        ready = poll.poll(None if seconds is None else seconds * 1000)
        for fd, _ in ready:
            held, data = self._unread[fd], b""
            with contextlib.suppress(ConnectionError):
                data = os.read(fd, 65536)
            held += data
            if held is self.stderr:
                del held[: -STDERR_KEPT - 1]
            # In JSON a byte may take six.
            elif len(held) > LONGEST_ANSWER * (1 if held is self.stdout else 7):
                self.is_flooding = True
                held.clear()
            elif held is not self.stdout and b"\n" in data and not self.is_flooding:
                *lines, held[:] = held.split(b"\n")
                for message in map(json.loads, lines):
                    self.said |= message
                    self.elsewhere += [message["elsewhere"]] if "elsewhere" in message else []
            if not data:
                del self._unread[fd]
        return bool(ready)

    def end(self) -> None:
        """From any thread. When it returns, the process and all that it started are gone."""
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        with self._reading:
            self.wait(timeout=_SECONDS_TO_END)
            self.is_over = True
            self._line.close()
            self.channel.close()
            while self._pipes:
                os.close(self._pipes.pop())

    def how_it_ended(self) -> str:
        if "not_executed" in self.said:
            raise BakeoffError(f"cannot be executed: {self.said['not_executed']}; a script needs a #! line that works")
        if "exit" not in self.said:
            raise BakeoffError("lost the process that starts it; if memory ran out, lower `slots`, and run again")
        code = self.said["exit"]
        return f"exited with status {code}" if code >= 0 else f"was ended by a signal ({signal.strsignal(-code)})"


def _tail(stderr: bytes | bytearray) -> str:
    text = stderr.decode(errors="replace")
    # A word that is cut in two may be a key, which could then not be scrubbed.
    return "… " + "".join(text.split(maxsplit=1)[1:]) if len(stderr) > STDERR_KEPT else text


class AgentProcess:
    """The agent of one episode."""

    def __init__(self, place: str, folder: Path, forked: bool = False) -> None:
        self.forked = forked
        self._place, self._folder = place, folder
        self._processes: list[_Process] = []
        self._elsewhere: list[str] = []
        self._closed = False
        self._starting = threading.Lock()

    def reply(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> str:
        """`messages` end with the user's new one. It waits until the agent answers, or is closed."""
        try:
            answer = self._reply(messages, tools).encode(errors="replace")
        except BakeoffError as error:
            raise BakeoffError(f"{self._place} {error}") from None
        if len(answer) > LONGEST_ANSWER or self._processes[-1].is_flooding:
            raise AgentFailed(f"gave an answer of more than {LONGEST_ANSWER:,} bytes")
        return answer.decode()

    def _reply(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> str:
        raise NotImplementedError

    @property
    def stderr(self) -> str:
        return _tail(b"".join(bytes(process.stderr) for process in self._processes)[-STDERR_KEPT - 1 :])

    @property
    def went_elsewhere(self) -> list[str]:
        """The servers of models, as host:port, that a Python agent has turned to directly."""
        return list(dict.fromkeys([*self._elsewhere, *(name for one in self._processes for name in one.elsewhere)]))

    def close(self) -> None:
        with self._starting:
            self._closed = True
        for process in self._processes:
            process.end()
        shutil.rmtree(self._folder, ignore_errors=True)


class _Command(AgentProcess):
    def __init__(self, place: str, folder: Path, start: Callable[[Path], _Process]) -> None:
        super().__init__(place, folder)
        self._start = start

    def _reply(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> str:
        with self._starting:
            if self._closed:
                raise AgentFailed("was ended")
            (self._folder / "messages.json").write_text(json.dumps(messages))
            # A file, so that a command which never reads it blocks nobody.
            (self._folder / "stdin").write_bytes(messages[-1]["content"].encode(errors="replace"))
            self._processes.append(process := self._start(self._folder / "stdin"))
        process.wait()
        process.end()
        if process.is_flooding:
            return ""
        if process.said.get("exit") != 0:
            raise AgentFailed(process.how_it_ended())
        if answer := process.stdout.decode("utf-8-sig", errors="replace").strip():
            return answer
        raise AgentFailed("printed nothing")


class _Hosted(AgentProcess):
    def __init__(self, place: str, folder: Path, process: _Process, parent: _Process | None) -> None:
        super().__init__(place, folder, forked=parent is not None)
        self._processes.append(process)
        self._parent = parent
        self._elsewhere += parent.elsewhere if parent else []

    def _reply(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> str:
        (process,) = self._processes
        keeper.send(process.channel, {"messages": messages, "tools": tools})
        process.wait("answer", "failed", "unusable")
        if self._parent and "warmth" in process.said:
            self._parent.said.setdefault("warmth", process.said.pop("warmth"))
        if "unusable" in process.said:
            raise BakeoffError(process.said["unusable"])
        if "answer" in process.said or process.is_flooding:
            return str(process.said.pop("answer", ""))
        raise AgentFailed(process.said.pop("failed", None) or process.how_it_ended())


class AgentProcesses:
    """Those of one job. `importing` names the job to the endpoint, and `servers` are the URLs of the study's models."""

    def __init__(
        self,
        design: Design,
        folder: Path,
        secret_variables: Collection[str],
        secret_values: Collection[str],
        importing: "Access",
        servers: Collection[str] = (),
    ) -> None:
        self._design, self._found = design, Agent(folder.resolve(), design)
        self._importing, self._servers = importing, list(servers)
        self._environment = Environment(secret_variables, secret_values)
        what = f"the command {design.command[0]}" if design.command else design.agent
        self._place = f'config.yaml: design "{design.name}": {what}'
        self._parent: _Process | None = None
        self._forks = self._has_forked = self._is_warm = False
        self._alone_until = 0.0
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        workdir = self._found.workdir
        self._control, far = socket.socketpair()
        self._temporary = Path(tempfile.mkdtemp(prefix="bakeoff-agent-"))
        with far:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", keeper.__file__, str(self._temporary)],
                stdin=far.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=workdir,
                env=self._environment.shared,
                start_new_session=True,
            )
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._control.close()
        if self._parent:
            self._parent.end()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._keeper.wait(_SECONDS_TO_END)

    def start(self, timeout: float | None, has_called: Callable[[], object] = lambda: False) -> None:
        """Raises what would fail every episode. `timeout` is the seconds that an import may take.

        A call at import, which `has_called` tells of, has no episode and is refused. Whatever the agent makes of that,
        each episode then imports it anew.
        """
        self._timeout = timeout
        self._environment.shared["PWD"] = str(self._found.workdir)
        above = dict.fromkeys(folder for root in self._roots for folder in (root, *root.parents))
        files = [folder / ".env" for folder in above]
        self._environment.withhold_from(files)
        if self._design.command:
            self._refuse_override(files)
            self._prepare_command(self._design.command)
            return
        try:
            self._prepare_agent()
            episode = self._episode(self._importing)[1]
            process = self._ready(self._import(episode, to_fork=True))
        except BakeoffError as error:
            if has_called():
                return
            raise BakeoffError(f"{self._place} {error}") from None
        if process.said["forkable"] and not has_called():
            self._parent, self._forks = process, True
        else:
            process.end()

    def stop_forking(self) -> None:
        """For an agent whose requests turn out not to name their episode when it is forked."""
        self._forks = False

    def open(self, access: "Access") -> AgentProcess:
        """Ready for its first turn, so that no import falls into the episode's time."""
        folder, episode = self._episode(access)
        if self._design.command:
            variables = episode["variables"] | {
                "BAKEOFF_MESSAGES": str(folder / "messages.json"),
                "BAKEOFF_OPTIONS": json.dumps(self._design.options, default=str),
            }
            request = {"argv": self._argv, "environment": self._environment.shared | variables}
            return _Command(self._place, folder, lambda stdin: _Process(self._control, request, stdin))
        parent = self._parent if self._forks else None
        process = self._fork(parent, episode | {"source": access.source}) if parent else self._import(episode)
        try:
            return _Hosted(self._place, folder, self._ready(process), parent)
        except BakeoffError as error:
            raise BakeoffError(f"{self._place} {error}") from None

    def _episode(self, access: "Access") -> tuple[Path, dict[str, Any]]:
        folder = Path(tempfile.mkdtemp(dir=self._temporary))
        return folder, {"base": access.base, "variables": self._environment.of_episode(access.variables, folder)}

    def _fork(self, parent: _Process, episode: dict[str, Any]) -> _Process:
        """The first fork to answer reports what it loaded lazily, and the next request has the parent load that.

        That work is several times an episode's own, so the first fork has a head start.
        """
        with self._lock:
            self._alone_until = self._alone_until or time.monotonic() + _HEAD_START
            while self._has_forked and "warmth" not in parent.said and time.monotonic() < self._alone_until:
                time.sleep(0.01)
            self._has_forked = True
            warmth = None if self._is_warm else parent.said.get("warmth")
            self._is_warm |= warmth is not None
        return _Process(parent.channel, episode | {"warmth": warmth, "reports_warmth": not self._is_warm})

    def _import(self, episode: dict[str, Any], to_fork: bool = False) -> _Process:
        environment = self._environment
        process = _Process(
            self._control, {"argv": self._argv, "environment": environment.shared | episode["variables"]}
        )
        setup = {
            "agent": self._agent,
            "episode": episode,
            "to_fork": to_fork,
            "servers": self._servers,
            "services": MODEL_HOSTS,
            "withheld_names": sorted(environment.withheld_names),
            "withheld_digests": [host.digest(value) for value in environment.withheld_values],
        }
        keeper.send(process.channel, setup)
        return process

    def _ready(self, process: _Process) -> _Process:
        try:
            process.wait("ready", "unusable", timeout=self._timeout)
            if "ready" in process.said:
                return process
            if "unusable" in process.said:
                raise BakeoffError(process.said["unusable"])
            if not process.is_over:
                raise BakeoffError(
                    f"was not imported within {self._timeout:g} s; put what it does as a script under "
                    '`if __name__ == "__main__":`, or raise `episode_timeout`'
                )
            raise BakeoffError(f"{process.how_it_ended()} at import\n{_tail(process.stderr)}".strip())
        except BaseException:
            process.end()
            raise

    def _refuse_override(self, files: list[Path]) -> None:
        """host.py keeps a function from replacing its variables. Of a command, only the scripts can be read."""
        scripts = [file for file in self._found.scripts if file.name.endswith(SCRIPTS)]
        overriding = [script for script in scripts if _OVERRIDES.search(script.read_bytes())]
        for file in files if overriding else ():
            if names := self._environment.leading_elsewhere(file, self._importing.variables):
                raise BakeoffError(
                    f"{self._place} would call a model unmetered: {overriding[0].name} lets a .env file override its "
                    f"variables, and {file} sets {', '.join(names)}; load it without overriding, or take that line out"
                )

    def _prepare_command(self, command: list[str]) -> None:
        python = self._found.python
        if python and python.parent != Path(sys.executable).parent:
            self._environment.use_interpreter(python)
        self._argv = [str(python or self._found.program), *command[1:]]

    def _prepare_agent(self) -> None:
        design, python = self._design, self._found.python or Path(sys.executable)
        if design.python:
            self._environment.use_interpreter(python)
        self._argv = [str(python), host.__file__]
        source, _, name = str(design.agent).rpartition(":")
        paths: list[Path] = []
        if is_graph := source.endswith(".json"):
            source, name, paths = self._in_langgraph_json(self._found.scripts[0], name)
        elif source.endswith(".py"):
            source = str(self._found.scripts[0])
        paths += (path for root in self._roots for path in (root, root / "src") if path.is_dir())
        self._agent = {
            "source": source,
            "name": name,
            # A package's own folder comes last, where it can shadow no library.
            "paths": [str(path) for path in paths if not (path / "__init__.py").exists()],
            "last_paths": [str(path) for path in paths if (path / "__init__.py").exists()],
            "is_graph": is_graph,
            **design.model_dump(mode="json", include={"options", "input", "output"}),
        }

    @cached_property
    def _roots(self) -> list[Path]:
        """Where its imports may start: the folders from its script up to its project's, and where it runs."""
        scripts, workdir = self._found.scripts[::-1], self._found.workdir
        found = (
            folder
            for script in scripts
            for folder in script.parents
            if folder.is_relative_to(workdir) or folder.is_relative_to(self._found.project_of(script))
        )
        return list(dict.fromkeys([*found, workdir]))

    def _in_langgraph_json(self, file: Path, name: str) -> tuple[str, str, list[Path]]:
        """The graph's source and name, and the folders to import from."""
        config = json.loads(read_text(file))
        graph, env = config["graphs"][name], config.get("env") or {}
        self._environment.add(read(file.parent / env) if isinstance(env, str) else {key: str(env[key]) for key in env})
        source, _, name = str(graph.get("path") if isinstance(graph, dict) else graph).rpartition(":")
        if self._found.scripts[1:] and source.endswith(".py"):
            source = str(self._found.scripts[1])
        elif "/" in source or not source:
            raise BakeoffError(f'names "{source}", which is no Python file; run any other program as a `command`')
        local = [(file.parent / one).resolve() for one in config.get("dependencies", ()) if one.startswith(".")]
        roots = [path.parent if (path / "__init__.py").exists() else path for path in local]
        return source, name, [*roots, *(root / "src" for root in roots)]
