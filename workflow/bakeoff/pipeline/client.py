"""What a rule starts. It has the fork server run the job, or else starts it itself, and tells of a job that dies.

It is run by its path, and without site-packages, so that it starts in a few milliseconds. Its error stream
comes as descriptor 3.
"""

import marshal
import os
import signal
import socket
import sys

ADDRESS = "BAKEOFF_FORK_SERVER"
PIPE = "BAKEOFF_CLIENT_PIPE"
"""The descriptor that closes if the client is killed."""
RUNNING = ".running"
"""After the name of a job's log: a file that the job removes as it ends. It lists the episodes that begin and end."""


def _ask_server(request: object, streams: list[int]) -> socket.socket:
    server = socket.socket(socket.AF_UNIX)
    server.connect(os.environ[ADDRESS])
    socket.send_fds(server, [b"."], streams)
    server.sendall(marshal.dumps(request))  # type: ignore[arg-type]
    return server


def _run() -> int:
    """The job's exit code, or minus the signal that ended it."""
    try:
        replies = _ask_server([sys.argv[1:], os.getcwd(), dict(os.environ)], [0, 1, 2]).makefile("rb")  # noqa: PTH109
        job = int(replies.readline())
    except (KeyError, OSError, ValueError):
        return _run_in_new_python()
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(job, number))
    # Until the job's process has ended. One that died has written no status, and only its parent knows why.
    try:
        return int(replies.read() or _ask_server(job, []).recv(16))
    except (OSError, ValueError):
        return -signal.SIGKILL


def _run_in_new_python() -> int:
    watched, _held = os.pipe()
    os.set_inheritable(watched, True)
    # -P keeps the study folder off the import path, where a user's file could shadow a library.
    command = [sys.executable, "-P", "-m", "bakeoff.pipeline", *sys.argv[1:]]
    job = os.posix_spawn(sys.executable, command, os.environ | {PIPE: str(watched)})
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(job, number))
    return os.waitstatus_to_exitcode(os.waitpid(job, 0)[1])


def _tell_of_death(log: str, code: int) -> None:
    import json
    from collections import Counter
    from pathlib import Path

    running, flights = Path(log + RUNNING), Counter[str]()
    for line in running.read_text().split("\n")[:-1]:
        question, change = json.loads(line)
        flights[question] += change
    if code >= 0:
        cause = f"its process left with exit code {code}, as after os._exit()"
    else:
        name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
        cause = f"it was killed by {name} ({signal.strsignal(-code)})"
        cause += ", perhaps for lack of memory" * (code == -signal.SIGKILL)
    questions = ", ".join(f'"{question}"' for question in sorted(+flights))
    found = f" Questions in flight: {questions}; try each with `bakeoff ask ID --design NAME`." * bool(questions)
    job = log.removesuffix(".log").partition("/logs/")[2]
    message = f"the job {job} ended without a message: {cause}.{found} Finished calls are kept in journal/.\n"
    Path(log).write_text(message, encoding="utf-8", errors="replace")
    running.unlink()


def main() -> int:
    code, log = _run(), sys.argv[1]
    if os.access(log + RUNNING, os.F_OK) and code != -signal.SIGINT:
        _tell_of_death(log, code)
        code = code or 1
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.dup2(3, 2)
    os.close(3)
    sys.exit(main())
