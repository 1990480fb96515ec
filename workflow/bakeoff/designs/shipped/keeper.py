"""Starts processes for a job, and sees to it that none outlives its episode or the job.

As a program it is the job's keeper: it has a session of its own, and so lives on after any kill of the job, just long
enough to clear up. host.py runs the same loop to fork an imported agent. Standard library only, and Python 3.9.

The job asks for a process by sending descriptors over `control`: a *line*, and then the process's 0, 1, 2 and maybe 3.
On the line it writes a request, and reads `{"started"}` and later `{"exit"}`. Closing the line ends the process.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_PRCTL = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
_ENDING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def send(connection: socket.socket, message: dict[str, Any]) -> None:
    """A peer that has gone is noticed by whoever reads next."""
    with contextlib.suppress(OSError):
        connection.sendall(json.dumps(message).encode() + b"\n")


def children(pid: int) -> list[int]:
    if not os.access("/proc/thread-self/children", os.R_OK):
        command = ["ps", "-A", "-o", "pid=", "-o", "ppid="]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env={"PATH": os.defpath}) as ps:
            pairs = [line.split() for line in ps.communicate()[0].splitlines()]
        return [int(child) for child, parent in pairs if int(parent) == pid and int(child) != ps.pid]
    found: list[int] = []
    with contextlib.suppress(OSError):
        # Without pathlib: after a fork, each page of objects that the parent touches is copied.
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            with open(f"/proc/{pid}/task/{thread}/children", "rb", buffering=0) as listed:  # noqa: PTH123
                found += map(int, listed.read().split())
    return found


def _adopt_orphans() -> None:
    """On Linux no descendant then leaves this process's tree, not even a daemon."""
    if _PRCTL:
        _PRCTL(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _kill(pid: int) -> None:
    """With its group. Where orphans are not adopted, its descendants must be found while it lives."""
    for child in () if _PRCTL else children(pid):
        _kill(child)
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)


def _end_children(but: Any = ()) -> None:
    """Each leaves its own children to this process, so it takes a round for each generation."""
    while ending := [pid for pid in children(os.getpid()) if pid not in but]:
        for pid in ending:
            _kill(pid)
        for pid in ending:
            os.waitpid(pid, 0)


def serve(control: socket.socket, prepare: Callable[[dict[str, Any]], None] | None = None) -> dict[str, Any] | None:
    """Forks for each request, after `prepare`. Returns the request in the fork, and None here when the job is over."""
    _adopt_orphans()
    signals, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    handlers = {number: signal.signal(number, lambda *_: None) for number in (signal.SIGCHLD, *_ENDING)}
    lines: dict[int, socket.socket] = {}
    poll = select.poll()
    for each in (control, signals):
        poll.register(each, select.POLLIN)

    while True:
        ready = {fd for fd, _ in poll.poll()}
        for pid, line in lines.items():
            if line.fileno() in ready:
                poll.unregister(line)
                _kill(pid)
        if signals.fileno() in ready:
            if set(signals.recv(4096)) & set(_ENDING):
                break
            for pid in list(lines):
                ended, status = os.waitpid(pid, os.WNOHANG)
                if ended:
                    with contextlib.suppress(OSError):
                        os.killpg(pid, signal.SIGKILL)
                    with lines.pop(pid) as line:
                        _end_children(but=lines)
                        send(line, {"exit": os.waitstatus_to_exitcode(status)})
                        with contextlib.suppress(KeyError):
                            poll.unregister(line)
        if control.fileno() not in ready:
            continue
        try:
            first, *streams = socket.recv_fds(control, 1, 5)[1]
            line = socket.socket(fileno=first)
            line.setblocking(True)
            with line.makefile("rb") as reader:
                request: dict[str, Any] = json.loads(reader.readline())
            if prepare:
                prepare(request)
            pid = os.fork()
        except (OSError, ValueError):
            break
        if pid == 0:
            os.setsid()
            _adopt_orphans()
            signal.set_wakeup_fd(-1)
            for number, handler in handlers.items():
                signal.signal(number, handler or signal.SIG_DFL)
            for each in (control, signals, wake, *lines.values()):
                each.close()
            for place, stream in enumerate(streams):
                os.dup2(stream, place)
                os.close(stream)
            with line:
                send(line, {"started": True})
                if "argv" in request:
                    _execute(request, line)
            return request
        for stream in streams:
            os.close(stream)
        lines[pid] = line
        poll.register(line, select.POLLIN)
    _end_children()
    return None


def _execute(request: dict[str, Any], line: socket.socket) -> None:
    line.set_inheritable(False)
    # Python ignores these two, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(request["argv"][0], request["argv"], request["environment"])
    except (OSError, ValueError) as error:
        send(line, {"not_executed": getattr(error, "strerror", None) or str(error)})
    os._exit(127)


if __name__ == "__main__":
    # Never in a fork, which either becomes its program or exits at once.
    serve(socket.socket(fileno=0))
    shutil.rmtree(sys.argv[1], ignore_errors=True)
